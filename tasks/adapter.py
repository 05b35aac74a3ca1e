"""Reading a pymoo problem. It needs NumPy alone, so that an exported algorithm can carry it."""

from typing import Any

import numpy as np

EQUALITY_TOLERANCE = 1e-4
"""pymoo's own. A problem's `equality_tolerance` attribute overrides it."""


def bounds(problem: Any) -> tuple[np.ndarray, np.ndarray]:
    shape = (problem.n_var,)
    return np.full(shape, problem.xl, dtype=float), np.full(shape, problem.xu, dtype=float)


def from_unit_box(problem: Any, X: np.ndarray) -> np.ndarray:
    lower, upper = bounds(problem)
    return np.clip(lower + X * (upper - lower), lower, upper)


def evaluate(problem: Any, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Objectives, and constraints that are met where at most 0: inequalities, then equalities."""
    with np.errstate(all="ignore"):
        F, G, H = problem.evaluate(X.copy(), return_values_of=["F", "G", "H"])
    tolerance = getattr(problem, "equality_tolerance", EQUALITY_TOLERANCE)
    return F, np.hstack([G, np.abs(H) - tolerance])
