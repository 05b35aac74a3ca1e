"""Every candidate's fitness against the evaluations used."""

import math
from itertools import groupby
from statistics import median

from ...checkpoints.run_view import RunView
from ..html.charts import INK, RED, Chart, chart, dots, lines, narrower, steps, without_outliers
from ..html.text import direction
from .words import LOOKS, leader_title, level_name, tooltip

MOST_GAINS = 5
"""The fitness axis spans at most this many times the gain, if half the candidates still show."""


def convergence(run: RunView) -> Chart | None:
    if run.leader is None:
        return None
    at, everyone = positions(run), run.candidates.values()

    def points(source: str, level: str | None = None) -> list[tuple[object, ...]]:
        chosen = (c for c in everyone if c.source == source and level in (None, c.level))
        return [(at[c.id], c.fitness, tooltip(c), c.id) for c in chosen]

    best = [(at[c.id], c.fitness) for c in run.records]
    layers = [lines("Best measured", [steps([*best, (max(at.values()), best[-1][1])])], INK)]
    for level, (colour, shape) in LOOKS.items():
        name, heirs = level_name(run, level), points("inherited", level)
        layers.append(dots(name, points("measured", level), colour, shape))
        layers.append(dots(f"{name}, inherited", heirs, colour, shape, hollow=True, size=3.2))
    layers.append(dots("Failed", points("failed"), RED, "cross"))
    leader = [(at[run.leader.id], run.leader.fitness)]
    layers.append(dots(f"{leader_title(run)}, {run.leader.id}", leader, INK, hollow=True, size=9))
    return chart(
        "Convergence",
        layers,
        {"label": "Evaluations used", "whole": True},
        {"label": f"Fitness ({direction(run.task_info.maximize)})", "focus": _focus(run)},
        height=340,
        strip="failed" if points("failed") else "",
    )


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
