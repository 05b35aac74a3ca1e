"""The box in which the hypervolume of a user's own problem is measured."""

import runpy
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from pymoo.core.problem import Problem

from ...core.errors import UsageError
from ...sandbox.seeding import candidate_rng
from ..indicators import best_points
from .penalties import Answer, find_penalty
from .problem_sets import given_point
from .results import LARGEST, History, evaluated

Run = Callable[[Answer], tuple[Any, History]]


def run_trusted(
    solve: Callable[..., Any],
    pieces: Mapping[str, Path],
    revealed: dict[str, Any],
    answer: Answer,
    seed: int,
) -> tuple[Any, History]:
    """The solution and history of one of our own algorithms, run unconfined in this process."""
    history = []

    def oracle(query: Any) -> Any:
        history.append((query, answer(query)))
        return history[-1][1]

    functions = {name: runpy.run_path(str(path))[name] for name, path in pieces.items()}
    solution = solve(SimpleNamespace(**functions), revealed, candidate_rng(seed), oracle)
    return solution, history


def fix_box(problem: Problem, runs: Sequence[Run], answer: Answer, margin: float) -> dict[str, Any]:
    """The box's corners: the user's where given, otherwise from what the runs found.

    The runs are made only if they are needed. The box is `margin` times the extent of their finds.
    """
    ideal, reference = given_point(problem, "ideal_point"), given_point(problem, "reference_point")
    basis, extra = "given", {}
    if ideal is None or reference is None:
        histories, limits = _without_penalties(runs, answer, problem.n_obj)
        extra = {"penalties": limits.tolist()} if (limits < LARGEST).any() else {}
        points, basis = _finds(problem, histories)
        low, high = points.min(axis=0), points.max(axis=0)
        size = np.maximum(np.abs(low), np.abs(high))
        extent = np.where(high - low > 1e-9 * size, high - low, np.where(size > 0, size, 1))
        if reference is None:
            ideal = low if ideal is None else ideal
            reference = np.maximum(low, ideal) + margin * extent
        else:
            ideal = np.where(low < reference, low, reference - margin * extent)
    box = {"ideal": ideal.tolist(), "reference": reference.tolist(), "basis": basis}
    return {"box": box, **extra}


def _without_penalties(
    runs: Sequence[Run], answer: Answer, n_obj: int
) -> tuple[list[History], np.ndarray]:
    """The runs as they go with NaN for each penalty, and where each objective's penalties begin."""
    limits, histories = np.full(n_obj, LARGEST), []

    def answer_with_nan(query: Any) -> Any:
        F, G = answer(query)
        return np.where(limits <= F, np.nan, F), G

    while len(histories) < len(runs):
        histories.append(runs[len(histories)](answer_with_nan)[1])
        if found := find_penalty([pair for each in histories for pair in each], answer_with_nan):
            objective, limit = found
            limits[objective], histories = limit, []
    return histories, limits


def _finds(problem: Problem, runs: Iterable[History]) -> tuple[np.ndarray, str]:
    fronts, seen = [], []
    for history in runs:
        F, G, valid = evaluated(history)
        seen.append(F[valid])
        feasible = F[valid & (G <= 0).all(axis=1)]
        if len(feasible):
            fronts.append(best_points(feasible))
            if len(fronts[-1]) == 1:  # no trade-off, so the run's progress must give the extent
                fronts.append(best_points(feasible[: len(feasible) // 4 + 1]))
    if fronts:
        return np.vstack(fronts), "feasible points"
    if any(map(len, seen)):
        # A wide box, so that the first algorithm to find a feasible point is rewarded.
        return np.vstack(seen), "infeasible points"
    raise UsageError(
        f"{type(problem).__name__} gave NaN or infinity at every point tried. Check that "
        '`_evaluate` sets out["F"], and out["G"] and out["H"] for the constraints it declares.'
    )
