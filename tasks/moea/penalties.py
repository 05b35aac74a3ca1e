"""Telling a huge number that stands for failure from an objective that really grows so large."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .results import History, evaluated

Answer = Callable[[Any], Any]

SMALLEST = 999
CONSTANT_FACTOR = 10
"""A penalty of one value is more than this many times the size of every other."""
VARYING_FACTOR = 1000
"""The same for one that varies, such as 1e9 plus the violation."""
BISECTIONS = 40


def find_penalty(history: History, answer: Answer) -> tuple[int, float] | None:
    """An objective that jumps to a penalty, and a value that lies between that and the rest."""
    F, _, valid = evaluated(history)
    X, F = np.vstack([query for query, _ in history])[valid], F[valid]
    for objective, values in enumerate(F.T):
        for below, above in _gaps(values):
            if _jumps(answer, objective, X[below], X[above], values[above]):
                return objective, values[above] / 2
    return None


def _gaps(values: np.ndarray) -> Iterator[tuple[int, int]]:
    """The rows on either side of each gap that could part penalties from true values."""
    distinct, rows = np.unique(values, return_index=True)
    if len(distinct) < 2:
        return
    sizes, higher = np.maximum.accumulate(np.abs(distinct))[:-1], distinct[1:]
    factors = np.where(higher == higher[-1], CONSTANT_FACTOR, VARYING_FACTOR)
    for at in np.flatnonzero((higher >= SMALLEST) & (higher > factors * sizes) & (sizes > 0)):
        yield rows[at], rows[at + 1]


def _jumps(answer: Answer, objective: int, low: np.ndarray, high: np.ndarray, top: float) -> bool:
    """However steep it is, a continuous objective takes values in the gap between two points."""
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        value = answer(middle[None])[0][0, objective]
        if 0.2 * top < value < 0.8 * top:
            return False
        low, high = (middle, high) if value <= 0.2 * top else (low, middle)
    return True
