"""An experiment's report: its table, its convergence curves, and its runs."""

from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from ...core.paired import Paired, paired
from ..html.charts import GREY, INK, SERIES, Axis, Chart, chart, dots, lines, narrower, steps
from ..html.gains import gain_chart
from ..html.page import REPORT, write_page
from ..html.text import cleaner, direction, number, plural, rounded_to
from .data import Curve, ExperimentResult, MethodResult, Spread, TaskResult, read_experiment
from .figures import average_curve

_DASHES = ("", "7 3", "2 3", "9 3 2 3")


@dataclass(frozen=True)
class Ranking:
    """The methods on one task, by audited fitness if all have it, or else by the search's own."""

    task: TaskResult

    @property
    def audited(self) -> bool:
        return all(method.audited for method in self.task.methods if method.search)

    def spread(self, method: MethodResult) -> Spread | None:
        return method.audited if self.audited else method.search

    @property
    def order(self) -> list[MethodResult]:
        means = {m.method: spread.mean for m in self.task.methods if (spread := self.spread(m))}
        ranked = (method for method in self.task.methods if method.method in means)
        sign = -1 if self.task.maximize else 1
        return sorted(ranked, key=lambda m: (sign * means[m.method], m.method))

    def best(self, figure: str) -> float | None:
        means = [spread.mean for m in self.task.methods if (spread := getattr(m, figure))]
        return (max if self.task.maximize else min)(means) if len(means) > 1 else None

    @property
    def leads(self) -> dict[str, Paired]:
        """The first's over each of the others, in the runs that both have finished."""
        found = {}
        for other in self.order[1:]:
            ours, theirs = self._by_run(self.order[0]), self._by_run(other)
            if shared := sorted(ours.keys() & theirs.keys()):
                pair = [ours[k] for k in shared], [theirs[k] for k in shared]
                found[other.method] = paired(*pair, self.task.maximize)
        return found

    @property
    def tied(self) -> bool:
        """Whether the best mean is shared."""
        means = [spread.mean for method in self.order[:2] if (spread := self.spread(method))]
        return len(set(means)) < len(means)

    def chart(self) -> Chart:
        """The figures that the order is by."""
        runs, means = [], []
        for y, method in enumerate(self.order):
            own = self._by_run(method)
            runs += [(x, y + 0.12, f"Run {k}: {number(x, 5)}") for k, x in own.items()]
            means.append((mean := fmean(own.values()), y - 0.12, f"Mean: {number(mean, 5)}"))
        layers = [
            dots("One run", runs, GREY, hollow=True, size=3),
            dots("Mean", means, INK, "diamond", size=4.5),
        ]
        kind = "Audited fitness" if self.audited else "Fitness in the search"
        x = Axis(label=f"{kind} ({direction(self.task.maximize)})")
        names = [method.method for method in self.order]
        return chart(f"{self.task.name}, each run's champion", layers, x, {"names": names})

    def _by_run(self, method: MethodResult) -> dict[int, float]:
        finished = (run for run in method.runs if run.finished)
        values = {r.number: r.audit_fitness if self.audited else r.search_fitness for r in finished}
        return {run: value for run, value in values.items() if value is not None}


def write_experiment_report(folder: Path, at_work: bool, watched: bool = False) -> Path:
    result = read_experiment(folder)
    rankings = [Ranking(task) for task in result.tasks]
    runs = (run for task in result.tasks for method in task.methods for run in method.runs)
    return write_page(
        folder,
        "experiment.html",
        cleaner([folder, Path.home()]),
        watched=watched,
        result=result,
        status="running" if at_work and result.status != "finished" else result.status,
        rankings=rankings,
        headline=headline(rankings),
        sentence=sentence,
        curves=[_curves(result, task) for task in result.tasks],
        reported={run.folder for run in runs if (folder / run.folder / REPORT).is_file()},
        direction=direction,
        mean_and_sd=_mean_and_sd,
        gain_chart=gain_chart,
    )


def experiment_charts(folder: Path) -> list[Chart]:
    result = read_experiment(folder)
    rankings = (ranking for ranking in map(Ranking, result.tasks) if ranking.order)
    return [chart for r in rankings for chart in (r.chart(), *_curves(result, r.task))]


def headline(rankings: list[Ranking]) -> str:
    ranked = [ranking for ranking in rankings if ranking.order]
    if not ranked:
        return "No run has finished yet"
    firsts = {ranking.order[0].method for ranking in ranked}
    if all(len(ranking.order) == 1 for ranking in ranked):
        return f"Results of {' and '.join(sorted(firsts))}"
    if len(firsts) > 1:
        return "No method is first on every task"
    findings = {pair.finding for ranking in ranked for pair in ranking.leads.values()}
    if findings == {"equal"}:
        return "The methods did equally well"
    if any(ranking.tied for ranking in ranked):
        return "No method has a better mean than every other"
    if findings == {"better"}:
        return f"{firsts.pop()} is ahead of every other method, by more than noise"
    return f"{firsts.pop()} has the best mean, but is not clearly ahead of every other method"


def sentence(ranking: Ranking) -> str:
    where = f"On {ranking.task.name}"
    if not ranking.order or (spread := ranking.spread(first := ranking.order[0])) is None:
        return f"{where}, no run has finished."
    kind = "audited fitness" if ranking.audited else "fitness, unaudited,"
    runs = plural(spread.count, "run")
    text = f"{where}, {first.method} has a mean {kind} of {number(spread.mean, 5)} over {runs}."
    claims = {
        "better": "Its lead over {} is more than noise.",
        "noise": "Noise could explain its lead over {}.",
        "equal": "It ties with {} in every run.",
        "worse": "In the runs that both have finished, it is behind {}.",
        "one seed": "One run cannot tell its lead over {} from noise.",
    }
    leads = ranking.leads
    for finding, claim in claims.items():
        if names := [name for name, pair in leads.items() if pair.finding == finding]:
            text += " " + claim.format(", ".join(names))
    return text


def _mean_and_sd(spread: Spread | None) -> str:
    if spread is None or not spread.sd:
        return number(spread.mean if spread else None, 5)
    return f"{rounded_to(spread.mean, spread.sd)} ({rounded_to(spread.sd, spread.sd)})"


def _curves(result: ExperimentResult, task: TaskResult) -> list[Chart]:
    focus = _after_the_start(task, result.settings.population)
    charts = []
    for name in ("evaluations", "tokens"):
        curves = [_mean_curve(method, name) for method in task.methods]
        layers = [
            lines(method.method, [steps(curve)], SERIES[n % 8], dash=_DASHES[(n + n // 4) % 4])
            for n, (method, curve) in enumerate(zip(task.methods, curves, strict=True))
            if curve
        ]
        label = f"Mean best in the search ({direction(task.maximize)})"
        if layers:
            x_label, title = f"{name.title()} used", f"{task.name}, by {name}"
            y = Axis(label=label, focus=focus)
            charts.append(chart(title, layers, {"label": x_label, "whole": True}, y))
    return charts


def _mean_curve(method: MethodResult, axis: str) -> Curve:
    return average_curve([getattr(r, f"by_{axis}") for r in method.runs if r.finished], fmean)


def _after_the_start(task: TaskResult, population: int) -> tuple[float, float] | None:
    """The range once the first population is in, if its poor first members would flatten that."""

    def later(curve: Curve) -> list[float]:
        return [y for x, y in curve if x <= population][-1:] + [
            y for x, y in curve if x > population
        ]

    curves = [_mean_curve(method, "evaluations") for method in task.methods]
    shown = [y for curve in curves for y in later(curve)]
    return narrower(shown, [y for curve in curves for _, y in curve])
