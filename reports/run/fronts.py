"""The audit's sketches, where they are fronts: `{"F": points, "front": points or None}`."""

from collections.abc import Sequence
from itertools import chain

from ...checkpoints.run_view import RunView
from ...core.audit import Standing
from ..html.charts import (
    BLUE,
    GREY,
    ORANGE,
    PALE,
    Axis,
    Chart,
    Layer,
    chart,
    dots,
    labels,
    lines,
    without_outliers,
)
from ..html.text import number

Front = list[list[float]]
MOST_INSTANCES = 24
MOST_POINTS = 500
MOST_OBJECTIVES = 15
_NAMES = ("True front", "Best start", "Champion")
_CAMERA = ((-0.5, -0.36), (0.87, -0.21), (0.0, 0.91))
"""Where each of three axes points on the screen."""


def fronts(run: RunView) -> list[tuple[Chart, str]]:
    """For each instance with such a sketch, a chart and a remark."""
    if not (run.audit and run.audit.audited):
        return []
    ours, theirs, found = run.audit.audited, run.audit.baseline, []
    theirs = None if theirs and theirs.id == ours.id else theirs
    for index, name in enumerate(run.task_info.train[:MOST_INSTANCES]):
        if (champion := _read(ours, index, "F")) is None:
            continue
        start = _read(theirs, index, "F")
        sets = [_read(ours, index, "front") or [], start or [], champion]
        sizes = {len(point) for point in chain(*sets)}
        if len(sizes) == 1 and 2 <= (size := sizes.pop()) <= MOST_OBJECTIVES:
            drawn, remark = {2: _plane, 3: _space}.get(size, _parallel)(name, sets)
            pairs = (("The champion", champion), ("The best start", start))
            empty = "".join(f"{who} has no point here. " for who, points in pairs if points == [])
            found.append((drawn, empty + remark))
    return found


def _read(standing: Standing | None, index: int, key: str) -> Front | None:
    sketch = standing.sketches[index] if standing and index < len(standing.sketches) else None
    rows = sketch.get(key) if isinstance(sketch, dict) else None
    if not isinstance(rows, list):
        return None
    points = [point_of(row) for row in rows[:: max(1, -(-len(rows) // MOST_POINTS))]]
    return points if all(points) else None


def point_of(row: object) -> list[float]:
    """Empty if it is none."""
    if isinstance(row, list) and all(type(v) in (int, float) and abs(v) < 1e100 for v in row):
        return [float(value) for value in row]
    return []


def _focus(sets: Sequence[Front], objective: int) -> tuple[float, float] | None:
    values = [point[objective] for point in chain(*sets[1:])]
    return without_outliers(values, [min(values, default=0), *(p[objective] for p in sets[0])])


def _dots(sets: Sequence[Front]) -> list[Layer]:
    return [
        dots(_NAMES[0], sets[0], GREY, size=1.2 if len(sets[0]) > 100 else 1.8),
        dots(_NAMES[1], sets[1], ORANGE, "triangle", hollow=True, size=3),
        dots(_NAMES[2], sets[2], BLUE, size=2.4),
    ]


def _plane(name: str, sets: Sequence[Front]) -> tuple[Chart, str]:
    x, y = (Axis(label=f"Objective {i + 1}", focus=_focus(sets, i)) for i in (0, 1))
    return chart(name, _dots(sets), x, y, height=280), ""


def _scaled(sets: Sequence[Front]) -> tuple[list[Front], list[tuple[float, float]], str]:
    """In the unit box, without outliers; each objective's range; and what was left out."""
    columns = list(zip(*chain(*sets), strict=True))
    ranges = [_focus(sets, i) or (min(column), max(column)) for i, column in enumerate(columns)]
    unit = [
        [
            [(v - low) / (high - low or 1) for v, (low, high) in zip(point, ranges, strict=True)]
            for point in points
        ]
        for points in sets
    ]
    kept = [[point for point in points if max(point) <= 1] for points in unit]
    lost = [len(before) - len(after) for before, after in zip(sets, kept, strict=True)]
    remark = f"Too far out to show: {lost[2]} of the champion's, {lost[1]} of the best start's."
    return kept, ranges, remark if any(lost) else ""


def _space(name: str, sets: Sequence[Front]) -> tuple[Chart, str]:
    def seen(point: Sequence[float]) -> list[float]:
        return [round(sum(_CAMERA[i][k] * point[i] for i in range(3)), 4) for k in (0, 1)]

    unit, ranges, remark = _scaled(sets)
    texts = [
        f"f{i + 1}: {number(low, 2) if abs(low) > (high - low) / 1000 else 0} to {number(high, 3)}"
        for i, (low, high) in enumerate(ranges)
    ]
    floor = [seen(corner) for corner in ((1, 0, 0), (1, 1, 0), (0, 1, 0))]
    layers = [
        lines("", [floor], PALE, width=1, dash="3 3"),
        lines("", [[(0, 0), tip] for tip in _CAMERA], GREY, width=1),
        *_dots([[seen(point) for point in points] for points in unit]),
        labels([(-0.42, -0.52, texts[0]), (0.82, -0.46, texts[1]), (0, 0.98, texts[2])]),
        lines("", [[(-0.75, -0.57)], [(1.12, 1)]], PALE),  # room for the labels
    ]
    return chart(name, layers, {"hidden": True}, {"hidden": True}, height=280), remark


def _parallel(name: str, sets: Sequence[Front]) -> tuple[Chart, str]:
    unit, ranges, remark = _scaled(sets)
    looks = zip(_NAMES, unit, (PALE, ORANGE, BLUE), ("", "4 3", ""), strict=True)
    layers = [
        lines(title, [list(enumerate(point)) for point in points], colour, width=0.7, dash=dash)
        for title, points, colour, dash in looks
    ]
    x = Axis(label="Objective", names=[str(i + 1) for i in range(len(ranges))])
    return chart(name, layers, x, {"label": "Share of its range"}, height=280), remark
