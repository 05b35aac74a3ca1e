"""A comparison's report: its table, its test of each pair, and every run's value."""

from pathlib import Path
from statistics import quantiles

from ..html.charts import BLUE, INK, Chart, chart, dots, spans, without_outliers
from ..html.page import write_page
from ..html.text import cleaner, direction, number, plural
from . import table
from .data import Comparison
from .statistics import summarise

_BOX = "#bfe0f4"


def write_comparison_report(folder: Path) -> Path:
    comparison = _tested(Comparison.load(folder))
    return write_page(
        folder,
        "comparison.html",
        cleaner([folder, Path.home()]),
        watched=False,
        comparison=comparison,
        headline=headline(comparison),
        sentences=sentences(comparison),
        ranked={name: comparison.label(name) for name in ranked(comparison)},
        text=table,
        distributions=[_distribution(comparison, problem) for problem in comparison.problems],
    )


def comparison_charts(folder: Path) -> list[Chart]:
    comparison = Comparison.load(folder)
    return [chart for p in comparison.problems if (chart := _distribution(comparison, p)[0])]


def _tested(saved: Comparison) -> Comparison:
    """The statistics always follow from the runs."""
    runs = {(cell.algorithm, cell.problem): cell.outcomes for cell in saved.cells}
    return summarise(saved.protocol, saved.problems, saved.algorithms, runs, saved.published)


def ranked(comparison: Comparison) -> list[str]:
    """By the algorithms that each is ahead of, then by wins less losses, and then by name."""
    names, wins = [entrant.name for entrant in comparison.algorithms], comparison.wins

    def standing(name: str) -> tuple[int, int, str]:
        margins = [wins(name, other) - wins(other, name) for other in names]
        return -sum(margin > 0 for margin in margins), -sum(margins), name

    return sorted(names, key=standing)


def headline(comparison: Comparison) -> str:
    """One algorithm is ahead of another if it wins on more problems than it loses."""
    (first, *others), wins, label = ranked(comparison), comparison.wins, comparison.label
    problems = plural(len(comparison.problems), "problem")
    if not others:
        return f"{label(first)} on {problems}"
    if not comparison.pairs:
        return "The runs are too few to tell any difference from noise"
    if not any(pair.winner for pair in comparison.pairs):
        return f"No difference was shown on {problems}"
    if any(wins(first, other) <= wins(other, first) for other in others):
        return "No algorithm is ahead of every other" if others[1:] else "Neither is ahead"
    if others[1:]:
        return f"{label(first)} is ahead of each of the other {len(others)} algorithms"
    won, lost = wins(first, others[0]), wins(others[0], first)
    return f"{label(first)} beats {label(others[0])} on {won} of {problems}, and loses on {lost}"


def sentences(comparison: Comparison) -> list[str]:
    """From the side of the algorithm that ranks first."""
    (first, *others), label, found = ranked(comparison), comparison.label, []
    for other in others if comparison.pairs else ():
        won, lost = comparison.wins(first, other), comparison.wins(other, first)
        found.append(
            f"{'Against' if found else f'{label(first)} against'} {label(other)}: better on {won},"
            f" worse on {lost}, and no difference shown on {len(comparison.problems) - won - lost}."
        )
    for name in (first, *others):
        if trained := sum(cell.trained for cell in comparison.cells if cell.algorithm == name):
            found.append(f"{name} was trained on {trained} of these problems, which favours it.")
        if lost := [c.problem for c in comparison.cells if c.algorithm == name and c.mean is None]:
            found.append(f"No run of {label(name)} has a score on {', '.join(lost)}.")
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
    unscored = {c.algorithm: c.infeasible + c.failed for c in cells}
    names = [comparison.label(a) + (f", {n} unscored" if n else "") for a, n in unscored.items()]
    drawn = chart(problem, layers, {"label": label, "focus": focus}, {"names": names})
    listing = ", ".join(f"{n} of {algorithm}" for algorithm, n in unscored.items() if n)
    return drawn if runs else None, listing and f"Runs with no score: {listing}."
