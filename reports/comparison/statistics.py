"""From each run's outcome to a comparison's means, its test of each pair, and totals."""

import math
import statistics
from collections.abc import Mapping, Sequence
from itertools import accumulate, combinations, count
from typing import Any, get_args

from .data import Cell, Comparison, Conditions, Entrant, Figure, Mark, Outcome, Pair

LEVEL = 0.05
_MOST_EXACT_RUNS = 8


def least_runs(algorithms: int) -> int:
    """With fewer, not even a clean sweep is significant."""
    return next(n for n in count(4) if 2 * math.comb(algorithms, 2) / math.comb(2 * n, n) < LEVEL)


def rank_sum(losses: Sequence[float], others: Sequence[float]) -> tuple[float, bool]:
    """The two-sided p-value of Wilcoxon's rank-sum test, and whether `losses` are the lower."""
    from scipy import stats  # slow to import, and reading a comparison does without it

    if (distinct := len({*losses, *others})) == 1:
        return 1.0, False
    method: Any = "asymptotic" if max(len(losses), len(others)) > _MOST_EXACT_RUNS else "exact"
    if method == "exact" and distinct < len(losses) + len(others):  # that one ignores ties
        method = stats.PermutationMethod(n_resamples=20_000)
    result: Any = stats.mannwhitneyu(losses, others, method=method)
    return float(result.pvalue), bool(result.statistic < len(losses) * len(others) / 2)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction: the chance of any false finding among these stays within the level."""
    rising = sorted(p_values)
    scaled = (min((len(rising) - rank) * p, 1.0) for rank, p in enumerate(rising))
    corrected = dict(zip(rising, accumulate(scaled, max), strict=True))
    return [corrected[p] for p in p_values]


def summarise(
    protocol: Conditions,
    problems: Sequence[str],
    algorithms: Sequence[Entrant],
    outcomes: Mapping[tuple[str, str], Sequence[Outcome]],
    published: Sequence[Figure] = (),
) -> Comparison:
    """`outcomes` are by algorithm and problem."""
    cells, pairs, first = [], [], algorithms[0].name
    for problem in problems:
        losses = {a.name: _losses(outcomes[a.name, problem], protocol.maximize) for a in algorithms}
        tests = _pairs(problem, losses) if protocol.runs >= least_runs(len(algorithms)) else {}
        pairs += tests.values()
        leading = min(map(_standing, losses.values()))
        for algorithm in algorithms:
            name = algorithm.name
            best = _standing(losses[name]) == leading and math.isfinite(leading[1])
            test = tests.get((first, name))
            cells.append(_cell(algorithm, problem, outcomes[name, problem], test, best))
    marks = {a.name: [c.mark for c in cells if c.algorithm == a.name] for a in algorithms}
    return Comparison(
        protocol=protocol,
        problems=tuple(problems),
        algorithms=tuple(algorithms),
        cells=tuple(cells),
        pairs=tuple(pairs),
        totals={
            name: {mark: own.count(mark) for mark in get_args(Mark)}
            for name, own in marks.items()
            if any(own)
        },
        published=tuple(published),
    )


def _pairs(problem: str, losses: Mapping[str, Sequence[float]]) -> dict[tuple[str, str], Pair]:
    tests = {(a, b): rank_sum(losses[a], losses[b]) for a, b in combinations(losses, 2)}
    corrections = holm([p_value for p_value, _ in tests.values()])
    return {
        (a, b): Pair(
            problem=problem,
            algorithms=(a, b),
            p_value=p_value,
            corrected=corrected,
            winner=None if corrected >= LEVEL else a if lower else b,
        )
        for ((a, b), (p_value, lower)), corrected in zip(tests.items(), corrections, strict=True)
    }


def _losses(outcomes: Sequence[Outcome], maximize: bool) -> list[float]:
    """Unscored runs tie for last place. Leaving them out would reward giving up on a bad run."""
    sign = -1 if maximize else 1
    return [math.inf if run.value is None else sign * run.value for run in outcomes]


def _standing(losses: Sequence[float]) -> tuple[int, float]:
    scored = [loss for loss in losses if math.isfinite(loss)]
    return len(losses) - len(scored), statistics.fmean(scored) if scored else math.inf


def _cell(
    algorithm: Entrant, problem: str, outcomes: Sequence[Outcome], test: Pair | None, best: bool
) -> Cell:
    marks: dict[str | None, Mark] = {None: "=", algorithm.name: "+"}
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
        p_value=test.p_value if test else None,
        mark=marks.get(test.winner, "-") if test else None,
        best=best,
    )
