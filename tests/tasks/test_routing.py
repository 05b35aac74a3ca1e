"""The routing task: its instances, users' files, its rules and its metrics."""

import math
import subprocess
import sys
from itertools import combinations, permutations
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
from stored_runs import audited, charts, made, standing, stored

from stable_aad import api
from stable_aad.tasks import InvalidSolution
from stable_aad.tasks.routing import instances, loop
from stable_aad.tasks.routing.metrics import best_savings
from stable_aad.tasks.routing.task import make_task

VRP = """NAME : tiny
COMMENT : (Made for this test, No of trucks: 2)
TYPE : CVRP
DIMENSION : 5
EDGE_WEIGHT_TYPE : EUC_2D
CAPACITY : 10
NODE_COORD_SECTION
1 0 0
2 10 1
3 20 0
4 0 10
5 1 21
DEMAND_SECTION
1 0
2 4
3 5
4 6
5 4
DEPOT_SECTION
1
-1
EOF
"""
BEST = 10 + 10 + 20 + 10 + 11 + 21
"""Of the routes 1 2 and 3 4, with each distance rounded."""


def saved(folder, text=VRP, solution=None, name="tiny.vrp"):
    (folder / name).write_bytes(text.encode())
    if solution:
        (folder / "tiny.sol").write_bytes(solution.encode())
    return folder / name


def test_its_own_instances_are_as_described_and_their_best_routes_beat_savings():
    task = make_task()
    assert (len(task.train), len(task.holdout), task.time_limit) == (6, 16, 6)
    for case in (*task.train.values(), *task.holdout.values()):
        problem = loop.problem_of(case.instance)
        assert problem.coordinates[0].tolist() == [0.5, 0.5]
        assert set(problem.demands[1:]) == set(range(1, 10))
        routes = loop.checked(instances.savings(problem), problem)
        assert 1.01 < loop.cost_of(routes, problem.distances) / case.reference < 1.12
    for name, routes in instances._best_known().items():
        assert loop.checked(routes, loop.problem_of(instances.generate(name))) == routes


@pytest.mark.parametrize(
    "text", [VRP, "\ufeff" + VRP.replace("\n", "\r\n"), VRP.lower(), VRP.replace(" ", "\t")]
)
def test_a_file_reads_alike_however_it_was_saved(tmp_path, text):
    assert instances.read(saved(tmp_path, text)).reference == BEST


def test_a_solution_beside_it_is_the_reference_and_says_whether_to_round(tmp_path):
    routes = "Route #1: 1 3\r\nROUTE #2: 2 4\r\n"
    assert instances.read(saved(tmp_path, solution=f"\ufeff{routes}Cost 102")).reference == 102
    exact = math.hypot(10, 1) + math.hypot(10, 9) + 30 + math.hypot(19, 21) + math.hypot(1, 21)
    found = instances.read(saved(tmp_path, solution=f"{routes}Cost 102.85")).reference
    assert found == pytest.approx(exact)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("CAPACITY : 10", "CAPACITY : 10\nDISTANCE : 50", "DISTANCE, and the task knows no rule"),
        ("CAPACITY : 10", "CAPACITY : 5", "from 0 to the capacity of 5"),
        ("CAPACITY : 10\n", "", "has no CAPACITY"),
        ("DIMENSION : 5", "DIMENSION : 6", "Its DIMENSION is 6"),
        ("EUC_2D", "GEO", "must be EUC_2D"),
        ("DEPOT_SECTION\n1", "DEPOT_SECTION\n2", "one depot"),
        ("5 1 21\n", "", "each need a demand and x and y"),
        ("5 1 21", "5 nan 21", "The distances must be"),
        (VRP, "Hello", "does not conform"),
    ],
)
def test_a_file_that_the_task_would_get_wrong_is_refused(tmp_path, old, new, said):
    with pytest.raises(api.UsageError, match=f"tiny.vrp.*{said}"):
        instances.read(saved(tmp_path, VRP.replace(old, new)))


def test_a_solution_of_another_instance_is_refused(tmp_path):
    with pytest.raises(api.UsageError, match=r"tiny.sol cannot be used.*over the capacity"):
        instances.read(saved(tmp_path, solution="Route #1: 1 2 3 4\nCost 1"))


@pytest.mark.parametrize(
    "routes",
    [
        [[1, 2], [3]],
        [[1, 2], [3, 4, 4]],
        [[0, 1, 2], [3, 4]],
        [[1, 2, 3, 4]],
        [[1.0, 2], [3, 4]],
        7,
        [],
        [[[1, 2]], [[3, 4]]],
    ],
)
def test_the_score_refuses_routes_that_break_a_rule(tmp_path, routes):
    task = make_task([saved(tmp_path)])
    assert task.score(task.train["tiny"], [[1, 2], [], np.array([3, 4])]) == 0
    with pytest.raises(InvalidSolution):
        task.score(task.train["tiny"], routes)


def test_the_best_routes_count_even_if_they_were_not_accepted(tmp_path):
    instance = instances.read(saved(tmp_path, VRP.replace("3 20 0", "3 40 0"))).instance
    assert loop.nearest_neighbour(loop.problem_of(instance)) == [[1, 3], [4, 2]]
    offers = iter([[[1, 2], [3, 4]]])
    algorithm = SimpleNamespace(
        ruin=lambda *_: [1, 2, 3, 4],
        recreate=lambda *_: next(offers, [[1], [2], [3], [4]]),
        accept=lambda *_: False,
    )
    assert loop.solve(algorithm, instance, None) == [[1, 2], [3, 4]]


def test_a_step_removes_at_most_30_customers_and_may_move_no_other():
    def solved(change):
        def recreate(routes, removed, *_):
            assert removed == list(range(100, 70, -1))
            return change(routes) + [[customer] for customer in removed]

        ruin, accept = (lambda *_: [100, *range(100, 0, -1)]), (lambda *_: False)
        algorithm = SimpleNamespace(ruin=ruin, recreate=recreate, accept=accept)
        return loop.solve(algorithm, instances.generate("train1"), None)

    assert solved(lambda routes: routes[::-1])
    for change in (lambda r: [r[0][::-1], *r[1:]], lambda r: [r[0][:1], r[0][1:], *r[1:]]):
        with pytest.raises(ValueError, match="may only insert"):
            solved(change)


@pytest.mark.parametrize("seed", range(6))
def test_the_savings_of_single_moves_are_those_found_by_trying_each(seed):
    rng = np.random.default_rng(seed)
    instance = {
        "node_coord": rng.random((13, 2)),
        "demand": [0, *rng.integers(1, 6, 12)],
        "capacity": 20,
    }
    problem = loop.problem_of(
        instance | ({"edge_weight": rng.random((13, 13))} if seed % 2 else {})
    )
    order = Random(seed).sample(range(1, 13), 12)
    routes = [order[:4], order[4:8], order[8:11], order[11:]]

    def saving(changes):
        new = [changes.get(n, route) for n, route in enumerate(routes)]
        fits = all(problem.demands[route].sum() <= 20 for route in new)
        return fits * (
            loop.cost_of(routes, problem.distances) - loop.cost_of(new, problem.distances)
        )

    numbered = list(enumerate(routes))
    stops = [(m, a, i, n, b) for (m, a), (n, b) in permutations(numbered, 2) for i in range(len(a))]
    moves = {
        "two_opt": [
            {n: r[:i] + r[i:j][::-1] + r[j:]}
            for n, r in numbered
            for i, j in combinations(range(len(r) + 1), 2)
        ],
        "relocate": [
            {m: a[:i] + a[i + 1 :], n: [*b[:j], a[i], *b[j:]]}
            for m, a, i, n, b in stops
            for j in range(len(b) + 1)
        ],
        "swap": [
            {m: [*a[:i], b[j], *a[i + 1 :]], n: [*b[:j], a[i], *b[j + 1 :]]}
            for m, a, i, n, b in stops
            for j in range(len(b))
        ],
    }
    tried = {kind: max(0, *map(saving, own)) for kind, own in moves.items()}
    assert best_savings(routes, problem) == pytest.approx(tried)


@pytest.mark.parametrize(
    ("sketch", "drawn"),
    [
        ({"points": [[0, 0], [1, 0], [1, 1]], "routes": [[1, 2]]}, True),
        ({"points": [[0, 0], [1, 0]], "routes": [[1, 9, "x"], None]}, True),
        ({"points": [[0, 0], ["1", 0]], "routes": [[1]]}, False),
        ({"points": [], "routes": []}, False),
    ],
)
def test_only_a_sketch_shaped_like_routes_is_drawn(tmp_path, sketch, drawn):
    audit = audited(standing("A1", [1.0], sketch=sketch), None)
    page = api.report(stored(tmp_path / "run", [made(1, 5.0)], audit))
    assert ("one, champion" in charts(page)) == drawn


@pytest.mark.long
def test_a_search_on_a_folder_of_files_is_drawn_and_exported_and_notices_a_change(tmp_path):
    (folder := tmp_path / "my files").mkdir()
    saved(folder, solution="Route #1: 1 3\nRoute #2: 2 4\nCost 102", name="Tiny.VRP")
    small = {"population": 2, "evaluations": 3, "repeats": 1, "audit": "quick"}
    summary = api.run("routing", tmp_path / "run", model="offline", train=[folder], **small)
    assert summary.champion.audit_fitness == pytest.approx(100 * (BEST / 102 - 1))
    assert summary.champion.holdout_fitness is None
    assert charts(summary.folder / "report.html")["Tiny, champion"]["Depot"] == [[0, 0]]

    api.export(summary.folder, tmp_path / "vans")
    example = (tmp_path / "vans" / "README.md").read_text().split("```python")[1].split("```")[0]
    command = [sys.executable, "-c", f"{example}\nprint(sorted(map(sorted, routes)))"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).endswith("[[1, 2], [3]]\n")

    (folder / "tiny.sol").write_text("Route #1: 1 2\nRoute #2: 3 4\nCost 82")
    with pytest.raises(api.StableError, match=r"change in tiny\.sol"):
        api.resume(summary.folder, evaluations=4)
