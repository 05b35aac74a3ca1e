"""`solve` plugs a component into existing code, in a search and in its export."""

import numpy as np
import pytest
from exported import imported
from task_files import Running, write_task

from stable_aad import api

SOLVER = """
CALLS = 0
def step(x): return -1
def run(x): return step(x)
def count():
    global CALLS
    CALLS += 1
    return CALLS
class Solver:
    def step(self, x): return -1
    def run(self, x): return self.step(x)
"""
WAYS = """
    from unittest import mock

    import declared, mysolver, package.inner
    from named import run

    STEP = None

    def own(x):
        return STEP(x)

    def solve(algorithm, x, rng, oracle):
        global STEP
        results = {}
        with mock.patch.object(mysolver, "step", algorithm.f):
            results["patch.object"] = mysolver.run(x)
        with mock.patch("named.step", algorithm.f):
            results["patch"] = run(x)
        STEP = mysolver.step = declared.step = algorithm.f
        setattr(package.inner, "step", algorithm.f)
        mysolver.Solver.step = staticmethod(algorithm.f)
        return results | {
            "global": own(x),
            "neighbour": mysolver.run(x),
            "declared": declared.run(x),
            "submodule": package.inner.run(x),
            "class": mysolver.Solver().run(x),
            "afresh": x * (mysolver.count() + declared.count()),
            "masked answer": 2 * x * np.isnan(np.asarray(oracle(0))).sum(),
        }
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("patching")
    (folder / "package").mkdir()
    (folder / "package/__init__.py").touch()
    for name in ("mysolver", "named", "declared", "package/inner"):
        (folder / f"{name}.py").write_text(SOLVER)
    return write_task(
        folder,
        WAYS,
        components="[ComponentSpec('f(x)', 'Doubles.', 'def f(x): return 2 * x')]",
        solve="solve",
        oracle="Oracle(lambda *_: np.ma.masked_equal([1, 2], 2), 1)",
        score="lambda *_: 0",
        sketch="lambda instance, solution, history: solution",
        files="['declared.py']",
    )


def test_every_way_works_and_the_export_agrees(path, tmp_path):
    with Running(path) as running:
        result = running.run("return 2 * x", sketch=True)
    assert result.error is None
    api.export("start", tmp_path / "out", task=path)
    solve = imported(tmp_path / "out").solve
    for x, found in zip((1.0, 2.0), result.sketches, strict=True):
        assert found == dict.fromkeys(found, 2 * x)
        assert solve(x, oracle=lambda _: np.ma.masked_equal([1, 2], 2)) == found


def test_an_instances_methods_share_the_globals_of_solve(tmp_path):
    preamble = """
        HOOKS = {}

        class Job:
            def run(self):
                return STEP(1) + HOOKS["step"](1)

        def solve(algorithm, job, rng, hooks=HOOKS):
            global STEP
            STEP = hooks["step"] = algorithm.f
            return job.run() * len(HOOKS)
    """
    with Running(write_task(tmp_path, preamble, train="[Job(), Job()]", solve="solve")) as running:
        assert running.run("return 3").scores == (6, 6)
