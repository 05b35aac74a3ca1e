"""ShiP, the shift-based penalty (Ma and Wang, 2023). This is partly a reconstruction.

Neither the article nor its code was at hand. The penalty follows second-hand accounts. The NSGA-II
around it, with its tournaments on violation and its crowding on penalised objectives, is inferred.
"""

from typing import Any

import numpy as np

from .common import Oracle, simulated_binary_crossover, start
from .evolution import fronts, mutated, tournaments, uniform_points

SHIFT = 2
"""Times the feasible share, how far an infeasible point moves towards the feasible ones."""


def solve(instance: dict[str, Any], rng: np.random.Generator, oracle: Oracle) -> np.ndarray:
    record, size = start(instance, oracle)
    population = uniform_points(record, size, rng)
    while record.used < record.budget:
        parents = population.X[tournaments(population.cv, size, rng)]
        pool = population + record.evaluate(
            mutated(simulated_binary_crossover(parents, rng), record, rng)
        )
        population = pool[_survivors(penalised(pool.F, pool.cv), size)]
    return population.ids


def penalised(F: np.ndarray, cv: np.ndarray) -> np.ndarray:
    """Infeasible points shift towards the next worse feasible value, and add their violation."""
    feasible = cv == 0
    if not feasible.any():
        return F
    steps = np.vstack([np.sort(F[feasible], axis=0), F.max(axis=0)])
    targets = np.column_stack(
        [own[np.searchsorted(own[:-1], f, "right")] for own, f in zip(steps.T, F.T, strict=True)]
    )
    shifted = F + SHIFT * feasible.mean() * (targets - F) + cv[:, None]
    return np.where(feasible[:, None], F, shifted)


def crowding(F: np.ndarray) -> np.ndarray:
    """NSGA-II's distance within one front. An objective with no range makes it infinite."""
    distance = np.zeros(len(F))
    for column in F.T:
        order = column.argsort(kind="stable")
        values = column[order]
        span = values[-1] - values[0]
        distance[order[1:-1]] += (values[2:] - values[:-2]) / span if span else np.inf
        distance[order[[0, -1]]] = np.inf
    return distance


def _survivors(F: np.ndarray, size: int) -> np.ndarray:
    front, distance = fronts(F), np.zeros(len(F))
    last = front == np.sort(front)[size - 1]
    distance[last] = crowding(F[last])
    return np.sort(np.lexsort((-distance, front))[:size])
