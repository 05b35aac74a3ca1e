"""What a built-in task tells the model of one run, beside its score. It uses no known front."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..indicators import best_points
from ..task import Score
from .results import History, evaluated

Box = tuple[Any, Any]
"""The corners between which a hypervolume is measured."""

_QUARTERS = (25, 50, 75, 100)
_MOST_OBJECTIVES = 3
"""With more, the hypervolume of all evaluated points takes too long."""
_MOST_POINTS = 1000

LEGEND = """Each problem's results come with these metrics. `front_points`: the distinct feasible \
non-dominated points of the result. `outside_box`: the share of those that add nothing. `extent`: \
how much of the box's side they span, in the objective where that is least. `unevenness`: the \
deviation over the mean of their distances to the nearest neighbour. `repeats`: the share of \
evaluations that repeated an earlier result. `seen_at_N`: the score of all points evaluated in the \
first N% of the budget, dropped ones included."""
CONSTRAINED_LEGEND = """ `feasible`: the share of evaluations that were feasible. \
`first_feasible`: the share of the budget spent before the first."""


def explained(
    points: np.ndarray,
    solution: Any,
    history: History,
    score: Callable[[np.ndarray], float],
    variables: Callable[[np.ndarray], np.ndarray],
    box: Box | None = None,
) -> Score:
    """The `score` of a result's best `points`. `variables` makes the problem's own of a query's."""
    F, G, valid = evaluated(history)
    feasible = valid & (G <= 0).all(axis=1)
    metrics = {"front_points": len(points), **_spread(points, box)}
    metrics["repeats"] = 1 - len(np.unique(F[valid].sum(axis=1))) / valid.sum()
    if G.shape[1]:
        metrics["feasible"] = feasible.mean()
        metrics["first_feasible"] = feasible.argmax() / len(F) if feasible.any() else 1
    if box and F.shape[1] <= _MOST_OBJECTIVES:
        seen = F[:0]
        for percent in _QUARTERS:
            new = slice(len(F) * (percent - 25) // 100, len(F) * percent // 100)
            seen = best_points(np.vstack([seen, F[new][feasible[new]]]))
            metrics[f"seen_at_{percent}"] = score(seen)
    ids = np.unique(solution)
    ids = ids[feasible[ids]]
    ids = ids[np.isin(F[ids].sum(axis=1), points.sum(axis=1))]
    X = variables(np.vstack([np.asarray(query, dtype=float) for query, _ in history])[ids])
    return Score(score(points), metrics, _feedback(points, G, valid), {"X": X, "F": F[ids]})


def _spread(points: np.ndarray, box: Box | None) -> dict[str, float]:
    if not box or not len(points):
        return {}
    scaled = (points - np.asarray(box[0])) / np.subtract(box[1], box[0])
    inside = scaled[(scaled < 1).all(axis=1)]
    found = {"outside_box": 1 - len(inside) / len(scaled)}
    if 2 < len(inside) <= _MOST_POINTS:
        distances = np.linalg.norm(inside[:, None] - inside, axis=2)
        nearest = np.partition(distances, 1, axis=1)[:, 1]
        found["extent"] = np.ptp(inside, axis=0).min()
        found["unevenness"] = nearest.std() / max(nearest.mean(), 1e-300)
    return found


def _feedback(points: np.ndarray, G: np.ndarray, valid: np.ndarray) -> str:
    remarks = [] if valid.all() else [f"The problem failed at {np.sum(~valid)} points."]
    violation = np.maximum(G[valid], 0).sum(axis=1)
    if violation.min() > 0:
        missed = np.flatnonzero(G[valid][violation.argmin()] > 0) + 1
        remarks.append(
            f"No feasible point was found. The least violation was {violation.min():.3g}, of"
            f" constraint {', '.join(map(str, missed[:10]))}."
        )
    elif not len(points):
        remarks.append("Feasible points were found, but the last population has none.")
    return " ".join(remarks)
