"""Every candidate's fitness against the evaluations used, the tokens used, and its CPU time."""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate, groupby
from statistics import median

from ...checkpoints.run_view import RunView
from ..html.charts import (
    GREEN,
    INK,
    RED,
    Axis,
    Chart,
    Layer,
    chart,
    dots,
    lines,
    narrower,
    rules,
    steps,
    without_outliers,
)
from .words import LOOKS, fitness_label, leader_title, level_name, tooltip

MOST_GAINS = 5
"""The fitness axis spans at most this many times the gain, if half the candidates still show."""


def convergence(run: RunView) -> list[Chart]:
    """By evaluations, and by tokens if a model was asked."""
    if run.leader is None:
        return []
    spent = dict(zip(run.candidates, accumulate(run.tokens), strict=True))
    charts = [_progress(run, "Convergence", "Evaluations used", positions(run))]
    if any(run.tokens):
        charts.append(_progress(run, "Convergence by tokens", "Tokens used, in and out", spent))
    return charts


def cpu_time(run: RunView) -> Chart | None:
    measured = (c for c in run.candidates.values() if c.source == "measured")
    at = {c.id: round(c.result.cpu_seconds, 4) for c in measured if c.result.cpu_seconds}
    if not at:
        return None
    x = Axis(label="CPU seconds for one pass over the training instances")
    return chart("Fitness against CPU time", _marks(run, at), x, _fitness(run))


def _progress(run: RunView, title: str, label: str, at: Mapping[str, float]) -> Chart:
    everyone = run.candidates.values()
    best = [(at[c.id], c.fitness) for c in run.records]
    failed = [(at[c.id], None, tooltip(c), c.id) for c in everyone if c.source == "failed"]
    hinted = (max((at[c.id] for c in everyone if c.phase < p), default=0) for p in run.hints)
    name = "Incumbent" if any(c.race for c in everyone) else "Best measured"
    layers = [
        rules("Hint", hinted, GREEN, dash="4 3"),
        lines(name, [steps([*best, (max(at.values()), best[-1][1])])], INK),
        *_marks(run, at),
        dots("Failed", failed, RED, "cross"),
    ]
    x = Axis(label=label, whole=True)
    return chart(title, layers, x, _fitness(run), strip="failed" if failed else "")


def _marks(run: RunView, at: Mapping[str, float]) -> list[Layer]:
    def points(source: str, level: str) -> Sequence[tuple[object, ...]]:
        chosen = (c for c in map(run.candidates.get, at) if c and c.level == level)
        return [(at[c.id], c.fitness, tooltip(c), c.id) for c in chosen if c.source == source]

    layers = []
    for level, (colour, shape) in LOOKS.items():
        name, heirs = level_name(run, level), points("inherited", level)
        layers.append(dots(name, points("measured", level), colour, shape))
        layers.append(dots(f"{name}, inherited", heirs, colour, shape, hollow=True, size=3.2))
    if (leader := run.leader) and leader.id in at:
        ring = [(at[leader.id], leader.fitness)]
        layers.append(dots(f"{leader_title(run)}, {leader.id}", ring, INK, hollow=True, size=9))
    return layers


def _fitness(run: RunView) -> Axis:
    return {"label": fitness_label(run), "focus": _focus(run)}


def _focus(run: RunView) -> tuple[float, float] | None:
    """Without outliers, and without a tail of poor designs that would dwarf the search's gain."""
    everyone = run.candidates.values()
    measured = [c.fitness for c in everyone if c.source == "measured" and c.fitness is not None]
    landmarks = (run.leader, run.starter, run.records[-1])
    keep = [c.fitness for c in landmarks if c and c.fitness is not None]
    low, high = without_outliers(measured, keep) or (min(measured + keep), max(measured + keep))
    best, gain = keep[-1], max(keep) - min(keep)
    reach = max(MOST_GAINS * gain, abs(median(measured) - best)) if gain else math.inf
    near = [value for value in measured if low <= value <= high and abs(value - best) <= reach]
    return narrower(near + keep, measured)


def positions(run: RunView) -> dict[str, float]:
    """A candidate's evaluation, or for one that used none, a place between two evaluations."""
    at: dict[str, float] = {}
    used = 0
    for evaluated, group in groupby(run.candidates.values(), lambda c: c.evaluated):
        names = [candidate.id for candidate in group]
        step = 1 if evaluated else 1 / (len(names) + 1)
        at |= {name: round(used + step * n, 3) for n, name in enumerate(names, 1)}
        used += len(names) * evaluated
    return at
