"""From each run's outcome to a comparison's means, rank-sum marks and totals."""

import math
import statistics
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from .data import Cell, Comparison, Conditions, Entrant, Figure, Mark, Outcome

LEVEL = 0.05
LEAST_RUNS = 4
"""With fewer, not even a clean sweep is significant."""
_MOST_EXACT_RUNS = 8


def rank_sum(losses: Sequence[float], reference: Sequence[float]) -> tuple[float, Mark]:
    """The two-sided p-value of Wilcoxon's rank-sum test, and `+` if `losses` are the lower."""
    from scipy import stats  # slow to import, and reading a comparison does without it

    if len({*losses, *reference}) == 1:
        return 1.0, "="
    # SciPy's own exact method ignores ties, and unscored runs are all tied.
    exact = max(len(losses), len(reference)) <= _MOST_EXACT_RUNS
    method: Any = stats.PermutationMethod(n_resamples=20_000) if exact else "asymptotic"
    result: Any = stats.mannwhitneyu(losses, reference, method=method)
    lower = result.statistic < len(losses) * len(reference) / 2
    return float(result.pvalue), "=" if result.pvalue >= LEVEL else "+" if lower else "-"


def summarise(
    protocol: Conditions,
    problems: Sequence[str],
    algorithms: Sequence[Entrant],
    outcomes: Mapping[tuple[str, str], Sequence[Outcome]],
    published: Sequence[Figure] = (),
) -> Comparison:
    """`outcomes` are by algorithm and problem."""
    cells = []
    for problem in problems:
        runs = [outcomes[algorithm.name, problem] for algorithm in algorithms]
        losses = [_losses(own, protocol.maximize) for own in runs]
        standings = [_standing(own) for own in losses]
        for index, algorithm in enumerate(algorithms):
            tested = index > 0 and protocol.runs >= LEAST_RUNS
            test = rank_sum(losses[index], losses[0]) if tested else (None, None)
            best = standings[index] == min(standings) and math.isfinite(standings[index][1])
            cells.append(_cell(algorithm, problem, runs[index], *test, best))
    marks = {a.name: [c.mark for c in cells if c.algorithm == a.name] for a in algorithms}
    return Comparison(
        protocol=protocol,
        problems=tuple(problems),
        algorithms=tuple(algorithms),
        cells=tuple(cells),
        totals={
            name: {mark: own.count(mark) for mark in get_args(Mark)}
            for name, own in marks.items()
            if any(own)
        },
        published=tuple(published),
    )


def _losses(outcomes: Sequence[Outcome], maximize: bool) -> list[float]:
    """Unscored runs tie for last place. Leaving them out would reward giving up on a bad run."""
    sign = -1 if maximize else 1
    return [math.inf if run.value is None else sign * run.value for run in outcomes]


def _standing(losses: Sequence[float]) -> tuple[int, float]:
    scored = [loss for loss in losses if math.isfinite(loss)]
    return len(losses) - len(scored), statistics.fmean(scored) if scored else math.inf


def _cell(
    algorithm: Entrant,
    problem: str,
    outcomes: Sequence[Outcome],
    p_value: float | None,
    mark: Mark | None,
    best: bool,
) -> Cell:
    values = [run.value for run in outcomes if run.value is not None]
    return Cell(
        algorithm=algorithm.name,
        problem=problem,
        trained=problem in (algorithm.trained_on or ()),
        outcomes=tuple(outcomes),
        mean=statistics.fmean(values) if values else None,
        sd=statistics.stdev(values) if len(values) > 1 else None,
        median=statistics.median(values) if values else None,
        infeasible=sum(run.status == "infeasible" for run in outcomes),
        failed=sum(run.status == "failed" for run in outcomes),
        p_value=p_value,
        mark=mark,
        best=best,
    )
