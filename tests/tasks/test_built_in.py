"""What holds for both built-in tasks."""

import ast
import inspect
import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from in_process import run

from stable_aad.tasks import InvalidSolution
from stable_aad.tasks.constrained import task as constrained
from stable_aad.tasks.moea import adapter
from stable_aad.tasks.surrogate import task as surrogate

TASKS = {
    "constrained": constrained.make_task(train=["ctp1"], evaluations=30, size=10),
    "surrogate": surrogate.make_task(evaluations=10, initial=5),
}


@pytest.fixture(scope="module", params=TASKS)
def played(request):
    task = TASKS[request.param]
    return task, *run(task, next(iter(task.starters.values())), next(iter(task.train.values())))


def imports(path):
    nodes = list(ast.walk(ast.parse(Path(path).read_text())))
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += ["." * node.level + node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    return {name.split(".")[0] for name in names} - sys.stdlib_module_names


def pieces(task):
    return {path for each in {**task.starters, **task.named}.values() for path in each.values()}


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_the_loop_and_the_components_need_nothing_from_us(task):
    assert imports(inspect.getfile(task.solve)) == imports(adapter.__file__) == {"numpy"}
    for path in pieces(task):
        assert imports(path) <= {"numpy", "scipy", "moocore", "sklearn"}
        assert ast.get_docstring(ast.parse(path.read_text()))


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_the_champion_runs(task):
    instance = next(iter(task.train.values()))
    assert -1 < task.score(*run(task, task.named["champion"], instance)) <= 0


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_nothing_that_the_model_reads_names_a_benchmark(task):
    texts = [task.description, str(task.components), *(path.read_text() for path in pieces(task))]
    assert not re.search(r"(?i)\b(mw|ctp|dtlz|uf)\d*\b", "\n".join(texts))


@pytest.mark.parametrize(
    "query",
    [
        None,
        "x",
        {},
        [],
        np.zeros((0, 10)),
        np.zeros(10),
        np.zeros((2, 9)),
        [[0] * 10, [0]],
        [["0"] * 10],
        [[10**400] * 10],
        np.full((1, 10), 1j),
        np.full((1, 10), np.nan),
        np.full((1, 10), np.inf),
    ],
    ids=lambda query: repr(query)[:20],
)
def test_a_malformed_query_fails_the_candidate(played, query):
    task, instance, *_ = played
    with pytest.raises(InvalidSolution, match="Points to evaluate"):
        task.oracle.function(instance, query)


def test_queries_are_clipped_to_the_bounds(played):
    task, instance, *_ = played
    outside = task.oracle.function(instance, [[1e308] * 5 + [-7] * 5])
    assert np.array_equal(outside[0], task.oracle.function(instance, [[1] * 5 + [0] * 5])[0])


@pytest.mark.parametrize(
    "solution",
    [None, 3, [], [0.0], [True], [[0]], [-1], [30], [10**30], [0] * 11, {"F": [[0, 0]]}],
    ids=repr,
)
def test_a_malformed_result_fails_the_candidate(played, solution):
    task, instance, _, history = played
    for judge in (task.score, task.sketch):
        with pytest.raises(InvalidSolution, match="The result"):
            judge(instance, solution, history)


def test_a_result_without_evaluations_fails_the_candidate(played):
    task, instance, *_ = played
    with pytest.raises(InvalidSolution, match="never evaluated"):
        task.score(instance, [0], [])


ANYTHING = st.recursive(
    st.none()
    | st.integers()
    | st.floats()
    | st.text(max_size=2)
    | st.binary(max_size=2)
    | arrays.arrays(arrays.scalar_dtypes(), st.sampled_from([(), (3,), (10,), (2, 10)])),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.integers(), inner, max_size=2),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(value=ANYTHING)
def test_no_query_or_result_can_fault_the_task(played, value):
    task, instance, _, history = played
    for call in (
        lambda: task.oracle.function(instance, value)[0],
        lambda: task.score(instance, value, history),
    ):
        try:
            assert np.isfinite(call()).all()
        except InvalidSolution:
            continue


def test_what_is_revealed_and_sketched_is_plain_data(played):
    task, instance, solution, history = played
    for value in (task.reveal(instance), task.sketch(instance, solution, history)):
        assert json.loads(json.dumps(value, allow_nan=False)) == value
