"""Fitness: when it is inherited, how it is measured, and how long measuring may take."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean

from .algorithm import Evaluation
from .settings import Settings
from .task_info import Measurement, TaskInfo

STARTER_TIME_LIMIT = 600.0
"""CPU seconds for an algorithm that a person supplied, where the task sets no limit."""
LEAST_TIME_LIMIT = 60.0


def inheritance_probability(similarity: float, used: int, budget: int) -> float:
    """The paper's equation 3. The chance falls as the budget is used."""
    return similarity / (1 + math.exp(-(1 - used / budget) / 2))


def time_limit(settings: Settings, task_info: TaskInfo, default: float) -> float:
    """CPU seconds for one pass over the training instances."""
    return settings.time_limit or task_info.time_limit or default


def default_time_limit(starter_seconds: Iterable[float]) -> float:
    """Ten times the slowest starting algorithm, in whole minutes."""
    return max(LEAST_TIME_LIMIT, 60.0 * math.ceil(10 * max(starter_seconds, default=0) / 60))


def combine(seeds: Sequence[int], measurements: Sequence[Measurement]) -> Evaluation:
    if failed := next((m for m in measurements if m.error is not None), None):
        return Evaluation(seeds=tuple(seeds), cause=failed.cause, error=failed.error)
    table = [measurement.scores for measurement in measurements]
    by_seed = tuple(fmean(row) for row in table)
    return Evaluation(
        seeds=tuple(seeds),
        fitness=fmean(by_seed),
        by_seed=by_seed,
        by_instance=tuple(fmean(column) for column in zip(*table, strict=True)),
        scores=tuple(table),
        cpu_seconds=max(measurement.cpu_seconds for measurement in measurements),
    )
