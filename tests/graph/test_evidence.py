"""What reaches the model, under every method, and what never does."""

import re

import pytest
import scripted_baselines
from scripted import ScriptedModel, overriding, search, stable, step_of, toy_copy

from stable_aad import api
from stable_aad.checkpoints.store import RunStore
from stable_aad.core.algorithm import Candidate, Diagnostics, Evaluation
from stable_aad.core.questions import Mutate, PromptContext
from stable_aad.prompts.rendering import render

EXPLAINED = """
LABELS = {1.0: "first remark", 2.0: "second remark", 3.0: "HELD remark"}

def solve(algorithm, x, rng):
    print("at", LABELS[x].split()[0], "it said")
    return float(algorithm.shift(algorithm.shape(x))) + 0.001 * rng.random()

def score(x, y):
    from stable_aad.tasks import Score
    name = "HELD_metric" if x == 3 else "miss"
    return Score((y - (2.5 * x + 4.0)) ** 2 - 10, {name: abs(y - 2.5 * x - 4)}, LABELS[x])

SHAPES = {"""


def explained(folder):
    return toy_copy(folder, "\nSHAPES = {", EXPLAINED)


def recorded(prompts, answer=scripted_baselines.reply):
    return lambda prompt: prompts.append(prompt) or answer(prompt)


def for_code(prompts):
    return [p for p in prompts if "This is request" in p]


@pytest.mark.parametrize(
    "method",
    [
        "stable-plus",
        "greedy",
        *(pytest.param(m, marks=pytest.mark.long) for m in ("stable", "eoh", "partevo", "sample")),
    ],
)
def test_training_evidence_reaches_the_model_and_held_out_evidence_never(tmp_path, method):
    """The run is audited and then goes on, so that held-out results exist while it asks."""
    prompts, run = [], tmp_path / "run"
    settings = {"method": method, "population": 5, "evaluations": 6, "tuning": 0}
    first = search(run, recorded(prompts), explained(tmp_path), **settings)
    before = len(prompts)
    api.resume(run, model=ScriptedModel(answer=recorded(prompts)), evaluations=9, audit="off")
    assert first.champion.holdout_fitness is not None and for_code(prompts[before:])
    assert not [p for p in prompts if "HELD" in p or "secret-" in p]
    written = [p for p in for_code(prompts) if step_of(p) != "repair"]
    measured = [p for p in written if "inherited from a similar" not in p]
    assert {step_of(p) for p in measured} > {"write"}
    for prompt in measured:
        assert re.search(r"Instance 2:.* miss [\d.e-]+\. second remark", prompt)
        assert "Printed: at first it said" in prompt and "def solve(algorithm, x, rng)" in prompt
        assert re.search(r"^def (shape|shift)", prompt, re.M)
    assert len(set(for_code(prompts))) == len(for_code(prompts))


def test_show_and_evaluate_give_the_evidence_under_the_instances_names(tmp_path):
    task = explained(tmp_path)
    summary = api.run(task, tmp_path / "run", model="offline", evaluations=1, audit="quick")
    shown = stable("show", summary.folder, "A1").stdout
    assert "Instance secret-two: " in shown and "  second remark\n" in shown and "miss 3.5" in shown
    assert summary.cpu_seconds.champion == summary.cpu_seconds.baseline > 0
    held_out = api.evaluate(task, "line-add", held_out=True, repeats=1)
    assert held_out.diagnostics["secret-three"].feedback == "HELD remark"


@pytest.mark.long
def test_a_model_that_always_answers_a_prompt_alike_does_not_stall_on_one_parent(tmp_path):
    prompts = []
    settings = {"method": "stable-local", "population": 2, "evaluations": 40, "audit": "off"}
    summary = search(tmp_path / "run", recorded(prompts), **settings)
    assert summary.status == "finished" and len(set(for_code(prompts))) == len(for_code(prompts))
    assert any("## Already tried from this parent\n\n- Scales by" in p for p in prompts)


def test_a_first_design_keeps_the_starting_component_that_it_leaves_out(tmp_path):
    answer = overriding(write="```python\ndef shift(y):\n    return y + 4\n```")
    settings = {"population": 5, "evaluations": 5, "audit": "off"}
    summary = search(tmp_path / "run", answer, **settings)
    best = min(summary.candidates[:4], key=lambda row: row.fitness)
    start, written = (api.show(summary.folder, name).candidate for name in (best.id, "A5"))
    assert written.algorithm.differences(start.algorithm) == ["shift"] and not written.repairs


@pytest.mark.long
def test_a_hint_holds_from_its_phase_and_the_past_replays_with_its_own(tmp_path):
    prompts, run = [], tmp_path / "run"
    model, small = ScriptedModel(answer=recorded(prompts)), {"method": "greedy", "audit": "off"}
    search(run, recorded(prompts), evaluations=5, hint="Use ``` and {{ lines }}.", **small)
    api.resume(run, model=model, evaluations=6, hint="No loops.")
    api.fork(run, tmp_path / "fork", evaluations=7, hint="none")
    summary = api.resume(tmp_path / "fork", model=model)
    asked = [p for p in for_code(prompts) if step_of(p) != "repair"]
    hints = [re.findall(r"^`+text\n(.*)", prompt, re.M) for prompt in asked]
    assert hints == [["Use ``` and {{ lines }}."], ["No loops."], []]
    assert summary.hints == {1: "Use ``` and {{ lines }}.", 3: "No loops.", 4: None}
    replayed = api.replay(tmp_path / "fork")
    assert replayed.matches and not replayed.reworded


def test_a_prompt_stays_short_at_a_thousand_instances_and_shows_the_worst(finished):
    with RunStore.open(finished.folder) as store:
        info = store.header().task_info.model_copy(update={"train": ("x",) * 1000})
        parent: Candidate = store.records.candidates()["A1"]
    metrics = {f"metric_number_{n}": n / 7 for n in range(30)}
    wordy = [
        Diagnostics(size=f"length {n}", metrics=metrics, feedback="f" * 2000, printed=f"{n}" * 200)
        for n in range(1000)
    ]
    scores = [100 if n == 612 else n % 7 for n in range(1000)]
    result = Evaluation(fitness=3, by_instance=scores, diagnostics=wordy)
    parent = parent.model_copy(update={"result": result})
    question = Mutate(PromptContext(info, 60, True, 0), info.names, parent)
    prompt = render(question, None)
    assert len(prompt) < 26_000 and prompt.count("\n- Instance") == 12
    assert re.search(r"^- Instance (\d+)", prompt, re.M)[1] == "613"
    assert "- Instance" in render(question, 3500) and render(question, 1200)
