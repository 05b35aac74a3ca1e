"""From an experiment's runs to its means, spreads and convergence curves."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean, median, stdev

from ...core.algorithm import Candidate
from ...core.archive import best_measured
from .data import Curve, MethodResult, RunResult, Spread


def spread(values: Iterable[float | None]) -> Spread | None:
    known = [value for value in values if value is not None]
    if not known:
        return None
    return Spread(mean=fmean(known), sd=stdev(known) if known[1:] else None, count=len(known))


def best_so_far(costs: Iterable[tuple[Candidate, int]]) -> Curve:
    """From each candidate in order, with what it cost. An inherited fitness never counts."""
    spent, best, points = 0, None, {}
    for candidate, cost in costs:
        spent += cost
        if best := best_measured([best, candidate] if best else [candidate]):
            points[spent] = best.fitness
    return _steps(list(points.items())) if spent else ()


def average_curve(
    curves: Sequence[Curve], average: Callable[[list[float]], float] = median
) -> Curve:
    """From where every run has a fitness. A run that has ended keeps its last."""
    if not curves or not all(curves):
        return ()

    def at(curve: Curve, x: int) -> float:
        return curve[bisect_right(curve, x, key=lambda point: point[0]) - 1][1]

    first = max(curve[0][0] for curve in curves)
    xs = sorted({x for curve in curves for x, _ in curve if x >= first})
    return _steps([(x, average([at(curve, x) for curve in curves])) for x in xs])


def _steps(points: Sequence[tuple[int, float]]) -> Curve:
    """The first point, the last, and those at which the fitness changes."""
    ends = (0, len(points) - 1)
    return tuple(p for i, p in enumerate(points) if i in ends or p[1] != points[i - 1][1])


def method_result(method: str, runs: Sequence[RunResult]) -> MethodResult:
    done = [run for run in runs if run.finished]
    return MethodResult(
        method=method,
        runs=tuple(runs),
        search=spread(run.search_fitness for run in done),
        audited=spread(run.audit_fitness for run in done),
        holdout=spread(run.holdout_fitness for run in done),
        calls=spread(run.usage.calls for run in done),
        tokens=spread(run.usage.input_tokens + run.usage.output_tokens for run in done),
        cpu_seconds=spread(run.cpu_seconds for run in done),
        by_evaluations=average_curve([run.by_evaluations for run in done]),
        by_tokens=average_curve([run.by_tokens for run in done]),
    )
