"""stable-plus and greedy, as whole runs."""

import re
from collections import Counter
from itertools import groupby

import pytest
import scripted_baselines
from scripted import ScriptedModel, course, search, sql, toy_copy, wanted
from task_files import write_task

from stable_aad import api
from stable_aad.checkpoints.store import RunStore
from stable_aad.core.forecast import estimate
from stable_aad.core.paired import paired
from stable_aad.core.seeds import fresh_seeds

PLUS = {"method": "stable-plus", "audit": "off"}
TWO_PARTS = "[ComponentSpec(f'{n}(rng)', 'Cost.', f'def {n}(rng): return 1') for n in 'fg']"


def costs(folder, **fields):
    """The score is the sum of what `f` and `g` return."""
    solve = "lambda a, x, rng: a.f(rng) + a.g(rng)"
    return write_task(folder, **{"components": TWO_PARTS, "train": "[0]", "solve": solve} | fields)


def script(prompts, **bodies):
    """By id, the body of the first wanted component. Other offspring are a little worse."""

    def answer(prompt):
        prompts.append(prompt)
        if not (request := re.search(r"This is request (A\d+)/(\w+)", prompt)):
            return "OK"
        name, key = wanted(prompt)[0], request[1] + "_mended" * (request[2] == "repair")
        body = bodies.get(key, f"return 2 + {request[1][1:]} / 100")
        said = f"Change: Change of {request[1]}.\n## {name}\nStrength: Good {request[1]}.\n"
        return f"{said}```python\ndef {name}(rng):\n    {body}\n```"

    return answer


def plus(tmp_path, evaluations, repeats=2, **bodies):
    """A1 is the start, and A2 is written. A3 and A4 are upper; A5 is a new `f`, and A6 a `g`."""
    prompts, settings = [], {"population": 2, "tuning": 0, "repeats": repeats} | PLUS
    answer = script(prompts, **bodies)
    summary = search(tmp_path / "run", answer, costs(tmp_path), evaluations=evaluations, **settings)
    return summary, {row.id: row for row in summary.candidates}, prompts


def test_winners_in_different_components_are_recombined_with_no_call(tmp_path):
    summary, rows, prompts = plus(tmp_path, 8, A5="return 0.5", A6="return 0.25")
    assert [(rows[n].space, rows[n].race.won) for n in ("A5", "A6")] == [("f", True), ("g", True)]
    assert (rows["A7"].operator, rows["A7"].parents, rows["A7"].fitness) == (
        "recombine",
        ("A6", "A5"),
        0.75,
    )
    assert summary.champion.id == summary.archive[0] == "A7" and summary.model.calls == 6
    assert summary.evaluations.race_runs == 0  # nothing here is random
    assert "- A5 (f): Gain +0.5, a win, but another won by more. Change of A5." in prompts[-1]
    assert "- A6 (g): Gain +0.75, KEPT. Change of A6." in prompts[-1]
    assert "Strength: Good A5." in prompts[-1]
    assert (
        api.replay(summary.folder).matches
        and "recombined" in api.report(summary.folder).read_text()
    )


def test_luck_on_the_shared_seeds_does_not_unseat_the_incumbent(tmp_path):
    """A3 is good only on the two seeds that all candidates share."""
    from stable_aad.sandbox.seeding import candidate_rng

    known = [candidate_rng(seed).random() for seed in (0, 1)]
    lucky = f"u = rng.random(); return u / 1e3 + (0 if u in {known} else 1.5)"
    summary, rows, _ = plus(tmp_path, 4, A3=lucky, A4="return 0.8 + rng.random() / 10")
    assert rows["A3"].fitness < rows["A4"].fitness
    assert [(rows[n].race.won, rows[n].race.seeds) for n in ("A3", "A4")] == [(False, 2), (True, 8)]
    assert summary.best == summary.champion.id == summary.archive[0] == "A4"
    assert summary.evaluations.race_runs == 2 + 8 + 8
    assert api.resume(summary.folder, model="offline", audit="quick").champion.id == "A4"


@pytest.mark.long
def test_a_failure_on_a_fresh_seed_is_repaired_within_one_evaluation(tmp_path):
    from stable_aad.sandbox.seeding import candidate_rng

    bad = candidate_rng(fresh_seeds(0, 3, "race", 3)[-1]).random()
    fragile = f"u = rng.random(); return u / 10 + 0 / (u - {bad})"
    summary, rows, _ = plus(tmp_path, 3, A3=fragile, A3_mended="return rng.random() / 10")
    assert rows["A3"].race.won and api.show(summary.folder, "A3").candidate.repairs == 1
    assert summary.evaluations.used == 3 and api.replay(summary.folder).matches


@pytest.mark.long
def test_a_stall_asks_for_new_ideas_and_a_losers_printing_comes_back(tmp_path):
    _, rows, prompts = plus(tmp_path, 12, A3="print('probe says 42'); return 1")
    operators = [row.operator for row in rows.values()]
    assert "explore" not in operators[:8] and "explore" in operators[8:]
    assert sum("The search has stalled" in p for p in prompts) == operators.count("explore")
    following = next(p for p in prompts if "request A5/" in p)
    assert "No effect on any score" in following and "probe says 42" in following


def test_a_long_component_is_edited_and_an_edit_that_misses_is_asked_for_again(tmp_path):
    long = "def f(x):\n" + "".join(f"    x += {n}\n" for n in range(60)) + "    return x\n"
    task = write_task(tmp_path, components=f"[ComponentSpec('f(x)', 'It.', {long!r})]")

    def answer(prompt):
        assert "# Your reply" not in prompt or "<<<<<<< SEARCH" in prompt
        old = "    x += 59" if "has an edit that matches nowhere" in prompt else "    x += 99"
        return f"```\n<<<<<<< SEARCH\n{old}\n=======\n    x -= 1\n>>>>>>> REPLACE\n```"

    summary = search(tmp_path / "run", answer, task, evaluations=2, **PLUS)
    assert summary.model.calls == 2
    assert api.show(summary.folder, "A2").candidate.algorithm.code["f"] == long.replace(
        "+= 59", "-= 1"
    )


NOISY = """
TARGET = np.exp(np.random.default_rng(1).normal(0, 0.6, 32))
START = "def weights():\\n    return [" + ", ".join(["1.0", "1.5"] * 16) + "]\\n"

def score(x, drawn):
    weights, noise = map(np.array, drawn)
    return np.mean((np.log(weights / TARGET) + 0.3 * noise) ** 2)
"""


@pytest.mark.long
def test_with_no_model_it_improves_32_constants_on_a_noisy_task_within_its_share(tmp_path):
    task = write_task(
        tmp_path,
        NOISY,
        components="[ComponentSpec('weights() -> list', 'The weights.', START)]",
        solve="lambda a, x, rng: (a.weights(), rng.normal(size=32))",
        score="score",
    )
    settings = {"method": "stable-plus", "population": 2, "evaluations": 24}
    summary = api.run(task, tmp_path / "run", model="offline", **settings)
    fresh = {"seed": 99, "repeats": 20}
    ours, start = (api.evaluate(task, name, **fresh) for name in (summary.folder, "start"))
    pair = paired([*ours.by_seed.values()], [*start.by_seed.values()], False, 0.999)
    print(f"{start.fitness:.3f} to {ours.fitness:.3f}, {pair.gain}, {summary.evaluations}")
    assert pair.finding == "better" and ours.fitness < 0.8 * start.fitness
    spent = summary.evaluations
    assert 0 < spent.tuning_runs <= spent.race_runs + 3 * spent.used and not summary.model.calls
    with RunStore.open(summary.folder) as store:
        forecast = estimate(store.header().task_info, summary.settings)
    assert spent.race_runs <= 3 * forecast.race_evaluations
    assert spent.tuning_runs <= 3 * forecast.tuning_evaluations


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plus")
    return search(folder / "run", task=toy_copy(folder), evaluations=12, tuning=0.6, **PLUS)


@pytest.mark.long
def test_calls_go_to_code_alone_and_the_levels_take_turns(unbroken):
    assert set(unbroken.model.by_step) <= {"improve", "repair"}
    levels = [level for (_, level), _ in groupby((r.phase, r.level) for r in unbroken.candidates)]
    assert levels[:4] == ["initial", "upper", "lower", "upper"]
    assert unbroken.candidates[-1].operator == "tune" and unbroken.evaluations.used == 12


@pytest.mark.long
def test_a_run_stopped_within_tuning_goes_on_as_if_it_had_not(unbroken, tmp_path):
    task = unbroken.folder.parent / "toy.py"
    run = search(
        tmp_path / "run", task=task, evaluations=12, tuning=0.6, until="tune", **PLUS
    ).folder
    assert api.step(run, model=ScriptedModel()).ran[0].node == "tune"
    first = sql(run, "SELECT rowid FROM records WHERE place LIKE '%/tune/samples/1'")[0][0]
    sql(run, "DELETE FROM records WHERE rowid > ?", first + 3)
    (run / "checkpoints.sqlite").unlink()
    summary = api.resume(run, model=ScriptedModel())
    assert course(summary) == course(unbroken) and summary.evaluations == unbroken.evaluations


@pytest.mark.long
def test_a_fork_repeats_the_run_takes_an_algorithm_and_survives_a_changed_task(unbroken, tmp_path):
    point = [p for p in api.history(unbroken.folder) if p.node == "update_archive"][1]
    api.fork(unbroken.folder, tmp_path / "same", at=point.number)
    assert course(api.resume(tmp_path / "same", model=ScriptedModel())) == course(unbroken)

    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/shape.py").write_text("def shape(x):\n    return 2.5 * x\n")
    (tmp_path / "mine/shift.py").write_text("def shift(y):\n    return y + 4\n")
    run, task = tmp_path / "added", toy_copy(tmp_path)
    api.fork(unbroken.folder, run, at=point.number, add=[tmp_path / "mine"], task=task)
    summary = api.resume(run, model=ScriptedModel(), until="draw_parents")
    assert next(row for row in summary.candidates if row.id == summary.archive[0]).name == "mine"

    api.resume(run, model=ScriptedModel(), until="race")
    api.step(run, model=ScriptedModel())
    toy_copy(tmp_path, "** 2 - 10", "** 2 + 10")
    summary = api.resume(run, model=ScriptedModel(), remeasure=True)
    assert summary.status == "finished" and api.replay(run).matches
    assert all(row.fitness >= 10 for row in summary.candidates if row.fitness)


@pytest.mark.long
def test_greedy_always_improves_the_best_so_far(tmp_path):
    summary = search(
        tmp_path / "run",
        scripted_baselines.reply,
        method="greedy",
        population=5,
        evaluations=14,
        audit="off",
    )
    offspring = [row for row in summary.candidates if row.parents]
    for row in offspring:
        earlier = (r for r in summary.candidates if r.phase < row.phase and r.fitness is not None)
        assert row.parents == (min(earlier, key=lambda r: r.fitness).id,)
    assert max(Counter(row.phase for row in offspring).values()) == 4
    assert api.replay(summary.folder).matches
