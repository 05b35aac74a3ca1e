"""A report's charts as PDF files, for a paper."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from .escaping import printable
from .html.charts import GREY, Chart, Layer

INCHES = (4.8, 3.4)
_MARKERS = {"circle": "o", "triangle": "^", "square": "s", "diamond": "D", "cross": "x"}
_STYLE: Any = {
    "font.size": 9,
    "pdf.fonttype": 42,  # TrueType, since publishers refuse Type 3
    "text.parse_math": False,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.use_mathtext": False,
}
_MOST_CHARS = 60


def write_figures(charts: Sequence[Chart], folder: Path) -> list[Path]:
    """Each file is named after its chart's title, which a paper's caption replaces."""
    paths: list[Path] = []
    for chart in charts:
        name = re.sub(r"\W+", "-", chart["title"].lower()).strip("-")[:_MOST_CHARS] or "figure"
        path = folder / f"{name}.pdf"
        paths.append(path.with_stem(f"{name}.{len(paths) + 1}") if path in paths else path)
        folder.mkdir(exist_ok=True)
        with matplotlib.rc_context(_STYLE):
            draw(chart).savefig(paths[-1], metadata={"CreationDate": None})
    return paths


def draw(chart: Chart) -> Figure:
    figure = Figure(figsize=INCHES, layout="constrained")
    axes = figure.add_subplot()
    for layer in chart["layers"]:
        _layer(axes, layer)
    axes.autoscale_view()
    _axes(axes, chart)
    _pin(axes, chart)
    if (entries := axes.get_legend_handles_labels())[0]:
        figure.legend(*entries, loc="outside upper center", ncols=3, frameon=False, fontsize=8)
    return figure


def _layer(axes: Axes, layer: Layer) -> None:
    points, look = layer["points"], {"color": layer["colour"], "label": _text(layer["name"])}
    match layer["kind"]:
        case "dots" if placed := [point[:2] for point in points if point[1] is not None]:
            marker = {"marker": _MARKERS[layer["shape"]], "markersize": 1.2 * layer["size"]}
            fill = {"fillstyle": "none", "mew": 0.7} if layer["hollow"] else {"mew": 0.3}
            axes.plot(*zip(*placed, strict=True), linestyle="", **marker, **fill, **look)
        case "lines" | "spans" | "rules":
            dashes = tuple(map(float, layer.get("dash", "").split()))
            look |= {"linewidth": 0.6 * layer["width"], "linestyle": (0, dashes) if dashes else "-"}
            if layer["kind"] == "rules":
                xs = [x for (x,) in points]
                axes.vlines(xs, 0, 1, transform=axes.get_xaxis_transform(), **look)
            elif layer["kind"] == "spans":
                axes.add_collection(
                    LineCollection([[(a, y), (b, y)] for a, b, y, *_ in points], **look)
                )
            else:
                axes.add_collection(LineCollection(points, **look))
        case "labels":
            for x, y, text in points:
                axes.text(x, y, _text(text), horizontalalignment="center")


def _axes(axes: Axes, chart: Chart) -> None:
    if chart["x"].get("hidden"):
        axes.set_axis_off()
    axes.set_aspect("equal" if chart["y"].get("to_scale") else "auto")
    for name, drawn, limit in (("x", axes.xaxis, axes.set_xlim), ("y", axes.yaxis, axes.set_ylim)):
        axis = chart[name]
        drawn.set_label_text(_text(axis.get("label", "")))
        if names := axis.get("names"):
            drawn.set_ticks(range(len(names)), list(map(_text, names)))
            limit(*(-0.5, len(names) - 0.5)[:: 1 if name == "x" else -1])
        elif focus := axis.get("focus"):
            margin = 0.06 * (focus[1] - focus[0])
            limit(focus[0] - margin, focus[1] + margin)
        if axis.get("whole"):
            drawn.set_major_locator(MaxNLocator(6, integer=True))
            drawn.set_major_formatter(EngFormatter(sep=""))


def _pin(axes: Axes, chart: Chart) -> None:
    """A dot beyond the range shown is marked at the edge."""
    (left, right), (low, high) = sorted(axes.get_xlim()), sorted(axes.get_ylim())
    dots = (p for layer in chart["layers"] if layer["kind"] == "dots" for p in layer["points"])
    placed = [(x, y) for x, y, *_ in dots if y is not None]
    pinned = {(min(max(x, left), right), min(max(y, low), high)) for x, y in placed} - set(placed)
    if pinned:
        axes.autoscale(False)
        look = {"color": GREY, "markersize": 4, "clip_on": False, "label": "Off the scale"}
        axes.plot(*zip(*sorted(pinned), strict=True), "+", **look)


def _text(text: str) -> str:
    """Matplotlib leaves a name that begins with an underscore out of the legend."""
    return re.sub("^_", " _", printable(text)[:_MOST_CHARS])
