"""The operators and selections that the constrained competitors have in common."""

import math

import moocore
import numpy as np
from scipy.spatial.distance import cdist

from ..constrained.loop import Points, Record
from .common import DISTRIBUTION_INDEX, thinned


def uniform_points(record: Record, count: int, rng: np.random.Generator) -> Points:
    return record.evaluate(rng.uniform(record.lower, record.upper, (count, len(record.lower))))


def tournaments(losses: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The winners' rows of binary tournaments. The first drawn wins a tie."""
    first, second = rng.integers(len(losses), size=(2, count))
    return np.where(losses[second] < losses[first], second, first)


def mutated(X: np.ndarray, record: Record, rng: np.random.Generator) -> np.ndarray:
    """Clipped to the box, with polynomial mutation of one variable in each row, on average."""
    X = X.clip(record.lower, record.upper)
    rows, columns = np.nonzero(rng.random(X.shape) < 1 / X.shape[1])
    x, low, high = X[rows, columns], record.lower[columns], record.upper[columns]
    u, down = rng.random(len(x)), rng.random(len(x)) < 0.5
    room, power = np.where(down, x - low, high - x) / (high - low), DISTRIBUTION_INDEX + 1
    step = 1 - (u + (1 - u) * (1 - room) ** power) ** (1 / power)
    X[rows, columns] = x + np.where(down, -step, step) * (high - low)
    return X


def fronts(F: np.ndarray) -> np.ndarray:
    """Each point's front in non-dominated sorting; lower is better. Equal points share one."""
    if F.shape[1] == 1 or not len(F):
        return np.unique(F[:, 0], return_inverse=True)[1]
    return moocore.pareto_rank(F)


def fitness(F: np.ndarray, cv: np.ndarray | None = None) -> np.ndarray:
    """CCMO's, which is SPEA2's: below 1 exactly where nothing beats a point.

    With `cv`, the smaller violation wins, and dominance decides between equal ones.
    """
    no_worse = np.ones((len(F), len(F)), dtype=bool)
    for column in F.T:
        no_worse &= column[:, None] <= column
    beats = no_worse & ~no_worse.T
    if cv is not None:
        beats = (cv[:, None] < cv) | ((cv[:, None] == cv) & beats)
    kth = min(math.isqrt(len(F)), len(F) - 1)  # the nearest, at place 0, is the point itself
    distance = np.sort(cdist(F, F))[:, kth] if len(F) else np.zeros(0)
    return beats.sum(axis=1, dtype=float) @ beats + 1 / (distance + 2)


def fittest(F: np.ndarray, losses: np.ndarray, size: int) -> np.ndarray:
    """CCMO's survivors by their `fitness`, best first. Too many unbeaten are thinned in `F`."""
    rows = np.flatnonzero(losses < 1)
    rows = rows[thinned(cdist(F[rows], F[rows]), size)] if len(rows) > size else np.arange(len(F))
    return rows[losses[rows].argsort(kind="stable")[:size]]
