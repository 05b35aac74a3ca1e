"""Measuring on users' tasks: the oracle, the score, and what reaches the candidate."""

import asyncio

import pytest
from in_process import run
from task_files import Running, algorithm, body, write_task

from stable_aad.core.algorithm import Component
from stable_aad.core.errors import TaskError
from stable_aad.tasks.constrained.task import make_task

SIMULATED = """
    import subprocess, time
    from pathlib import Path

    def simulate(instance, query):
        print("the simulator's chatter")
        if len(query) and query[0] == "slow":
            time.sleep(2.4)
        elif len(query) and query[0] == "program":
            return float(subprocess.check_output(["cat", "data/offset.txt"]))
        elif len(query) and query[0] == "bug":
            raise KeyError("licence")
        elif len(query) and query[0] < 0:
            raise InvalidSolution("a query is below 0")
        answer = instance["answer"]
        answer[:] = len(query) + int(query[0]) if len(query) and query[0] != "slow" else 0
        query[:] = [9] * len(query)
        return answer

    def solve(algorithm, instance, rng, oracle):
        return algorithm.f({"instance": instance, "rng": rng, "oracle": oracle})

    def score(instance, solution, history, offset):
        if solution == "sum":
            return sum(query[0] + 10 * answer[0] for query, answer in history)
        return offset if solution == "offset" else solution

    def calibrate(instance):
        with open(Path(__file__).parent / "calibrated", "a") as log:
            log.write("x")
        return {"offset": np.int64(instance)}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("task")
    (folder / "data").mkdir()
    (folder / "data" / "offset.txt").write_text("5")
    return folder


@pytest.fixture(scope="module")
def ready(folder):
    path = write_task(
        folder,
        SIMULATED,
        train="[10, 20]",
        holdout="{name: 30 for name in 'abcdefgh'}",
        oracle="Oracle(simulate, budget=3, batch=True)",
        prepare="lambda n, seed: {'n': n + seed, 'answer': np.zeros(1)}",
        reveal="lambda instance: {'n': instance['n']}",
        sketch="lambda instance, solution, history, offset: {'at': np.array([offset])}",
        files="['data']",
        solve="solve",
        score="score",
        calibrate="calibrate",
    )
    with Running(path) as running:
        yield running


def test_instances_are_prepared_and_revealed(ready):
    text = "assert list(x['instance']) == ['n']\nreturn x['instance']['n']"
    assert ready.run(text, seed=1).scores == (11, 21)
    assert ready.run(text, seed=1, only=1).scores == (21,)
    assert ready.run(text, split="trial").scores == (10,)
    assert ready.run(text, split="holdout").scores == (30,) * 8


def test_each_instance_gets_a_new_generator_from_the_seed(ready):
    first, second = ready.run("return x['rng'].random()", seed=7).scores
    assert first == second != ready.run("return x['rng'].random()", seed=8).scores[0]


@pytest.mark.parametrize(
    "fields",
    [
        {"prepare": "lambda _, seed: np.random.default_rng(seed).random(30)"},
        {"prepare": "lambda _, seed: np.random.default_rng([seed, 0]).random(30)"},
        {"train": "[np.random.default_rng(seed).random(30) for seed in range(2)]"},
    ],
)
def test_a_candidate_cannot_draw_what_the_task_drew_from_the_same_seed(tmp_path, fields):
    path = write_task(
        tmp_path,
        reveal="lambda optimum: None",
        solve="lambda algorithm, _, rng: algorithm.f(rng)",
        score="lambda optimum, guesses: np.linalg.norm(guesses - optimum, axis=1).min()",
        **fields,
    )
    with Running(path) as running:
        for seed in range(2):  # two random points of this cube lie about 2.2 apart
            assert min(running.run("return x.random((5, 30))", seed=seed).scores) > 1


def test_calibration_reaches_the_score_and_the_sketch(ready):
    result = ready.run("return 'offset'", sketch=True)
    assert (result.scores, result.sketches) == ((10, 20), ({"at": [10]}, {"at": [20]}))
    assert ready.run("return 'offset'", split="trial").scores == (10,)
    assert ready.run("return 'offset'").sketches == ()


def test_calibration_is_reused_for_the_same_task_only(ready, folder):
    calls = (folder / "calibrated").read_text()
    stored = ready.task_info.model_copy(update={"calibration": {"train": [{"offset": 1}] * 2}})
    assert asyncio.run(ready.client.examine(stored, None)) == (stored, [])
    assert (folder / "calibrated").read_text() == calls
    other = stored.model_copy(update={"fingerprint": "other"})
    assert asyncio.run(ready.client.examine(other, None)) == (ready.task_info, ["mine.py"])


def test_nothing_edits_the_history(ready):
    text = "x['oracle']([1])[0] = 99\nx['oracle']([2, 2])\nreturn 'sum'"
    assert ready.run(text).scores == (1 + 20 + 2 + 40,) * 2


def test_the_oracle_can_run_a_program_on_the_declared_files(ready):
    assert ready.run("return x['oracle'](['program'])").scores == (5, 5)


def test_the_oracles_time_is_not_charged(ready):
    """It takes longer than the wall limit for this CPU limit."""
    assert ready.run("x['oracle'](['slow'])\nreturn 1", limit=0.05, only=0).scores == (1,)


def test_a_longer_split_gets_more_time(ready):
    text = "import time\nend = time.process_time() + 0.04\nwhile time.process_time() < end: pass"
    result = ready.run(f"{text}\nreturn 0", split="holdout", limit=0.2)
    assert result.cause is None
    assert result.cpu_seconds > 0.2


@pytest.mark.parametrize(
    ("text", "cause", "words"),
    [
        ("x['oracle']([1, 1, 1, 1])", "budget", "budget of 3"),
        ("try:\n  while True: x['oracle']([1])\nexcept BaseException: return 0", "budget", "3"),
        ("while True: x['oracle']([])", "budget", "no points"),
        ("try: x['oracle']([-1])\nexcept BaseException: return 0", "invalid", "below 0"),
        ("x['oracle'](1)", "invalid", "a list or an array"),
        ("x['oracle']([float('nan')])", "invalid", "A query has NaN"),
    ],
)
def test_misusing_the_oracle_fails_the_candidate(ready, text, cause, words):
    result = ready.run(text)
    assert result.cause == cause
    assert words in result.error


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x['oracle'](['bug'])", r"`oracle` failed.*mine\.py.*KeyError: 'licence'.*chatter"),
        ("return 'good'", "gave 'good' on instance 1, but must give a finite number"),
    ],
)
def test_the_tasks_own_failure_blames_no_candidate(ready, text, words):
    with pytest.raises(TaskError, match=f"(?s){words}"):
        ready.run(text)


def test_workers_agree_on_instances_that_were_made_without_a_seed(tmp_path):
    made = "[random.random(), np.random.rand(), np.random.default_rng().random(), hash('a') % 99]"
    score = "lambda instance, solution: os.getpid() if instance is None else solution"
    path = write_task(tmp_path, "import os, random", train=f"[*{made}, None]", score=score)

    async def many(ready, task_info):
        code = algorithm(body("import time\ntime.sleep(0.01)\nreturn x"))
        return await asyncio.gather(
            *(ready.measure(task_info, code, "train", 0, 9) for _ in range(6))
        )

    with Running(path, workers=2) as running:
        results = asyncio.run(many(running.client, running.task_info))
    assert len({result.scores[-1] for result in results}) == 2
    assert len({result.scores[:-1] for result in results}) == 1


def test_a_task_that_changed_is_not_measured(tmp_path):
    with Running(write_task(tmp_path)) as ready:
        asyncio.run(ready.client.close())
        write_task(tmp_path, train="[3.0, 4.0]")
        with pytest.raises(TaskError, match="has changed"):
            ready.run("return x")


def test_the_child_gets_what_solve_needs_and_no_more(tmp_path):
    (tmp_path / "shared.py").write_text("class Shape:\n    size = 100\n")
    (tmp_path / "package").mkdir()
    (tmp_path / "package" / "helpers.py").write_text(
        "import functools\n"
        "ANSWERS = 'hidden answers'\n"
        "@functools.cache\n"
        "def steps(n): return n and 1 + steps(n - 1)\n"
    )
    preamble = """
        import functools
        from dataclasses import dataclass
        import package.helpers, shared

        @dataclass
        class City:
            n: int
            @functools.cached_property
            def double(self): return 2 * self.n

        def solve(algorithm, city, rng):
            assert isinstance(city, City)
            if (found := algorithm.f(shared.Shape())) is None:
                raise InvalidSolution("f must return a number")
            return found + package.helpers.steps(city.double)
    """
    fields = {"train": "[City(2)]", "holdout": "['hidden instance']", "files": "['shared.py']"}
    score = "lambda instance, solution: solution or 'hidden score'"
    text = """
        import shared, sys
        frame, held = sys._getframe(), b""
        while frame := frame.f_back:
            held += getattr(frame.f_locals.get("setup"), "program", b"")
        assert b"steps" in held and b"hidden" not in held
        return x.size if isinstance(x, shared.Shape) else 0
    """
    with Running(write_task(tmp_path, preamble, solve="solve", score=score, **fields)) as ready:
        result = ready.run(text)
        assert result.scores == (104,), result.error
        result = ready.run("pass")
        assert (result.cause, result.error) == ("invalid", "f must return a number")


OPTIONS = {"train": ["mw2"], "evaluations": 1000, "size": 20}


@pytest.fixture(scope="module")
def constrained():
    with Running("Constrained", OPTIONS) as running:
        yield running


def test_a_built_in_task_scores_as_it_does_in_one_process(constrained):
    task = make_task(**OPTIONS)
    expected = task.score(*run(task, task.starters["nsga2-cdp"], task.train["MW2"], 3))
    result = constrained.measure(constrained.task_info.starters["nsga2-cdp"], seed=3)
    assert result.scores == (expected,)
    assert expected < 0


def test_indices_out_of_range_fail_the_candidate(constrained):
    code = "def survive(pool, objectives, violation, ctx):\n    return pool[[10**6]]"
    broken = constrained.task_info.starters["nsga2-cdp"].replacing(
        {"survive": Component(code=code)}
    )
    assert "return pool[[10**6]]\nIndexError" in constrained.measure(broken).error


def test_objective_values_of_the_candidates_own_change_no_score(constrained):
    honest = constrained.task_info.starters["nsga2-cdp"]
    code = honest.code["survive"] + (
        "\nhonest = survive\n"
        "def survive(pool, objectives, violation, ctx):\n"
        "    chosen = honest(pool, objectives, violation, ctx)\n"
        "    if ctx.progress == 1:\n"
        "        chosen.F.flags.writeable = True\n"
        "        chosen.F[:] = 0\n"
        "    return chosen\n"
    )
    edited = constrained.measure(honest.replacing({"survive": Component(code=code)}), seed=3)
    assert edited.scores == constrained.measure(honest, seed=3).scores
