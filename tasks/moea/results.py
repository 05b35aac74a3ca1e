"""Reading what a built-in task's loop sends. A candidate can patch the loop, so none is trusted."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from pymoo.core.problem import Problem

from ..indicators import best_points
from ..problems import is_benchmark
from ..task import InvalidSolution

History = Sequence[tuple[Any, Any]]
"""The oracle's (query, answer) pairs. An answer is (F, G)."""

LARGEST = 1e100
"""A point with a value beyond this, or with NaN, is one where the problem failed."""
SKETCH_POINTS = 300
SCORE_NAMES = {
    "hv": "minus the hypervolume, as a share of a fixed box",
    "igd+": "IGD+, in the objectives' own units",
}


def read_query(query: object, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """The points to evaluate, clipped to the bounds."""
    X = _array(query, "fiub")
    if X is None or X.ndim != 2 or not len(X) or X.shape[1] != len(lower):
        raise InvalidSolution(f"Points to evaluate must be numbers of shape (k, {len(lower)}).")
    if not np.isfinite(X).all():
        raise InvalidSolution("Points to evaluate must be finite.")
    return X.clip(lower, upper).astype(float, copy=False)


def read_result(solution: object, history: History, limit: int) -> np.ndarray:
    """The objectives of the feasible non-dominated points among those that the solution numbers."""
    ids = _array(solution, "iu")
    if ids is None or ids.ndim != 1 or not 1 <= len(ids) <= limit:
        raise InvalidSolution(f"The result must be the numbers of 1 to {limit} evaluated points.")
    if ids.min() < 0 or ids.max() >= sum(len(answer[0]) for _, answer in history):
        raise InvalidSolution("The result names a point that was never evaluated.")
    F, G, valid = evaluated(history)
    if not valid.any():
        raise InvalidSolution("The problem gave NaN or infinity at every point that was evaluated.")
    ids = ids[valid[ids]]
    return best_points(F[ids], G[ids])


def evaluated(history: History) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """F and G of every evaluated point, oldest first, and a mask of those that did not fail."""
    F, G = (np.vstack([answer[part] for _, answer in history]) for part in (0, 1))
    return F, G, np.abs(np.hstack([F, G])).max(axis=1) < LARGEST


@functools.cache
def true_front(benchmark: type[Problem]) -> Any:
    """Kept by class, because each run has its own copy of the problem."""
    return benchmark().pareto_front()


def drawing(
    points: np.ndarray, problem: Problem, penalties: Sequence[float] | None = None
) -> dict[str, Any]:
    """A result beside the true front, if that is known, small enough to store."""
    front = true_front(type(problem)) if is_benchmark(problem) else None
    points = points[(points < penalties).all(axis=1)] if penalties else points
    return {"F": _thinned(points), "front": None if front is None else _thinned(front)}


def _array(value: object, kinds: str) -> np.ndarray | None:
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):
        return None
    return array if array.dtype.kind in kinds else None


def _thinned(points: np.ndarray) -> list[list[float]]:
    """Each point kept is the farthest from those before it, so isolated ones stay."""
    if len(points) > SKETCH_POINTS:
        columns = np.ascontiguousarray((points / np.maximum(np.ptp(points, axis=0), 1e-12)).T)
        kept, gaps = [int(points[:, 0].argmin())], np.full(len(points), np.inf)
        while len(kept) < SKETCH_POINTS:
            gaps = np.minimum(gaps, ((columns - columns[:, kept[-1], None]) ** 2).sum(axis=0))
            kept.append(int(gaps.argmax()))
        points = points[kept]
    return sorted([float(f"{value:.6g}") for value in point] for point in points)
