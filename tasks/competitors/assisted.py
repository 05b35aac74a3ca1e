"""What the surrogate-assisted competitors share. Their variables lie in the unit box."""

from collections.abc import Iterable

import moocore
import numpy as np
from sklearn.cluster import KMeans

from .common import DISTRIBUTION_INDEX, lattice, simulated_binary_crossover


def latin_hypercube(count: int, n_var: int, rng: np.random.Generator) -> np.ndarray:
    strata = rng.random((count, n_var)).argsort(axis=0)
    return (strata + rng.random(strata.shape)) / count


def weight_vectors(n_obj: int, most: int) -> np.ndarray:
    """The lattice with its zeros raised. It has at least a vector for each objective."""
    if n_obj == 1:
        return np.ones((1, 1))
    return np.maximum(lattice("A lattice", n_obj, max(most, n_obj)), 1e-6)


def crossed(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return simulated_binary_crossover(X, rng).clip(0, 1)


def mutated(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Polynomial mutation of one variable in each row, on average."""
    u, down, chosen = rng.random((3, *X.shape))
    power = DISTRIBUTION_INDEX + 1
    step = 1 - (u + (1 - u) * np.where(down < 0.5, 1 - X, X) ** power) ** (1 / power)
    return X + np.where(down < 0.5, -step, step) * (chosen < 1 / X.shape[1])


def differential_children(
    base: np.ndarray, a: np.ndarray, b: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    return mutated((base + (a - b) / 2).clip(0, 1), rng)


def fronts(F: np.ndarray) -> list[np.ndarray]:
    """The rows of each front of non-dominated sorting, best first. Equal points share a front."""
    ranks = moocore.pareto_rank(F)
    return [np.flatnonzero(ranks == rank) for rank in np.unique(ranks)]


def whole_fronts(ranked: Iterable[np.ndarray], size: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the fronts that leave room within `size`, and those of the next front."""
    kept = np.arange(0)
    for front in ranked:
        if len(kept) + len(front) >= size:
            return kept, front
        kept = np.concatenate([kept, front])
    return kept, np.arange(0)


def angles(A: np.ndarray, B: np.ndarray, undefined: float) -> np.ndarray:
    """Between each row of `A` and each of `B`. It is `undefined` where either is zero."""
    lengths = np.outer(np.linalg.norm(A, axis=1), np.linalg.norm(B, axis=1))
    cosines = A @ B.T / np.where(lengths > 0, lengths, 1)
    return np.where(lengths > 0, np.arccos(cosines.clip(-1, 1)), undefined)


def fill_by_angle(chosen: np.ndarray, candidates: np.ndarray, count: int) -> np.ndarray:
    """The rows of up to `count` candidates, each the farthest in angle from all before it.

    A zero candidate is taken last, and a zero among the chosen is ignored.
    """
    between = angles(candidates, candidates, np.inf)
    nearest = angles(candidates, chosen, np.inf).min(axis=1, initial=np.inf)
    nearest[~candidates.any(axis=1)] = -1
    rows = []
    for _ in range(min(count, len(candidates))):
        rows.append(row := nearest.argmax())
        nearest = np.minimum(nearest, between[row])
        nearest[row] = -np.inf
    return np.array(rows, dtype=int)


def clusters(points: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    count = min(most, len(np.unique(points, axis=0)))
    return KMeans(count, random_state=int(rng.integers(2**32))).fit_predict(points)


def least_of_each(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    order = np.lexsort((values, groups))
    return order[np.unique(groups[order], return_index=True)[1]]
