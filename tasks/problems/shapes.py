"""The building blocks of reference fronts, each of about 10,000 points."""

from collections.abc import Callable

import moocore
import numpy as np

Constraint = Callable[[np.ndarray], np.ndarray]
"""From objective vectors to one value each, which is at most 0 for the feasible ones."""


def steps() -> np.ndarray:
    return np.arange(10_000) / 9_999


def curve(height: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    return np.column_stack([steps(), height(steps())])


def line() -> np.ndarray:
    return curve(lambda s: 1 - s)


def simplex() -> np.ndarray:
    divisions = 139  # the finest lattice with at most 10,000 points
    low, high = np.triu_indices(divisions + 1)
    return np.maximum(np.column_stack([low, high - low, divisions - high]) / divisions, 1e-6)


def unit_length(points: np.ndarray) -> np.ndarray:
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def sphere() -> np.ndarray:
    return unit_length(simplex())


def split_grid(gap_start: float, gap_end: float, end: float) -> np.ndarray:
    """An even grid on a square from which each axis has one interval cut out."""
    axis = np.linspace(0, gap_start + end - gap_end, 100)
    axis = np.where(axis <= gap_start, axis, axis + gap_end - gap_start)
    return np.column_stack([np.repeat(axis, 100), np.tile(axis, 100)])


def feasible(points: np.ndarray, constraint: Constraint) -> np.ndarray:
    return points[constraint(points) <= 0]


def pushed(points: np.ndarray, constraint: Constraint, limit: float = np.inf) -> np.ndarray:
    """The points, moved away from the origin until feasible. Those that pass `limit` are lost."""
    points = points.copy()
    moving = np.arange(len(points))
    while len(moving := moving[constraint(points[moving]) > 0]):
        points[moving] *= 1.001
        moving = moving[points[moving].max(axis=1) <= limit]
    return points[points.max(axis=1) <= limit]


def non_dominated(points: np.ndarray) -> np.ndarray:
    return points[moocore.is_nondominated(points)]
