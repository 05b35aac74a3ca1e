"""Hypervolume and IGD+, on the scales of the paper's tables. All objectives are minimised."""

import math

import moocore
import numpy as np
from numpy.typing import ArrayLike

MAX_OBJECTIVES = 31
"""The most for which moocore computes a hypervolume."""
MAX_EXACT_OBJECTIVES = 6
"""Above this the exact volume takes longer than the run that it scores."""


def best_points(F: ArrayLike, G: ArrayLike | None = None) -> np.ndarray:
    """The rows of `F` that satisfy `G <= 0` and that no other such row dominates, once each."""
    points = np.asarray(F, dtype=float)
    if G is not None:
        points = points[(np.asarray(G, dtype=float) <= 0).all(axis=1)]
    return points[moocore.is_nondominated(points)] if len(points) else points


def box_share(points: np.ndarray, ideal: ArrayLike, reference: ArrayLike) -> float:
    """The volume that the points dominate up to `reference`, over that of the box from `ideal`."""
    scaled = (points - np.asarray(ideal)) / np.subtract(reference, ideal)
    scaled = scaled[(scaled < 1).all(axis=1)]
    if not len(scaled):
        return 0.0
    exact = scaled.shape[1] <= MAX_EXACT_OBJECTIVES
    return float((moocore.hypervolume if exact else moocore.hv_approx)(scaled, ref=1.0))


def hypervolume(F: ArrayLike, front_max: ArrayLike, G: ArrayLike | None = None) -> float:
    """From 0 to 1, in a box 1.1 times the true front's. NaN if no point is feasible."""
    points = best_points(F, G)
    if not len(points):
        return math.nan
    origin = np.minimum(points.min(axis=0), 0)
    return box_share(points, origin, origin + 1.1 * (np.asarray(front_max) - origin))


def igd_plus(F: ArrayLike, front: ArrayLike, G: ArrayLike | None = None) -> float:
    """In the objectives' own units. NaN if no point is feasible."""
    points = best_points(F, G)
    # moocore gives an empty set the perfect score.
    return float(moocore.igd_plus(points, ref=front)) if len(points) else math.nan
