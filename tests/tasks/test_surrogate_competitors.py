import math

import numpy as np
import pytest
from pymoo.core.problem import Problem
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from stable_aad import api
from stable_aad.reports.comparison import published
from stable_aad.tasks.competitors import assisted, disk, edn_armoea, mcea_d, ssde
from stable_aad.tasks.surrogate import task as surrogate

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ALGORITHMS = pytest.mark.parametrize(
    "module", [edn_armoea, mcea_d, ssde, disk], ids=lambda module: module.__name__.split(".")[-1]
)


@pytest.fixture(autouse=True, scope="module")
def _one_thread_as_in_a_worker():
    with threadpool_limits(1):
        yield


@pytest.fixture
def brief(monkeypatch):
    """Short training and searches. The slow tests run the real ones."""
    for name, value in {"FIRST_STEPS": 20, "LATER_STEPS": 5, "GENERATIONS": 2, "PASSES": 4}.items():
        monkeypatch.setattr(edn_armoea, name, value)
    monkeypatch.setattr(disk, "GENERATIONS", 2)
    monkeypatch.setattr(ssde, "EPOCHS", 2)


class Own(Problem):
    def __init__(self, function, n_var, n_obj):
        super().__init__(n_var=n_var, n_obj=n_obj, xl=-1, xu=3)
        self.function = function

    def _evaluate(self, x, out):
        out["F"] = self.function(x)


def bowls(x, n_obj=2):
    return ((x[:, None] - np.linspace(0, 1, n_obj)[:, None]) ** 2).sum(axis=2)


PROBLEMS = {
    "one objective": Own(lambda x: bowls(x, 1), 3, 1),
    "one variable": Own(bowls, 1, 2),
    "a corner is best": Own(lambda x: np.hstack([x, x]), 1, 2),
    "more objectives than points": Own(lambda x: bowls(x, 9), 2, 9),
    "constant": Own(lambda x: 0 * x + 1e60, 2, 2),
    "huge and tiny": Own(lambda x: bowls(x) * [1e90, 1e-90], 2, 2),
    "half fails": Own(lambda x: np.where(x[:, :1] > 1, np.nan, bowls(x)), 2, 2),
    "all fails": Own(lambda x: x * np.inf, 2, 2),
}


def play(module, problem, evaluations, initial, seed=0):
    """The result's ids, the batches that were evaluated and their objectives."""
    task = surrogate.make_task(holdout=[problem], evaluations=evaluations, initial=initial)
    (instance,), history = task.holdout.values(), []

    def oracle(X):
        history.append((X, task.oracle.function(instance, X)))
        return history[-1][1]

    ids = module.solve(task.reveal(instance), np.random.default_rng(seed), oracle)
    return ids, [X for X, _ in history], np.vstack([F for _, (F, _) in history])


@ALGORITHMS
def test_the_budget_is_spent_exactly_and_the_seed_decides(module, brief):
    ids, batches, F = play(module, Own(bowls, 3, 2), 23, 15)
    assert (len(batches[0]), len(F)) == (15, 23)
    assert len(set(ids)) == len(ids) == (15 if module is ssde else 23)
    assert np.array_equal(F, play(module, Own(bowls, 3, 2), 23, 15)[2])
    assert not np.array_equal(F, play(module, Own(bowls, 3, 2), 23, 15, seed=1)[2])


@ALGORITHMS
@pytest.mark.parametrize("name", PROBLEMS)
def test_an_awkward_problem_gets_its_whole_budget(module, name, brief):
    ids, _, F = play(module, PROBLEMS[name], 16, 7)
    assert len(F) == 16
    assert set() < set(ids) <= set(range(16))


@ALGORITHMS
@pytest.mark.parametrize("evaluations", [3, 9])
def test_two_starting_points_are_enough(module, evaluations, brief):
    assert len(play(module, Own(lambda x: bowls(x, 3), 4, 3), evaluations, 2)[2]) == evaluations


@ALGORITHMS
def test_later_points_are_better_than_the_starting_sample(module, brief, monkeypatch):
    monkeypatch.setattr(edn_armoea, "FIRST_STEPS", 2000)
    monkeypatch.setattr(edn_armoea, "PASSES", 20)
    monkeypatch.setattr(disk, "GENERATIONS", 10)
    _, _, F = play(module, Own(bowls, 4, 2), 80 if module is ssde else 40, 20)
    assert np.median(F[20:].sum(axis=1)) < 0.7 * np.median(F[:20].sum(axis=1))


def test_filling_by_angle_takes_the_farthest_first_and_a_zero_last():
    candidates = np.array([[0, 0], [1, 0.1], [1, 1], [0, 1]])
    chosen = np.array([[1.0, 0], [0, 0]])
    assert list(assisted.fill_by_angle(chosen, candidates, 9)) == [3, 2, 1, 0]
    assert not len(assisted.fill_by_angle(chosen, candidates, -1))


def test_a_points_worth_is_the_rise_in_igd_ns_without_it():
    def igd_ns(distances):
        idle = np.delete(distances, distances.argmin(axis=0), axis=0)
        return distances.min(axis=0).sum() + idle.min(axis=1).sum()

    distances = cdist(*np.random.default_rng(0).random((2, 20, 2)))
    rises = [igd_ns(np.delete(distances, row, axis=0)) - igd_ns(distances) for row in range(20)]
    assert edn_armoea.worths(distances) == pytest.approx(rises)


def test_only_the_vectors_that_meet_the_front_are_valid():
    weights, rng = assisted.weight_vectors(2, 5), np.random.default_rng(0)
    assert edn_armoea.Guide(weights, weights, rng).ratio == 1
    assert edn_armoea.Guide(weights, np.eye(2), rng).ratio == 2 / 5
    assert edn_armoea.Guide(weights, np.ones((3, 2)), rng).ratio == 0


def test_the_network_learns_in_the_objectives_own_units_and_keeps_its_doubt():
    rng = np.random.default_rng(0)
    X, network = rng.random((60, 4)), edn_armoea.Network(4, 2, rng)
    F = np.column_stack([1000 + 50 * X[:, 0], -X[:, 1]])
    network.train(X, F, 3000)
    predicted, doubt = network.predict(X)
    assert (np.abs(predicted - F).mean(axis=0) < F.std(axis=0) / 2).all()
    assert doubt.min() > 0


def test_mcea_d_has_a_member_for_each_vector_and_a_positive_for_each_neighbour():
    for n_obj, size in [(1, 50), (2, 50), (3, 45)]:
        _, neighbourhoods = mcea_d.subproblems(n_obj, 50)
        assert neighbourhoods.shape == (size, 5)
        assert list(neighbourhoods[:, 0]) == list(range(size))
    F = np.array([[0, 9], [1, 1], [2, 2], [3, 3], [9, 0]])
    assert list(np.flatnonzero(mcea_d.positives(F, np.full((2, 2), 0.5)))) == [1, 2]


def test_the_map_predicts_the_objectives_of_the_nearest_samples():
    X = np.linspace(0, 1, 20)[:, None]
    model = ssde.Map(20, 1, 1, np.random.default_rng(0))
    model.train(np.hstack([X, 10 * X]))
    assert model.predict(X) == pytest.approx(10 * X, abs=1)


def test_ssde_keeps_whole_fronts_and_then_the_least_crowded():
    F = np.array([[1, 5], [2, 4], [2.1, 3.9], [5, 1], [0, 0], [6, 6]])
    assert list(np.flatnonzero(ssde.survivors(F, 4))) == [0, 2, 3, 4]


def test_in_disk_density_can_outweigh_a_doubtful_prediction():
    def order(variance, density):
        F = np.array([[0.0, 0], [1, 1]])
        fronts = disk.model_fronts(F, np.full((2, 2), variance), np.array(density))
        return [list(front) for front in fronts]

    assert order(1.0, [1, 1]) == order(1e-3, [0.01, 1]) == [[0], [1]]
    assert order(1.0, [0.01, 1]) == [[1], [0]]
    assert order(1.0, [np.nan, 1]) == [[0, 1]]


def test_disk_thins_a_front_by_angle_and_keeps_its_order():
    F = np.array([[1, 0], [0.6, 0.4], [0.55, 0.45], [0, 1]])
    assert list(disk.survivors(F, assisted.fronts(F), 3)) == [0, 2, 3]


# The paper's column, the number of our runs and the problems. These and the tolerance were fixed
# before any run was scored.
CHECKS = {
    "mcea-d": ("MCEA/D", 20, ["DTLZ2", "DTLZ5", "DTLZ6", "DTLZ7", "UF1"]),
    "ssde": ("SSDE", 20, ["DTLZ2", "DTLZ5", "DTLZ7", "UF1"]),
    "disk": ("DISK", 10, ["DTLZ2", "DTLZ5", "UF1", "UF2", "UF3"]),
    "edn-armoea": ("EDN-ARMOEA", 10, ["DTLZ2", "DTLZ6", "DTLZ7", "UF1"]),
    "edn-armoea@109": ("EDN-ARMOEA", 2, ["DTLZ2", "DTLZ6", "DTLZ7", "UF1"]),
}
PAPERS_RUNS = 20
STANDARD_ERRORS = 3
"""Of the difference between the two means, if our runs deviate as the paper's do."""
MISSES = [
    ("disk", "DTLZ2"),
    ("disk", "UF1"),
    ("edn-armoea", "DTLZ6"),
    ("edn-armoea", "DTLZ7"),
    ("edn-armoea@109", "DTLZ6"),
    ("edn-armoea@109", "DTLZ7"),
]
MISSED = pytest.mark.xfail(reason="docs/compare.md has the figures.", raises=AssertionError)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "problem"),
    [
        pytest.param(name, problem, marks=[MISSED] * ((name, problem) in MISSES))
        for name in CHECKS
        for problem in CHECKS[name][2]
    ],
)
def test_the_mean_is_the_published_one(name, problem, tmp_path):
    column, runs, _ = CHECKS[name]
    result = api.compare([name], [problem], tmp_path, runs=runs, workers=1)
    figures = published.figures(result.protocol.model_copy(update={"runs": PAPERS_RUNS}), [problem])
    (paper,) = (figure for figure in figures if figure.algorithm == column)
    tolerance = STANDARD_ERRORS * paper.sd * math.sqrt(1 / runs + 1 / PAPERS_RUNS)
    cell = result.cell(name, problem)
    print(f"{name} on {problem}: {cell.mean:.4g} ({cell.sd:.2g}), {paper.mean} +- {tolerance:.2g}")
    assert [outcome.error for outcome in cell.outcomes] == [None] * runs
    assert cell.mean == pytest.approx(paper.mean, abs=tolerance)
