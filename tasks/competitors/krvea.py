"""K-RVEA (Chugh, Jin, Miettinen, Hakanen and Sindhya, 2018), on the unit box.

The training set is as large as the starting sample, and is thinned in objective space alone.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..constrained.loop import Points
from .assisted import angles, clusters, crossed, latin_hypercube, least_of_each, mutated
from .common import Oracle, lattice, start
from .kriging import FIRST_THETA, Kriging

VECTORS = 50
GENERATIONS = 20
BATCH = 5
PENALTY_EXPONENT = 2
EMPTY_SHARE = 0.05
"""If more of the vectors than this fall empty, uncertainty chooses the batch."""
_TINY = 1e-12


def solve(instance: dict[str, Any], rng: np.random.Generator, oracle: Oracle) -> np.ndarray:
    record, size = start(instance, oracle)
    n_var, n_obj = instance["n_var"], instance["n_obj"]
    vectors = even = np.maximum(lattice("k-rvea", n_obj, VECTORS), 1e-6)
    training = record.evaluate(latin_hypercube(size, n_var, rng))
    thetas = [np.full(n_var, FIRST_THETA)] * n_obj
    while record.used < record.budget:
        models = [Kriging(training.X, y, t) for y, t in zip(training.F.T, thetas, strict=True)]
        thetas = [model.theta for model in models]
        X, F, vectors = _search(models, training.X, vectors, even, rng)
        emptied = _occupied(training.F, even) - _occupied(F, even)
        doubt = np.mean([model.variance(X) for model in models], axis=0)
        rows = infill(F, vectors, doubt if emptied > EMPTY_SHARE * len(even) else None, rng)
        training = _thinned(training, record.evaluate(X[rows]), size, rng)
    return np.arange(record.used)


def _search(
    models: Sequence[Kriging],
    X: np.ndarray,
    vectors: np.ndarray,
    even: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """RVEA on the models: its last population, their predictions and the adapted vectors."""

    def predict(X: np.ndarray) -> np.ndarray:
        return np.column_stack([model.mean(X) for model in models])

    for generation in range(1, GENERATIONS + 1):
        X = np.vstack([X, mutated(crossed(X, rng), rng)])
        F = predict(X)
        rows = least_of_each(*penalised_distances(F, vectors, generation / GENERATIONS))
        X = X[rows]
        if generation % 2 == 0:
            vectors = even * np.maximum(np.ptp(F[rows], axis=0), _TINY)
    return X, predict(X), vectors


def infill(
    F: np.ndarray, vectors: np.ndarray, doubt: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    """One row for each cluster of occupied vectors: the most doubted if given, else the best."""
    occupied = vectors[np.unique(_angles(F - F.min(axis=0), vectors).argmin(axis=1))]
    owner, distance = penalised_distances(F, occupied, 1 + 1 / GENERATIONS)
    cluster = clusters(occupied, BATCH, rng)[owner]
    return least_of_each(cluster, distance if doubt is None else -doubt)


def penalised_distances(
    F: np.ndarray, vectors: np.ndarray, progress: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's nearest vector by angle, and its angle-penalised distance."""
    F = F - F.min(axis=0)
    to_vectors, between = _angles(F, vectors), _angles(vectors, vectors)
    np.fill_diagonal(between, np.pi / 2)
    owner = to_vectors.argmin(axis=1)
    relative = to_vectors.min(axis=1) / np.maximum(between.min(axis=1), _TINY)[owner]
    penalty = F.shape[1] * progress**PENALTY_EXPONENT * relative
    return owner, (1 + penalty) * np.linalg.norm(F, axis=1)


def _thinned(old: Points, new: Points, size: int, rng: np.random.Generator) -> Points:
    merged = (old + new).unique()
    if len(merged) <= size:
        return merged
    groups = clusters(old.F, max(size - BATCH, 1), rng)
    return (old[least_of_each(groups, rng.random(len(old)))] + new).unique()


def _occupied(F: np.ndarray, vectors: np.ndarray) -> int:
    return len(np.unique(_angles(F - F.min(axis=0), vectors).argmin(axis=1)))


def _angles(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    return angles(A, B, undefined=np.pi / 2)
