"""Charts as data. charts.js draws them in the page, at the width that the reader has."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import quantiles
from typing import Any, Literal, TypedDict

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PINK, SKY = "#cc79a7", "#56b4e9"
INK, GREY, PALE = "#1b2430", "#76808c", "#c9ced6"
SERIES = (BLUE, ORANGE, GREEN, PINK, INK, RED, SKY, GREY)

Shape = Literal["circle", "triangle", "square", "diamond", "cross"]
Points = Sequence[Sequence[Any]]
Layer = dict[str, Any]
Chart = dict[str, Any]


class Axis(TypedDict, total=False):
    label: str
    whole: bool
    """Ticks only at whole numbers."""
    names: Sequence[str]
    """For the positions 0, 1, 2 and so on. On the y axis they run downwards."""
    focus: tuple[float, float] | None
    """The range shown at first. The reader can ask for the rest."""
    hidden: bool
    to_scale: bool
    """For the y axis: a unit is as long as on the x axis, as on a map."""


def chart(
    title: str,
    layers: Iterable[Layer],
    x: Axis,
    y: Axis,
    *,
    height: int = 300,
    row: int = 32,
    strip: str = "",
) -> Chart:
    """With names on the y axis, each takes `row` pixels. `strip` names a band for y = None."""
    drawn = [layer for layer in layers if layer["points"]]
    sizes = {"height": height, "row": row}
    return {"title": title, "layers": drawn, "x": x, "y": y, "strip": strip, **sizes}


def dots(
    name: str,
    points: Points,
    colour: str,
    shape: Shape = "circle",
    *,
    hollow: bool = False,
    size: float = 4,
) -> Layer:
    """Each point is (x, y), then perhaps a tooltip, then perhaps the id that it opens."""
    return _layer("dots", name, points, colour, shape=shape, hollow=hollow, size=size)


def lines(name: str, paths: Points, colour: str, *, width: float = 2, dash: str = "") -> Layer:
    """Each path is a list of (x, y)."""
    return _layer("lines", name, paths, colour, width=width, dash=dash)


def spans(name: str, points: Points, colour: str, width: float) -> Layer:
    """Each is (from x, to x, y), then perhaps a tooltip: an interval, a box or part of a bar."""
    return _layer("spans", name, points, colour, width=width)


def labels(points: Points) -> Layer:
    """Each is (x, y, text)."""
    return _layer("labels", "", points, INK)


def rules(name: str, xs: Iterable[float], colour: str = INK, dash: str = "") -> Layer:
    """Upright lines, from top to bottom."""
    return _layer("rules", name, [[x] for x in xs], colour, width=1, dash=dash)


def steps(points: Points) -> list[tuple[float, float]]:
    """The path that holds each y until the next x."""
    corners = (((x, points[max(i - 1, 0)][1]), (x, y)) for i, (x, y) in enumerate(points))
    return [point for corner in corners for point in corner]


def stacked(
    title: str, label: str, rows: Mapping[str, Sequence[int]], parts: Sequence[tuple[str, str]]
) -> Chart:
    """One bar for each row, with a count for each of the (name, colour) `parts`."""
    layers = []
    for part, (name, colour) in enumerate(parts):
        pieces = [
            (sum(counts[:part]), sum(counts[: part + 1]), y, f"{row}\n{name}: {counts[part]:,}")
            for y, (row, counts) in enumerate(rows.items())
            if counts[part]
        ]
        layers.append(spans(name, pieces, colour, 14))
    return chart(title, layers, {"label": label, "whole": True}, {"names": list(rows)})


def without_outliers(
    values: Sequence[float], keep: Iterable[float] = ()
) -> tuple[float, float] | None:
    """The range of `keep` and of the values within Tukey's fences, if the rest would flatten it."""
    if len(values) < 4:
        return None
    first, _, third = quantiles(values, method="inclusive")
    reach = 1.5 * (third - first)
    return narrower([*keep, *(v for v in values if first - reach <= v <= third + reach)], values)


def narrower(some: Sequence[float], everything: Sequence[float]) -> tuple[float, float] | None:
    """The range of `some`, if it is enough of a zoom to be worth leaving the rest out."""
    low, high = min(some, default=0), max(some, default=0)
    return (low, high) if 0 < high - low < 0.6 * (max(everything) - min(everything)) else None


def _layer(kind: str, name: str, points: Points, colour: str, **look: Any) -> Layer:
    """Layers with a name are in the legend."""
    return {"kind": kind, "name": name, "points": points, "colour": colour, **look}
