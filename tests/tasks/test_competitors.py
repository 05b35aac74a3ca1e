import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from stable_aad.core.errors import UsageError
from stable_aad.tasks import get_problem
from stable_aad.tasks.competitors import genetic, krvea
from stable_aad.tasks.competitors.common import lattice
from stable_aad.tasks.competitors.kriging import Kriging
from stable_aad.tasks.constrained import task as constrained
from stable_aad.tasks.indicators import igd_plus
from stable_aad.tasks.moea import adapter
from stable_aad.tasks.surrogate import task as surrogate

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(autouse=True, scope="module")
def _one_thread_as_in_a_worker():
    with threadpool_limits(1):
        yield


def play(solve, task, seed=0):
    """The score, the result's ids and the batches that were evaluated."""
    (instance,), history = task.holdout.values(), []

    def oracle(X):
        history.append((X, task.oracle.function(instance, X)))
        return history[-1][1]

    ids = solve(task.reveal(instance), np.random.default_rng(seed), oracle)
    return task.score(instance, ids, history), ids, [X for X, _ in history]


def random_search(name, evaluations):
    problem = get_problem(name)
    F, G = adapter.evaluate(problem, np.random.default_rng(0).random((evaluations, 10)))
    return igd_plus(F, problem.pareto_front(), G)


@pytest.mark.parametrize("solve", [genetic.nsga2, genetic.c_taea])
def test_pymoos_algorithms_meet_the_constraints_on_exactly_the_budget(solve):
    task = constrained.make_task(holdout="ctp1", evaluations=610, size=20, indicator="igd+")
    score, ids, batches = play(solve, task)
    assert (sum(map(len, batches)), len(ids)) == (610, 20)
    assert score < random_search("ctp1", 610) / 2


@pytest.mark.parametrize("solve", [genetic.nsga2, genetic.c_taea, krvea.solve])
def test_in_the_surrogate_task_every_point_counts_and_the_seed_decides(solve):
    task = surrogate.make_task(holdout="uf1", evaluations=23, initial=15, indicator="igd+")
    score, ids, batches = play(solve, task)
    assert (len(batches[0]), list(ids)) == (15, list(range(23)))
    assert score == play(solve, task)[0] != play(solve, task, seed=1)[0]


def test_k_rvea_starts_from_a_latin_hypercube_and_beats_random_search():
    task = surrogate.make_task(holdout="dtlz7", evaluations=80, initial=40, indicator="igd+")
    score, _, (first, *later) = play(krvea.solve, task)
    assert (np.arange(40) == np.sort((first * 40).astype(int), axis=0).T).all()
    assert max(map(len, later)) == 5
    assert score < random_search("dtlz7", 80) / 3


def test_infill_takes_the_best_point_of_a_vector_or_else_the_most_doubted():
    F, vectors = np.array([[0, 1], [0, 2], [1, 0], [2, 0.0]]), np.eye(2)
    rng = np.random.default_rng(0)
    assert set(krvea.infill(F, vectors, None, rng)) == {0, 2}
    assert set(krvea.infill(F, vectors, np.array([0, 1, 1, 0]), rng)) == {1, 2}


def test_the_angle_penalty_grows_with_the_square_of_progress():
    F = np.array([[0, 1], [np.sqrt(3), 1], [1, 0]])
    owner, distance = krvea.penalised_distances(F, np.eye(2), progress=0.5)
    assert list(owner) == [1, 0, 0]
    assert distance == pytest.approx([1, 2 * (1 + 2 * 0.25 * 30 / 90), 1])


def test_kriging_passes_through_its_points_and_doubts_more_far_from_them():
    X, new = np.random.default_rng(0).random((2, 30, 2))
    model = Kriging(X, np.sin(6 * X[:, 0]) + X[:, 1], np.full(2, 5.0))
    assert model.mean(X) == pytest.approx(np.sin(6 * X[:, 0]) + X[:, 1], abs=1e-4)
    assert model.mean(new) == pytest.approx(np.sin(6 * new[:, 0]) + new[:, 1], abs=0.1)
    assert model.variance(X).max() < 1e-6 < model.variance(new + 2).min()
    assert model.theta[0] > model.theta[1]


def test_a_lattice_is_the_finest_that_fits():
    assert [len(lattice("it", n_obj, 50)) for n_obj in (2, 3)] == [50, 45]
    with pytest.raises(UsageError, match="c-taea needs 2 to 50 objectives"):
        lattice("c-taea", 1, 50)
