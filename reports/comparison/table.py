"""A comparison as plain text in columns, with its caption and notes. Each format escapes it."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from .data import Cell, Comparison, Conditions
from .published import PAPER
from .statistics import LEVEL, least_runs

TOTALS = "+/-/="


@dataclass(frozen=True)
class TableEntry:
    text: str = ""
    unscored: str = ""
    """Such as `2 infeasible, 1 failed`."""
    best: bool = False


@dataclass(frozen=True)
class Column:
    heading: str
    entries: list[TableEntry]
    """One for each of the `labels`."""


def caption(protocol: Conditions) -> str:
    indicator = "Hypervolume, higher" if protocol.maximize else "IGD+, lower"
    return (
        f"{indicator} is better: mean (sd) of {_runs(protocol.runs)}."
        f" {protocol.evaluations:,} evaluations, {protocol.population_noun} {protocol.population}."
    )


def labels(comparison: Comparison) -> Column:
    names = [*comparison.problems, *([TOTALS] if comparison.totals else [])]
    return Column("problem", list(map(TableEntry, names)))


def measured(comparison: Comparison) -> list[Column]:
    columns = []
    for algorithm in comparison.algorithms:
        entries = [_entry(comparison.cell(algorithm.name, p)) for p in comparison.problems]
        if comparison.totals:
            counts = comparison.totals.get(algorithm.name, {}).values()
            entries.append(TableEntry("/".join(map(str, counts))))
        columns.append(Column(algorithm.label, entries))
    return columns


def published(comparison: Comparison) -> list[Column]:
    entries: dict[str, list[TableEntry]] = {}
    for figure in comparison.published:
        entries.setdefault(figure.algorithm, []).append(TableEntry(_spread(figure.mean, figure.sd)))
    no_total = [TableEntry()] if comparison.totals else []
    return [Column(f"{name} (published)", own + no_total) for name, own in entries.items()]


def rows(columns: Sequence[Column]) -> list[tuple[TableEntry, ...]]:
    """Without the row of totals, if these columns have none."""
    every = zip(*(column.entries for column in columns), strict=True)
    return [row for row in every if any(entry.text for entry in row[1:])]


def test(comparison: Comparison) -> str:
    pairs = math.comb(len(comparison.algorithms), 2)
    correction = f" after Holm's correction for the {pairs} pairs on each problem"
    return f"Wilcoxon rank-sum test, p < {LEVEL}{correction if pairs > 1 else ''}"


def notes(comparison: Comparison) -> list[str]:
    cells, first, lines = comparison.cells, comparison.algorithms[0].name, []
    if comparison.totals:
        lines.append(
            f"+ means that the column's algorithm is better than {first}, - that it is worse, and"
            f" = that no difference was shown ({test(comparison)})."
        )
    elif len(comparison.algorithms) > 1:
        least = least_runs(len(comparison.algorithms))
        lines.append(f"Nothing was tested: that takes at least {least} runs.")
    lines += dict.fromkeys(a.reconstruction for a in comparison.algorithms if a.reconstruction)
    if any(cell.trained for cell in cells):
        lines.append("* marks a problem that the algorithm was trained on.")
    if unknown := [a.name for a in comparison.algorithms if a.trained_on is None]:
        lines.append(f"Training problems are not known for {', '.join(unknown)}.")
    if any(cell.infeasible or cell.failed for cell in cells):
        lines.append(
            "Runs that found no feasible point or failed are left out of the mean (sd). In the"
            " test they tie for last place."
        )
    if comparison.protocol.maximize:
        lines.append(
            "Hypervolume is a share of one box per problem, the same for all algorithms. Points"
            " beyond its near corner can take it above 1."
        )
    if comparison.published:
        lines.append(f'Published columns were not rerun or tested. They are from "{PAPER}".')
        if comparison.protocol.task == "constrained":
            lines.append(
                "The published CCMO column matches our CCMO at population 50, not 100. Those of"
                " theta-DEA-CPBI, DRLOS-EMCMO and DVCEA also fit a population of 50."
            )
        if any(problem.startswith("CTP") for problem in comparison.problems):
            lines.append("The paper does not define its CTP problems; ours are a reconstruction.")
    return lines


def first_failures(comparison: Comparison) -> list[str]:
    found: dict[str, str] = {}
    for cell in comparison.cells:
        for run in cell.outcomes:
            if run.status == "failed":
                place = f"{cell.algorithm} first failed on {cell.problem}, seed {run.seed}"
                found.setdefault(cell.algorithm, f"{place}:\n{run.error}")
    return list(found.values())


def _entry(cell: Cell) -> TableEntry:
    words = [_spread(cell.mean, cell.sd), cell.mark, "*" if cell.trained else None]
    counts = {"infeasible": cell.infeasible, "failed": cell.failed}
    unscored = ", ".join(f"{count} {fate}" for fate, count in counts.items() if count)
    return TableEntry(" ".join(filter(None, words)), unscored, cell.best)


def _spread(mean: float | None, sd: float | None) -> str:
    if mean is None:
        return "no score"
    text = f"{mean:.3e}" if sd is None else f"{mean:.3e} ({sd:.1e})"
    return re.sub(r"(?<=e[+-])0", "", text)


def _runs(count: int) -> str:
    return "1 run" if count == 1 else f"{count} runs"
