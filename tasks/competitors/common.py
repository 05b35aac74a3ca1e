"""What the competitors share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pymoo.util.reference_direction import das_dennis, get_partition_closest_to_points

from ...core.errors import UsageError
from ..constrained.loop import Record

Oracle = Callable[[np.ndarray], Any]
DISTRIBUTION_INDEX = 20
"""Of crossover and mutation."""


def start(instance: dict[str, Any], oracle: Oracle) -> tuple[Record, int]:
    """An empty record that keeps to the budget, and the size of the first batch."""
    if "n_init" not in instance:
        return Record(instance, oracle), instance["size"]
    box = {"lower": [0.0] * instance["n_var"], "upper": [1.0] * instance["n_var"], "n_constr": 0}
    return Record(instance | box, oracle), instance["n_init"]


def lattice(name: str, n_obj: int, most: int) -> np.ndarray:
    """The finest even spread on the simplex that has at most so many points."""
    if not 2 <= n_obj <= most:
        raise UsageError(f"{name} needs 2 to {most} objectives here, and a problem has {n_obj}.")
    return das_dennis(get_partition_closest_to_points(most, n_obj), n_obj)


def simulated_binary_crossover(parents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The children of the first half of the parents with the second half.

    Every pair's first child, and then every pair's second. An odd last parent is not used.
    """
    half = len(parents) // 2
    first, second = parents[:half], parents[half : 2 * half]
    u, sign, skip = rng.random((3, *first.shape))
    spread = np.where(u <= 0.5, 2 * u, 1 / (2 - 2 * u)) ** (1 / (DISTRIBUTION_INDEX + 1))
    spread = np.where(skip < 0.5, 1, np.where(sign < 0.5, -spread, spread))
    middle, reach = (first + second) / 2, spread * (first - second) / 2
    return np.vstack([middle + reach, middle - reach])


def thinned(apart: np.ndarray, size: int) -> np.ndarray:
    """The mask of the `size` points that stay, given how far each is from each.

    The point closest to another goes, one at a time. Ties go by the next nearest, and so on.
    """
    kept = np.ones(len(apart), dtype=bool)
    apart = np.minimum(apart, apart.T)  # rounding must not decide between the two of a pair
    np.fill_diagonal(apart, np.inf)
    for _ in range(len(apart) - size):
        nearest = apart.min(axis=1)
        closest = np.flatnonzero(nearest == nearest.min())
        # As big-endian bytes, rows of numbers that are not negative compare in dictionary order.
        neighbours = np.sort(apart[closest]).astype(">f8").view(f"S{8 * len(apart)}")
        worst = closest[neighbours.argmin()]
        apart[worst] = apart[:, worst] = np.inf
        kept[worst] = False
    return kept
