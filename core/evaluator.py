"""Fitness: when it is inherited, how it is measured, and how long measuring may take."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean

from .algorithm import Candidate, Diagnostics, Evaluation
from .settings import Settings
from .task_info import Measurement, TaskInfo

STARTER_TIME_LIMIT = 600.0
"""CPU seconds for an algorithm that a person supplied, where the task sets no limit."""
LEAST_TIME_LIMIT = 60.0
LEAST_RELATIVE_LIMIT = 0.1
"""A shorter time is mostly the clock's noise."""


def inheritance_probability(similarity: float, used: int, budget: int) -> float:
    """The paper's equation 3. The chance falls as the budget is used."""
    return similarity / (1 + math.exp(-(1 - used / budget) / 2))


def time_limit(settings: Settings, task_info: TaskInfo, default: float) -> float:
    """CPU seconds for one pass over the training instances."""
    each = settings.instance_time_limit
    whole = each * len(task_info.train) if each else default
    return settings.time_limit or task_info.time_limit or whole


def design_time_limit(settings: Settings, limit: float, starter: Candidate | None) -> float:
    """The `limit` of all algorithms, or a lower one for new designs, relative to the best start."""
    if not (settings.relative_time_limit and starter):
        return limit
    relative = settings.relative_time_limit * starter.result.cpu_seconds
    return min(limit, max(LEAST_RELATIVE_LIMIT, float(f"{relative:.2g}")))


def default_time_limit(starter_seconds: Iterable[float]) -> float:
    """Ten times the slowest starting algorithm, in whole minutes."""
    return max(LEAST_TIME_LIMIT, 60.0 * math.ceil(10 * max(starter_seconds, default=0) / 60))


def combine(seeds: Sequence[int], measurements: Sequence[Measurement]) -> Evaluation:
    if failed := next((m for m in measurements if m.error is not None), None):
        return Evaluation(seeds=tuple(seeds), cause=failed.cause, error=failed.error)
    table = [measurement.scores for measurement in measurements]
    by_seed = tuple(fmean(row) for row in table)
    slowest = max(measurements, key=lambda measurement: measurement.cpu_seconds)
    explained = (m.diagnostics for m in measurements if m.diagnostics)
    return Evaluation(
        seeds=tuple(seeds),
        fitness=fmean(by_seed),
        by_seed=by_seed,
        by_instance=tuple(fmean(column) for column in zip(*table, strict=True)),
        scores=tuple(table),
        cpu_seconds=slowest.cpu_seconds,
        component_seconds=slowest.component_seconds,
        diagnostics=tuple(
            runs[0].model_copy(update={"metrics": mean_metrics(runs)})
            for runs in zip(*explained, strict=True)
        ),
    )


def mean_metrics(runs: Iterable[Diagnostics]) -> dict[str, float | str]:
    """Each metric's mean over the runs in which it is a number, or else its first text."""
    found: dict[str, list[float | str]] = {}
    for run in runs:
        for name, value in run.metrics.items():
            found.setdefault(name, []).append(value)

    def mean(values: list[float | str]) -> float | str:
        numbers = [value for value in values if isinstance(value, float)]
        return sum(number / len(numbers) for number in numbers) if numbers else values[0]

    return {
        name: mean(values) if len(set(values)) > 1 else values[0] for name, values in found.items()
    }
