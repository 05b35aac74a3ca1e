"""DVCEA (Ban, Liang, Qiao, Yu and others, 2025), as PlatEMO runs it.

The variables that move the violation are "related". They have one operator, and the rest another.
Both rely on the population being in order, best first.
"""

import math
from typing import Any

import numpy as np
from sklearn.cluster import KMeans

from ..constrained.loop import Points, Record
from .common import Oracle, start
from .evolution import fitness, fittest, mutated, uniform_points

CENTRES = 5
PROBES = 4
"""For each variable and centre."""
LEAST_DEVIATION = 1e-5
SCALES = (0.6, 0.8, 1.0)
CROSSOVER_RATES = (0.1, 0.2, 1.0)


def solve(instance: dict[str, Any], rng: np.random.Generator, oracle: Oracle) -> np.ndarray:
    record, size = start(instance, oracle)
    population = uniform_points(record, size, rng)
    related = related_variables(population.X, record, rng)
    largest = float(population.cv.max()) or 1.0
    population = population[fitness(population.F).argsort(kind="stable")]
    while record.used < record.budget:
        allowed = tolerance(largest, record.used / record.budget)
        children = record.evaluate(_vary_related(population.X, related, record, rng))
        population = survivors(population + children, allowed, size)
        if record.used < record.budget:
            losses = fitness(population.F, np.where(population.cv <= allowed, 0, population.cv))
            children = record.evaluate(_vary_others(population.X, losses, related, record, rng))
            population = survivors(population + children, allowed, size)
    return population.ids


def related_variables(X: np.ndarray, record: Record, rng: np.random.Generator) -> np.ndarray:
    """Sweeps each variable through its range at the centres of `X`, which costs evaluations."""
    n_var, count = X.shape[1], min(CENTRES, len(np.unique(X, axis=0)))
    means = KMeans(count, max_iter=100, random_state=int(rng.integers(2**32)))
    centres = means.fit(X).cluster_centers_
    sweeps = np.linspace(record.lower, record.upper, PROBES).T
    related = np.zeros(n_var, dtype=bool)
    for variable, sweep in enumerate(sweeps):
        probes = centres.repeat(PROBES, axis=0)
        probes[:, variable] = np.tile(sweep, count)
        cv = record.evaluate(probes).cv
        if record.used == record.budget:
            break
        related[variable] = cv.reshape(count, PROBES).std(axis=1, ddof=1).mean() > LEAST_DEVIATION
    return related


def tolerance(first: float, progress: float) -> float:
    """The violation that counts as none. From `first`, it reaches exp(-6) at half the budget."""
    exponent = math.log(first) + (math.log(first) + 6) * math.log2(1 - progress)
    return math.exp(min(exponent, 700))  # from below exp(-6) it grows, and could overflow


def survivors(pool: Points, allowed: float, size: int) -> Points:
    """Tolerated points come first, and among them the violation is one more objective."""
    within, beyond = pool[pool.cv <= allowed], pool[pool.cv > allowed]
    kept = within[fittest(within.F, fitness(np.column_stack([within.F, within.cv])), size)]
    if len(kept) == size:
        return kept
    return kept + beyond[fittest(beyond.F, fitness(beyond.F, beyond.cv), size - len(kept))]


def _vary_related(
    X: np.ndarray, related: np.ndarray, record: Record, rng: np.random.Generator
) -> np.ndarray:
    """Differential evolution towards the best tenth. Child i has member i's other variables."""
    size = len(X)
    base, best = rng.permutation(size), rng.integers(max(2, (size + 5) // 10), size=size)
    a, b = (base + 1 + _two_below(np.full(size, size - 1), rng)) % size
    scale, marked = _scales_and_marks(X, rng)
    moved = X[base] + marked * scale * (X[best] - X[base] + X[a] - X[b])
    return np.where(related, mutated(moved, record, rng), X)


def _vary_others(
    X: np.ndarray, losses: np.ndarray, related: np.ndarray, record: Record, rng: np.random.Generator
) -> np.ndarray:
    """In each pair, the winner steps away from the loser, and the two are mixed."""
    winners, losers = X[_duels(losses, rng)]
    scale, marked = _scales_and_marks(winners, rng)
    marked[np.arange(len(winners)), rng.integers(X.shape[1], size=len(winners))] = True
    stepped = winners + (marked & ~related) * scale * (winners - losers)
    mixed = np.where(rng.random(winners.shape) < 0.5, winners, losers)
    return mutated(np.vstack([stepped, mixed]), record, rng)


def _duels(losses: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The winners' rows and the losers'.

    As in PlatEMO, the last who waits is drawn only for the last pair, and `losses` is read by
    place among those who wait, so that after the first pair the values are other members'.
    """
    waiting, pairs = list(range(len(losses))), []
    for j, k in _two_below(np.arange(len(losses), 1, -2) - 1, rng).T.tolist():
        if len(waiting) == 2:
            j, k = 0, 1
        pairs.append(
            (waiting[j], waiting[k]) if losses[j] < losses[k] else (waiting[k], waiting[j])
        )
        del waiting[max(j, k)], waiting[min(j, k)]
    return np.array(pairs).T


def _two_below(limits: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Two whole numbers below each limit, which differ unless the limit is 1."""
    first = rng.integers(limits)
    return np.array([first, (first + rng.integers(1, np.maximum(limits, 2))) % limits])


def _scales_and_marks(X: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """For each row a random F, and the variables that a random CR marks."""
    scale, rate = (rng.choice(values, (len(X), 1)) for values in (SCALES, CROSSOVER_RATES))
    return scale, rng.random(X.shape) < rate
