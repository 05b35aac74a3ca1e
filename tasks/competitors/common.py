"""What the competitors share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pymoo.util.reference_direction import das_dennis, get_partition_closest_to_points

from ...core.errors import UsageError
from ..constrained.loop import Record

Oracle = Callable[[np.ndarray], Any]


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
