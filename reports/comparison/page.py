"""A comparison's report: its table, and every run's value on each problem."""

from pathlib import Path
from statistics import quantiles

from ..html.charts import BLUE, INK, Chart, chart, dots, spans, without_outliers
from ..html.page import write_page
from ..html.text import cleaner, direction, number, plural
from . import table
from .data import Comparison

_BOX = "#bfe0f4"


def write_comparison_report(folder: Path) -> Path:
    comparison = Comparison.load(folder)
    return write_page(
        folder,
        "comparison.html",
        cleaner([folder, Path.home()]),
        comparison=comparison,
        headline=headline(comparison),
        sentences=sentences(comparison),
        text=table,
        distributions=[_distribution(comparison, problem) for problem in comparison.problems],
    )


def headline(comparison: Comparison) -> str:
    first, problems = comparison.algorithms[0], plural(len(comparison.problems), "problem")
    if len(comparison.algorithms) == 1:
        return f"{first.label} on {problems}"
    if len(comparison.totals) == 1:
        ((other, marks),) = comparison.totals.items()
        better, worse = marks.get("-", 0), marks.get("+", 0)
        rival = comparison.label(other)
        return f"{first.label} beats {rival} on {better} of {problems}, and loses on {worse}"
    best = sum(cell.best for cell in comparison.cells if cell.algorithm == first.name)
    return f"{first.label} has the best result on {best} of {problems}"


def sentences(comparison: Comparison) -> list[str]:
    """From the first algorithm's side. The table's marks are from each other column's."""
    first = comparison.algorithms[0].name
    found = [
        f"Against {comparison.label(other)}: better on {marks.get('-', 0)}, worse on"
        f" {marks.get('+', 0)}, and no difference shown on {marks.get('=', 0)}."
        for other, marks in comparison.totals.items()
    ]
    if not found and len(comparison.algorithms) > 1:
        found.append("The runs are too few to tell any difference from noise.")
    if trained := sum(cell.trained for cell in comparison.cells if cell.algorithm == first):
        found.append(f"{first} was trained on {trained} of these problems, which favours it there.")
    return found


def _distribution(comparison: Comparison, problem: str) -> tuple[Chart | None, str]:
    """A box for each algorithm under its runs, and a remark on the runs with no score."""
    cells = [comparison.cell(entrant.name, problem) for entrant in comparison.algorithms]
    runs, boxes, medians = [], [], []
    for y, cell in enumerate(cells):
        scored = [(run.seed, run.value) for run in cell.outcomes if run.value is not None]
        runs += [
            (value, y + 0.07 * (n % 5 - 2), f"Seed {seed}: {number(value, 4)}")
            for n, (seed, value) in enumerate(scored)
        ]
        if cell.median is not None:
            medians.append((cell.median, y, f"Median: {number(cell.median, 4)}"))
        if len(scored) >= 4:
            low, _, high = quantiles([value for _, value in scored], method="inclusive")
            boxes.append((low, high, y))
    layers = [
        spans("Middle half", boxes, _BOX, 20),
        dots("One run", runs, BLUE, size=2.2),
        dots("Median", medians, INK, "diamond", hollow=True, size=4.5),
    ]
    maximize = comparison.protocol.maximize
    label = f"{'Hypervolume' if maximize else 'IGD+'} ({direction(maximize)})"
    focus = without_outliers([run[0] for run in runs], [median[0] for median in medians])
    names = [entrant.label for entrant in comparison.algorithms]
    drawn = chart(problem, layers, {"label": label, "focus": focus}, {"names": names})
    unscored = [f"{n} of {c.algorithm}" for c in cells if (n := c.infeasible + c.failed)]
    remark = f"Runs with no score: {', '.join(unscored)}." if unscored else ""
    return drawn if runs else None, remark
