"""theta-DEA-CPBI (Ming, Gong, Wang and Gao, 2023), as PlatEMO runs it.

There, the violation in the "constrained PBI" is the same for all members of a vector's group and
changes no order. So it is left out, and constraints act through the fronts alone.
"""

from typing import Any

import numpy as np

from .common import Oracle, lattice, simulated_binary_crossover, start
from .evolution import fronts, mutated, uniform_points

THETA = 5
AXIS_THETA = 1e6
_NEARLY_ZERO = 1e-6


def solve(instance: dict[str, Any], rng: np.random.Generator, oracle: Oracle) -> np.ndarray:
    record, size = start(instance, oracle)
    vectors = np.eye(instance["n_obj"])  # if there is no lattice that fits
    if 2 <= instance["n_obj"] <= size:
        vectors = lattice("theta-dea-cpbi", instance["n_obj"], size)
        size = len(vectors)
    vectors = np.maximum(vectors, _NEARLY_ZERO)
    population = uniform_points(record, size, rng)
    while record.used < record.budget:
        parents = population.X[rng.integers(size, size=size)]
        pool = population + record.evaluate(
            mutated(simulated_binary_crossover(parents, rng), record, rng)
        )
        rows = leading_fronts(pool.F, pool.cv, size)
        level = levels(normalised(pool.F[rows]), vectors)
        population = pool[rows[np.lexsort((rng.random(len(rows)), level))[:size]]]
    return population.ids


def leading_fronts(F: np.ndarray, cv: np.ndarray, size: int) -> np.ndarray:
    """The rows of the fewest whole fronts that hold `size`. Each positive violation is a front."""
    feasible = np.flatnonzero(cv == 0)
    if len(feasible) < size:
        return np.flatnonzero(cv <= np.sort(cv)[size - 1])
    front = fronts(F[feasible])
    return feasible[front <= np.sort(front)[size - 1]]


def normalised(F: np.ndarray) -> np.ndarray:
    """The ideal point goes to 0, and the plane through the extreme points cuts each axis at 1.

    If there is no such plane, the largest value of each objective goes to 1.
    """
    F = F - F.min(axis=0)
    F = F / np.where(F.any(axis=0), F.max(axis=0), 1)
    axes = np.maximum(np.eye(F.shape[1]), _NEARLY_ZERO)
    extremes = F[(F / axes[:, None]).max(axis=2).argmin(axis=1)]
    if np.linalg.matrix_rank(extremes) < len(axes):
        return F
    plane = np.linalg.solve(extremes, np.ones(len(axes)))
    return F * plane if (plane >= 0).all() else F


def levels(F: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Each point's place, from 0, by penalised distance among those nearest to the same vector."""
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    projections = F @ units.T
    owner, along = projections.argmax(axis=1), projections.max(axis=1)  # the longest is the nearest
    across = np.linalg.norm(F - along[:, None] * units[owner], axis=1)
    theta = np.where((vectors > 1e-4).sum(axis=1) == 1, AXIS_THETA, THETA)
    order = np.lexsort((along + theta[owner] * across, owner))
    level = np.empty(len(F), dtype=int)
    level[order] = np.arange(len(F)) - np.searchsorted(owner[order], owner[order])
    return level
