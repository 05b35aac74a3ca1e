"""What a measurement says beside its scores, and the limits on its time."""

import json
from collections import namedtuple
from types import SimpleNamespace

import numpy as np
import pytest
from task_files import Running, write_task

from stable_aad import api
from stable_aad.core.algorithm import Algorithm, Component
from stable_aad.core.errors import TaskError
from stable_aad.core.evaluator import combine
from stable_aad.evaluation.diagnostics import size_of

BURN = """
import time

def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        sum(range(2000))
"""


@pytest.mark.parametrize(
    ("instance", "size"),
    [
        (np.zeros((50, 2)), "shape (50, 2)"),
        ([[1, 2, 3]] * 4, "4 rows of 3"),
        ({"w": [0.5] * 9, "room": 80, "name": "ta01", "best": 1.5}, "w: length 9, room: 80"),
        (SimpleNamespace(jobs=np.ones(7)), "jobs: shape (7,)"),
        (namedtuple("Case", "n items")(3, {1, 2}), "n: 3, items: length 2"),
        (dict.fromkeys(range(100)), "length 100"),
        ("data/ta01.txt", ""),
        (None, ""),
    ],
)
def test_an_instances_size_has_none_of_its_other_data(instance, size):
    assert size_of(instance) == size


def test_each_instance_has_its_own_metrics_feedback_and_printing(tmp_path):
    score = """lambda x, y: Score(np.float32(y), {
        "twice": np.int64(2 * y), "ok": np.True_, "odd": np.nan, "big": 10**400, 5: [1, 2]
    }, f"In {__file__}, Alpha gave {y}.\\r\\n\\x1b" + "x" * 5000 * (x > 1))"""
    task = write_task(tmp_path, train="{'alpha': 1.0, 'beta': 2.0}", score=score)
    with Running(task) as running:
        code = "import random\nif x == 1: print('a' * 5000, 'end')\nreturn random.randrange(9)"
        runs = [running.run(code, seed=seed, explain=True) for seed in (0, 1, 2)]
        assert running.run(code).diagnostics == ()
    result = combine((0, 1, 2), runs)
    first, second = result.diagnostics
    twice = pytest.approx(2 * result.by_instance[0])
    assert first.metrics == {"twice": twice, "ok": 1, "odd": "nan", "big": "vast", "5": "[1, 2]"}
    assert first.feedback == f"In .../mine.py, <instance> gave {runs[0].scores[0]:.0f}.\n?"
    assert first.printed.endswith("aa end") and len(first.printed) == 600
    assert len(second.feedback) == 2000 and second.printed == ""


@pytest.mark.parametrize(
    ("score", "words"),
    [("Score(1, 'text')", "a dict as `metrics`"), ("Score(np.nan)", "a finite number")],
)
def test_a_wrong_score_is_the_tasks_fault(tmp_path, score, words):
    task = write_task(tmp_path, score=f"lambda x, y: {score}")
    with Running(task) as running, pytest.raises(TaskError, match=words):
        running.run("return 1")


def test_an_error_comes_with_what_was_printed_before_it(tmp_path):
    with Running(write_task(tmp_path)) as running:
        error = running.run("print('x is', x)\nreturn 1 / (x - 2)").error
    assert error.startswith("It printed:\nx is 2.0\n") and error.endswith("division by zero")


def test_cpu_time_goes_to_the_component_that_used_it(tmp_path):
    task = write_task(
        tmp_path,
        BURN,
        components="[ComponentSpec('f(x)', 'One.'), ComponentSpec('g(x)', 'Two.')]",
        solve="lambda a, x, rng: burn(0.05) or a.f(x) or a.g(x) or 0",
    )
    parts = {"f": f"{BURN}\nf = lambda x: burn(0.15)", "g": "g = lambda x: 0"}
    with Running(task) as running:
        result = running.measure(
            Algorithm(components={k: Component(code=v) for k, v in parts.items()})
        )
    assert result.component_seconds == pytest.approx({"f": 0.3, "g": 0}, abs=0.06)


@pytest.mark.parametrize("first", ["", "import signal; signal.setitimer(signal.ITIMER_PROF, 0)"])
def test_one_instance_cannot_use_the_time_of_the_others(tmp_path, first):
    with Running(write_task(tmp_path, train="[1, 2, 3]"), instance_seconds=0.2) as running:
        code = BURN + "def f(x):\n    {}\n    burn({})\n    return 0"
        assert running.measure(code.format(first, 0.1)).scores == (0, 0, 0)
        assert running.measure(code.format(first, "0.4 * (x == 2)")).cause == "time"


@pytest.mark.long
def test_a_limit_relative_to_the_start_holds_designs_and_spares_the_start(tmp_path):
    from scripted import search

    start = f"ComponentSpec('f(x)', 'It.', {BURN + 'f = lambda x: burn(0.4) or 9'!r})"
    task = write_task(tmp_path, components=f"[{start}]", train="[1]")
    prompts = []

    def answer(prompt):
        prompts.append(prompt)
        seconds, score = (0.35, 1) if "request A2/" in prompt else (0.01, 5)
        return f"```python\n{BURN}\ndef f(x):\n    return burn({seconds}) or {score}\n```"

    settings = {"method": "greedy", "population": 3, "evaluations": 3, "audit": "off"}
    summary = search(
        tmp_path / "run", answer, task, relative_time_limit=0.5, until="upper", **settings
    )
    assert [(row.fitness, row.cause) for row in summary.candidates] == [
        (9, None),
        (None, "time"),
        (5, None),
    ]
    assert "may use 0.2" in prompts[-1]
    assert any("CPU time of one pass: 0.4" in prompt and "(f 0." in prompt for prompt in prompts)


def test_only_a_better_solution_is_sent_and_one_too_large_is_marked(tmp_path):
    task = write_task(tmp_path, score="lambda x, y: y['value']", maximize="True")
    code = "import numpy as np\nreturn {'value': x, (1, 2): np.ones(%d), 'more': [{3}, 1e999]}"
    with Running(task) as running:
        (solution,) = running.run(code % 2, to_beat={0: -1.0, 1: -1.5}).solutions
        large = running.run(code % 2_000_000, to_beat={}).solutions
    assert (solution.number, solution.score) == (1, 2)
    assert json.loads(solution.text) == {"value": 2, "1,2": [1, 1], "more": [[3], "Infinity"]}
    assert [each.text for each in large] == [None, None]


def test_the_built_in_tasks_explain_a_score_and_keep_the_points_behind_it(tmp_path):
    from stable_aad.tasks import get_problem
    from stable_aad.tasks.indicators import hypervolume

    options = {"train": "mw3", "holdout": "mw1", "repeats": 1, "audit": "off", "evaluations": 1}
    run = api.run("constrained", tmp_path / "run", model="offline", **options).folder
    result = api.show(run, "A1").candidate.result
    metrics = result.diagnostics[0].metrics
    assert metrics["seen_at_25"] > metrics["seen_at_50"] > metrics["seen_at_100"] < result.fitness
    assert 0 <= metrics["first_feasible"] < 1 - metrics["feasible"] < 1
    (entry,) = json.loads(api.export_solutions(run, tmp_path / "best.json").file.read_text())
    problem, X = get_problem("mw3"), np.array(entry["solution"]["X"])
    F, G = problem.evaluate(X, return_values_of=["F", "G"])
    assert -hypervolume(F, problem.front_max, G) == pytest.approx(entry["score"]) == result.fitness


@pytest.mark.long
def test_a_lower_time_limit_is_not_taken_for_a_change_of_the_task(tmp_path):
    start = f"ComponentSpec('f(x)', 'It.', {BURN + 'f = lambda x: burn(0.1) or 9'!r})"
    task, small = write_task(tmp_path, components=f"[{start}]"), {"repeats": 1, "audit": "off"}
    run = api.run(task, tmp_path / "run", model="offline", evaluations=1, **small).folder
    assert (
        api.resume(run, evaluations=2, instance_time_limit=0.01, until="trial").status == "paused"
    )
