"""Quality against tokens, and each search's held-out result."""

from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from stable_aad.reports.experiment.figures import average_curve
from stable_aad.reports.html.charts import SERIES

from .results import RIVAL
from .table import OURS, Methods

METHODS = (OURS, "greedy", "stable", RIVAL, "sample")
COLOURS = defaultdict(lambda: SERIES[6], zip(METHODS, SERIES, strict=False))
DASHES = {"greedy": "--", "stable": "-.", RIVAL: (0, (6, 1)), "sample": ":"}
SHOWN_FROM = 30_000
"""Tokens. The poor scores before that would flatten the rest, so they set no range."""


def draw(tasks: Mapping[str, Methods]) -> Figure:
    figure = Figure(figsize=(9, 3.2 * len(tasks)), layout="constrained")
    rows = figure.subplots(len(tasks), 2, width_ratios=(3, 2), squeeze=False)
    for (left, right), (task, methods) in zip(rows, tasks.items(), strict=True):
        _curves(left, methods)
        _champions(right, methods)
        left.set_title(f"{task}: during the search", loc="left")
        right.set_title("Each champion, and the mean", loc="left")
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    lines = {line.get_label(): line for left, _ in rows for line in left.lines}
    figure.legend(handles=list(lines.values()), loc="outside upper center", ncols=6, frameon=False)
    return figure


def _curves(axes: Axes, methods: Methods) -> None:
    shown = []
    for method, results in methods.items():
        curve = average_curve([r.run.by_tokens for r in results], fmean)
        look = {"color": COLOURS[method], "linestyle": DASHES.get(method, "-"), "label": method}
        axes.step(*zip(*curve, strict=True), where="post", **look)
        shown += [y for x, y in curve if x >= SHOWN_FROM]
    margin = 0.06 * (max(shown) - min(shown))
    axes.set_ylim(min(shown) - margin, max(shown) + margin)
    axes.set(xlabel="Tokens used", ylabel="Mean training gap, %")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def _champions(axes: Axes, methods: Methods) -> None:
    for y, (method, results) in enumerate(methods.items()):
        gaps = [r.held_out.gap for r in results]
        axes.plot(gaps, [y] * len(gaps), "o", color=COLOURS[method], fillstyle="none")
        axes.plot(fmean(gaps), y, "|", color=COLOURS[method], markersize=18, markeredgewidth=2)
    axes.set_yticks(range(len(methods)), list(methods))
    axes.set(ylim=(len(methods) - 0.5, -0.5), xlabel="Held-out gap, %")
