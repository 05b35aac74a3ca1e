"""Whatever the model, its server or the task does, a run ends or pauses with nothing lost."""

import random
import re
import runpy
import threading

import pytest
from model_server import PASSING_FAULTS, Completion, ModelServer, cached, cut_off, error
from scripted import (
    SMALL,
    TOY,
    ScriptedModel,
    block,
    contents,
    course,
    overriding,
    reply,
    search,
    step_of,
    toy_copy,
    wanted,
)

from stable_aad import api
from stable_aad.api import resources
from stable_aad.core.amounts import estimate_tokens
from stable_aad.evaluation.client import Confinement
from stable_aad.sandbox.workers import patience

pytestmark = pytest.mark.long


def served(folder, answer, **settings):
    with ModelServer(answer) as server:
        return api.run(
            TOY, folder, model="scripted", base_url=server.url, **SMALL | settings
        ), server


def misbehaving(name, body):
    return block(name, f"import os, sys\n\ndef {name}(v):\n    {body}")


def test_with_30_percent_of_calls_failing_the_budget_is_exact_and_the_champion_audited(
    tmp_path, monkeypatch
):

    bodies = ["os._exit(0)", "sys.exit(3)", "return None", "return open('/no/such/file').read()"]
    asked, failures, lock = {}, [], threading.Lock()

    def answer(prompt):
        with lock:
            asked[prompt] = asked.get(prompt, 0) + 1
            rng = random.Random(f"{asked[prompt]}{prompt}")
        if step_of(prompt) is None or rng.random() >= 0.3:
            return reply(prompt)
        failures.append(prompt)
        name = (wanted(prompt) or ["shape"])[0]
        replies = ["I cannot help with that.", "", "Selected: A999", cut_off(reply(prompt)[:30])]
        return rng.choice(
            [*PASSING_FAULTS.values(), *replies, *(misbehaving(name, b) for b in bodies)]
        )

    summary, server = served(tmp_path / "run", answer, evaluations=40, deadline=10)
    assert 0.22 < len(failures) / len(server.prompts) < 0.38
    assert (summary.status, summary.evaluations.used) == ("finished", 40)
    assert summary.champion.audit_fitness < summary.baseline.audit_fitness
    assert api.replay(summary.folder).matches


def test_a_model_that_is_never_usable_pauses_the_run_soon_and_another_can_go_on(tmp_path):
    with pytest.raises(api.RunPaused, match="used no evaluation") as pause:
        search(tmp_path / "run", lambda prompt: "I am sorry, but I cannot do that.")
    summary = pause.value.summary
    assert summary.model.calls < 120 and summary.model.fallbacks > 0
    assert all(row.source == "failed" for row in summary.candidates if row.level != "initial")
    assert api.resume(summary.folder, model=ScriptedModel()).evaluations.used == 14
    assert api.replay(summary.folder).matches


def test_valid_ids_count_and_rules_fill_the_rest(tmp_path):
    summary = search(tmp_path / "run", overriding(select="Selected: A4, A4, A77"), until="lower")
    stepped = api.step(
        summary.folder,
        model=ScriptedModel(answer=overriding(select="Selected: A4, A4, A77")),
        until="recommend_clusters",
    )
    select = stepped.ran[-1]
    assert select.changes["parents"][1] == ["A4", summary.archive[0]]
    assert "named 1 of the archive's ids" in select.calls[1].prompt
    assert stepped.summary.model.fallbacks == 1


def test_a_component_left_out_at_the_upper_level_is_the_parents(tmp_path):
    only = overriding(mutate=lambda p: block("shift", f"def shift(y):\n    return y + {len(p)}"))
    summary = search(tmp_path / "run", only, until="lower")
    row = next(row for row in summary.candidates if len(row.parents) == 1)
    child, parent = (
        api.show(summary.folder, n).candidate.algorithm for n in (row.id, *row.parents)
    )
    assert (
        child.code["shape"] == parent.code["shape"] and child.code["shift"] != parent.code["shift"]
    )


def test_a_renamed_function_is_repaired(tmp_path):
    renamed = overriding(mutate=lambda p: block(wanted(p)[0], "def better(v):\n    return v"))
    summary = search(tmp_path / "run", renamed, until="lower")
    found = api.show(summary.folder, next(r.id for r in summary.candidates if len(r.parents) == 1))
    assert found.candidate.repairs == 1 and found.candidate.source != "failed"


def test_a_cut_off_reply_is_asked_for_again_with_more_room_and_never_run(tmp_path):
    answer = overriding(mutate=lambda prompt: cut_off(reply(prompt)))
    summary, server = served(tmp_path / "run", answer, until="lower", max_tokens=1000)
    mutants = [row for row in summary.candidates if len(row.parents) == 1]
    assert mutants and {(row.source, row.cause) for row in mutants} == {("failed", "reply")}
    limits = [r.body["max_tokens"] for r in server.requests if step_of(r.prompt) == "mutate"]
    assert sorted(limits) == [1000] * len(mutants) + [4000] * len(mutants)


def test_template_syntax_in_a_reply_stays_text_in_later_prompts(tmp_path):
    prompts, note = [], "Uses {{ 7 * 7 }} {% raw %} </script>"
    text = "".join(f"## {n}\nStrength: {note}\nDrawback: none\n" for n in ("shape", "shift"))
    answer = overriding(infer=text)
    search(tmp_path / "run", lambda p: prompts.append(p) or answer(p), until="trial", evaluations=8)
    api.resume(
        tmp_path / "run", model=ScriptedModel(answer=lambda p: prompts.append(p) or answer(p))
    )
    assert all(note in p for p in prompts if step_of(p) in ("mutate", "crossover"))
    assert {"mutate", "crossover"} & set(map(step_of, prompts))


def test_a_wrong_key_is_found_before_anything_is_made(tmp_path):
    with pytest.raises(api.StableError, match="401"):
        served(tmp_path / "run", lambda prompt: error(401, "Bad key"))
    assert not (tmp_path / "run").exists()


def test_a_refusal_mid_run_pauses_it_after_the_other_calls_in_flight_are_stored(tmp_path, finished):
    broke, together = True, threading.Barrier(4, timeout=60)

    def answer(prompt):
        if broke and step_of(prompt) in ("mutate", "crossover"):
            if together.wait() == 0:
                return error(402, "Insufficient Balance")
            threading.Event().wait(0.3)
        return reply(prompt)

    with ModelServer(answer) as server:
        with pytest.raises(api.RunPaused, match="402") as pause:
            api.run(TOY, tmp_path / "run", model="scripted", base_url=server.url, **SMALL)
        steps = pause.value.summary.model.by_step
        assert sum(steps[s].calls for s in ("mutate", "crossover") if s in steps) == 3
        assert api.show(tmp_path / "run").status == "paused"
        broke = False
        assert course(api.resume(tmp_path / "run")) == course(finished.summary)


def test_prompts_fit_a_small_context_or_the_run_says_so(tmp_path):
    wordy = "".join(
        f"## {n}\nStrength: {'so ' * 200}\nDrawback: {'no ' * 200}\n" for n in ("shape", "shift")
    )
    summary, server = served(
        tmp_path / "a", overriding(infer=wordy), context_tokens=2300, max_tokens=500
    )
    assert summary.status == "finished" and max(map(estimate_tokens, server.prompts)) <= 1800
    with pytest.raises(api.RunPaused, match="--context-tokens"):
        served(tmp_path / "b", reply, context_tokens=700, max_tokens=300)


def test_the_account_prices_cached_tokens_and_a_limit_pauses_the_run(tmp_path, finished):
    prices = {"input_price": 10, "cached_price": 1, "output_price": 100}
    with ModelServer(lambda prompt: cached(reply(prompt), 100)) as server:
        options = {"model": "scripted", "base_url": server.url, **prices, **SMALL}
        with pytest.raises(api.RunPaused, match="--token-limit") as pause:
            api.run(TOY, tmp_path / "run", token_limit=5000, concurrency=1, **options)
        spent = pause.value.summary.model
        assert 5000 <= spent.input_tokens + spent.output_tokens < 6500
        with pytest.raises(api.RunPaused, match="--cost-limit"):
            api.resume(tmp_path / "run", token_limit=10**9, cost_limit=0.2)
        with pytest.raises(api.RunPaused, match="--minute-limit"):
            api.resume(tmp_path / "run", cost_limit=99, minute_limit=1e-6)
        summary = api.resume(tmp_path / "run", minute_limit=60)
    spent = summary.model
    assert course(summary) == course(finished.summary) and spent.cached_tokens == 100 * spent.calls
    fresh = spent.input_tokens - spent.cached_tokens
    assert spent.cost == pytest.approx(
        (10 * fresh + spent.cached_tokens + 100 * spent.output_tokens) / 1e6
    )
    assert sum(step.calls for step in spent.by_step.values()) == spent.calls


def test_each_step_can_have_its_own_model_and_no_key_is_stored(tmp_path, monkeypatch):
    monkeypatch.setenv("STABLE_API_KEY", "sk-made-up-0123456789")
    with ModelServer(reply) as cheap:
        own = {"model": "cheap", "base_url": cheap.url}
        steps = {"infer": own, "select": {"model": "offline"}, "mutate": {"temperature": 1.5}}
        summary, strong = served(tmp_path / "run", reply, steps=steps)
    assert set(map(step_of, cheap.prompts)) == {None, "infer"}
    assert not {"infer", "select"} & set(map(step_of, strong.prompts))
    assert {step_of(r.prompt) for r in strong.requests if r.body.get("temperature") == 1.5} >= {
        "mutate"
    }
    assert "sk-made-up" in strong.requests[0].headers["authorization"]
    assert not [path for path, data in contents(summary.folder).items() if b"sk-made-up" in data]


def test_text_that_is_not_unicode_does_not_break_the_store(tmp_path):
    summary, _ = served(
        tmp_path / "run", lambda p: Completion("\ud800\0\n" + reply(p)), evaluations=6
    )
    assert summary.status == "finished"


def test_a_fault_in_the_users_score_pauses_the_run_and_blames_no_candidate(tmp_path, finished):
    flag = tmp_path / "outage"
    outage = f"__import__('os').path.exists({str(flag)!r})"
    check = f"def score(x, y):\n    assert not {outage}, 'no licence'\n"
    task = toy_copy(tmp_path / "task", "def score(x, y):\n", check)
    search(tmp_path / "run", task=task, until="upper")
    flag.touch()
    with pytest.raises(api.RunPaused, match=r"(?s)toy\.py.*no licence") as pause:
        api.resume(tmp_path / "run", model=ScriptedModel())
    assert pause.value.summary.evaluations.used == len(pause.value.summary.candidates) == 4
    flag.unlink()
    assert course(api.resume(tmp_path / "run", model=ScriptedModel())) == course(finished.summary)


def test_an_empty_archive_after_the_start_is_an_error_that_shows_why(tmp_path):
    task = toy_copy(tmp_path, "algorithm.shape(x)", "algorithm.shape(x, 1)")
    with pytest.raises(api.RunPaused, match=r"(?s)archive is empty.*line-add failed.*TypeError"):
        search(tmp_path / "run", task=task)


def test_without_confinement_a_model_needs_the_users_leave_every_time(tmp_path, monkeypatch):
    none = Confinement(ok=False, mechanism="none", gaps=["Files can be read."])
    monkeypatch.setattr(resources, "machine_confinement", lambda: none)
    with pytest.raises(api.StableError, match=r"Files can be read.*--unconfined"):
        search(tmp_path / "run")
    search(tmp_path / "run", unconfined=True, until="lower")
    with pytest.raises(api.StableError, match="--unconfined"):
        api.resume(tmp_path / "run", model="offline")
    assert api.run(TOY, tmp_path / "rules", model="offline", **SMALL).status == "finished"


def test_a_failure_on_a_later_training_instance_is_repaired(tmp_path):
    def fragile(prompt):
        return block("shape", f"def shape(x):\n    return [{len(prompt)}, 2][int(x)]")

    answer = overriding(mutate=fragile)
    summary = search(tmp_path / "run", answer, method="stable-fitness", until="lower")
    mutants = [row.id for row in summary.candidates if len(row.parents) == 1]
    for found in (api.show(summary.folder, name) for name in mutants):
        assert (found.candidate.repairs, found.candidate.source) == (1, "measured")
        assert "IndexError" in next(call for call in found.calls if call.step == "repair").prompt
    assert mutants and summary.evaluations.used == 8 and api.replay(summary.folder).matches


def test_the_largest_float_as_a_penalty_ranks_last(tmp_path):
    penalty = "    return __import__('sys').float_info.max if y < 3.1 else (y -"
    task = toy_copy(tmp_path, "    return (y -", penalty)
    options = SMALL | {"model": "offline", "repeats": 2, "evaluations": 8, "method": "partevo"}
    summary = api.run(task, tmp_path / "run", **options)
    rows = {row.id: row for row in summary.candidates}
    assert rows[summary.archive[-1]].fitness > 1e299 and summary.champion.audit_fitness < 10


def test_an_error_of_ours_in_one_offspring_lets_the_others_calls_land(tmp_path):
    together = threading.Barrier(4, timeout=60)

    def answer(prompt):
        if step_of(prompt) in ("mutate", "crossover") and together.wait():
            threading.Event().wait(0.3)
        return reply(prompt)

    def listen(event):
        if getattr(event, "node", "") in ("mutate", "crossover"):
            raise ZeroDivisionError

    with ModelServer(answer) as server, pytest.raises(ZeroDivisionError):
        api.run(TOY, tmp_path / "run", model="m", base_url=server.url, listener=listen, **SMALL)
    steps = api.show(tmp_path / "run").model.by_step
    assert sum(steps[s].calls for s in ("mutate", "crossover") if s in steps) == 4


def test_a_score_that_hangs_is_named_and_a_limit_ends_it(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(patience, "PATIENCE", 0.2)
    flag = tmp_path / "hang"
    hang = f"def score(x, y):\n    while __import__('os').path.exists({str(flag)!r}): pass\n"
    task = toy_copy(tmp_path / "task", "def score(x, y):\n", hang)
    search(tmp_path / "run", task=task, paused=True)
    flag.touch()
    with pytest.raises(api.RunPaused, match="--minute-limit"):
        api.resume(tmp_path / "run", model=ScriptedModel(), minute_limit=0.03)
    assert re.search(r"Still waiting.* A1 on the training instances.*oracle and score", caplog.text)
    flag.unlink()
    assert api.resume(tmp_path / "run", model=ScriptedModel(), until="upper").evaluations.used == 4


@pytest.mark.parametrize("function", [api.run, api.check, lambda task: api.evaluate(task, "start")])
def test_a_task_object_is_refused_with_the_way_to_pass_it(function):
    with pytest.raises(api.UsageError, match=r"not a Task.*%%writefile"):
        function(runpy.run_path(str(TOY))["task"])
