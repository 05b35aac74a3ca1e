"""Process pools in a task's own functions."""

from pathlib import Path
from textwrap import dedent

import pytest
from task_files import Running, write_task

from stable_aad.core.errors import TaskError

POOLS = """
    import ctypes, multiprocessing
    from concurrent.futures import ProcessPoolExecutor
    from dataclasses import dataclass

    multiprocessing.set_start_method("spawn")
    LIBRARY = ctypes.CDLL(None)  # cannot be pickled
    OFFSET = float(open("offset.txt").read())
    DRAWN = np.random.default_rng().random()

    @dataclass
    class Box:
        value: float

    def begin(factor):
        global FACTOR
        FACTOR = factor

    def work(box):
        return Box(FACTOR * LIBRARY.abs(box.value) + OFFSET)

    def drawn():
        return DRAWN

    def noise(_):
        return np.random.default_rng().random()

    def double(box):
        return Box(2 * box.value)

    KEPT = multiprocessing.Pool(1, begin, [10])
    AT_LOADING = KEPT.apply(work, [Box(-1)]).value

    def in_executor(method):
        with ProcessPoolExecutor(1, multiprocessing.get_context(method), begin, [100]) as pool:
            result = pool.submit(work, Box(-2)).result()
        assert type(result) is Box
        return result.value

    def in_joblib():
        from joblib import Parallel, delayed
        return Parallel(2)([delayed(double)(Box(4))])[0].value

    def distinct_noise():
        with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
            return len(set(pool.map(noise, range(2), chunksize=1)))
"""
PROBLEMS = """
    import multiprocessing
    from pymoo.core.problem import ElementwiseProblem
    from pymoo.parallelization import StarmapParallelization

    class Mine(ElementwiseProblem):
        def __init__(self, **options):
            super().__init__(n_var=2, n_obj=2, xl=0, xu=1, **options)

        def _evaluate(self, x, out):
            out["F"] = [x[0], 1 - x[0] + x[1]]

    def pooled(method):
        pool = multiprocessing.get_context(method).Pool(1)
        return Mine(elementwise_runner=StarmapParallelization(pool.starmap))

    problems = [Mine(), pooled("fork"), pooled("spawn")]
"""


@pytest.fixture(scope="module")
def ready(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pools")
    (folder / "offset.txt").write_text("0.5")
    path = write_task(folder, POOLS, train="[0]", score="lambda _, solution: eval(solution)")
    with Running(path) as running:
        yield running


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("AT_LOADING", 10.5),
        ("KEPT.apply(work, [Box(-3)]).value", 30.5),
        ("KEPT.apply(drawn) == DRAWN", 1),
        ("in_executor('forkserver')", 200.5),
        ("in_joblib()", 8),
        ("distinct_noise()", 2),
    ],
)
def test_score_can_use_a_pool(ready, expression, expected):
    assert ready.run(f"return {expression!r}").scores == (expected,)


def test_a_problem_scores_the_same_with_a_pool_as_its_runner(tmp_path):
    (path := tmp_path / "pooled.py").write_text(dedent(PROBLEMS))
    options = {"train": [str(path)], "holdout": [str(path)], "evaluations": 20, "size": 10}
    with Running("constrained", options) as running:
        boxes = running.task_info.calibration["train"]
    assert boxes == [boxes[0]] * 3


def test_a_file_that_cannot_run_twice_is_an_error_and_leaves_no_semaphores(tmp_path):
    preamble = """
        import multiprocessing
        assert not multiprocessing.parent_process(), "one licence"

        def same(x):
            return x

        def score(instance, solution):
            pool = multiprocessing.get_context("spawn").Pool(1)
            with open(__file__ + ".semaphore", "w") as file:
                file.write(pool._inqueue._rlock._semlock.name[1:])
            return pool.apply(same, [solution])
    """
    path = write_task(tmp_path, preamble, score="score")
    with Running(path) as running, pytest.raises(TaskError, match="one licence"):
        running.run("return x")
    name = Path(f"{path}.semaphore").read_text()
    assert not Path(f"/dev/shm/sem.{name}").exists()
