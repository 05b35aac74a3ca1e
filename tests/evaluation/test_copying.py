"""Every candidate and seed starts from the original instance."""

import asyncio
import queue
import random
import threading
from collections import OrderedDict, defaultdict, deque, namedtuple
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from textwrap import dedent
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse
from pymoo.parallelization import StarmapParallelization
from task_files import Running, write_task

from stable_aad.core.errors import TaskError
from stable_aad.evaluation.copying import fresh

CHANGING = """
    import functools, threading

    def changed(instance, amount):
        instance["n"] += amount
        return instance["n"][0]

    @functools.cache
    def cached(n):
        return {"n": np.array([n]), "lock": threading.Lock()}

    def prepare(instance, seed):
        return cached(changed(instance, 1))

    def score(instance, solution, history, seen):
        if solution == "masked":
            return np.ma.masked_invalid(history[0][0]).mean()
        if solution == "masked array":
            return np.ma.array([1.0], mask=True)
        seen.append(solution)
        return changed(instance, 1000)

    def calibrate(instance):
        return {"seen": [changed(instance, 0.5)]}
"""
WEARING = """
    from pymoo.core.problem import Problem

    class Wearing(Problem):
        wear, ideal_point, reference_point = 0, [0, 0], [9, 9]

        def _evaluate(self, x, out):
            self.wear += 0.1
            out["F"] = x + self.wear

    problem = Wearing(n_var=2, n_obj=2, xl=0, xu=1)
"""


@pytest.fixture(scope="module")
def ready(tmp_path_factory):
    path = write_task(
        tmp_path_factory.mktemp("changing"),
        CHANGING,
        train="[{'n': np.zeros(1), 'lock': threading.Lock()}]",
        prepare="prepare",
        reveal="lambda instance: changed(instance, 10)",
        oracle="Oracle(lambda instance, query: changed(instance, 100), budget=2)",
        solve="lambda algorithm, shown, rng, oracle: algorithm.f((shown, oracle))",
        score="score",
        sketch="lambda instance, solution, _, seen: [changed(instance, 0.25), solution, seen]",
        calibrate="calibrate",
    )
    with Running(path) as running:
        yield running


def test_only_the_oracles_changes_last_and_only_for_one_run(ready):
    for seed in range(3):
        result = ready.run("return [x[0], x[1](0), x[1](0)]", seed=seed, sketch=True)
        assert result.scores == (1201,)
        assert result.sketches == ([201.25, [11, 101, 201], [0.5]],)


@pytest.mark.parametrize("query", ["np.array([np.nan])", "np.ma.array([1.0], mask=True)"])
def test_a_masked_score_fails_the_candidate_that_sent_nan(ready, query):
    result = ready.run(f"import numpy as np\nx[1]({query})\nreturn 'masked'")
    assert (result.cause, result.error) == (
        "invalid",
        "A query has NaN, infinity or a vast number.",
    )


def test_a_masked_score_without_such_a_cause_is_the_tasks_fault(ready):
    with pytest.raises(TaskError, match="must give a finite number"):
        ready.run("return 'masked array'")


@dataclass(slots=True)
class Slotted:
    values: list


class Node:
    def __init__(self, following=None):
        self.following = following


@dataclass(frozen=True)
class Edge:
    start: Node


@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [
        (Slotted, lambda x: x.values),
        (namedtuple("One", "values"), lambda x: x.values),
        (lambda v: SimpleNamespace(values=v, lock=threading.Lock()), lambda x: x.values),
        (lambda v: defaultdict(list, a=v), lambda x: x["a"] + x["new"]),
        (lambda v: OrderedDict(a=deque([v])), lambda x: x["a"][0]),
        (lambda v: np.array([None, v], object), lambda x: x[1]),
        (lambda v: {Node(v)}, lambda x: next(iter(x)).following),
    ],
)
def test_data_is_copied_wherever_it_lies(wrap, unwrap):
    values = [1]
    copied = fresh(wrap(values))
    values.append(2)
    assert unwrap(copied) == [1]


def test_the_state_of_libraries_is_copied():
    original = np.random.default_rng(0), random.Random(0), scipy.sparse.csr_array(np.eye(2))

    def use(numpy, python, matrix):
        matrix.data += 1
        return numpy.random(), python.random(), matrix.sum()

    assert use(*fresh(original)) == use(*fresh(original)) == use(*original)


def test_resources_are_shared(tmp_path):
    frozen = np.zeros(2)
    frozen.flags.writeable = False
    with ThreadPoolExecutor() as pool, (tmp_path / "log").open("w") as file:
        shared = [pool, file, queue.Queue(), threading.Event(), frozen, np.random.mtrand._rand]
        copied = fresh(Node([*shared, StarmapParallelization(pool.map)])).following
    assert list(map(id, copied[:-1])) == list(map(id, shared))
    assert copied[-1].starmap == pool.map


def test_a_deep_graph_keeps_its_shape():
    first = last = Node()
    for _ in range(5000):
        last = Node(last)
    first.following = last
    start, costs = fresh((first, {Edge(last): 3}))
    assert start is not first and start.following is not last
    assert costs[Edge(start.following)] == 3


def test_a_memory_map_is_neither_read_nor_written(tmp_path):
    whole = np.memmap(tmp_path / "big", float, "w+", offset=16, shape=(2**22, 2))
    whole[5] = 1, 2
    copied = fresh(fresh(whole[5:, ::-1]))
    copied[0] += 10
    assert (copied[0].tolist(), whole[5].tolist()) == ([12, 11], [1, 2])
    assert not copied.flags.owndata


def test_a_competitor_starts_from_the_original_problem_too(tmp_path):
    (path := tmp_path / "wearing.py").write_text(dedent(WEARING))
    options = {"train": ["mw1"], "holdout": [str(path)], "evaluations": 40, "size": 20}

    async def twice(ready, task_info):
        referee = ready.workers_for("stable_aad.evaluation.competitor_worker:CompetitorWorker")
        job = {"name": "nsga2", "only": 0, "seed": 0, "sketch": False}
        job["calibration"] = task_info.calibration["holdout"][0]
        return [(await ready.run(referee, job, "nsga2")).scores for _ in range(2)]

    with Running("constrained", options) as running:
        first, second = asyncio.run(twice(running.client, running.task_info))
    assert first == second < (0,)
