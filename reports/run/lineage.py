"""Where each component of the champion came from."""

from dataclasses import dataclass
from itertools import pairwise

from ...checkpoints.run_view import RunView
from ...core.algorithm import Candidate, Component
from ..html.charts import GREY, PALE, Chart, chart, dots, lines
from .words import LOOKS, level_name, tooltip


@dataclass(frozen=True)
class Link:
    """One algorithm that a component passed through."""

    candidate: Candidate
    changed: bool
    """Its code was new here. That holds for the first link too."""


def trace(run: RunView, candidate: Candidate, name: str) -> list[Link]:
    """Oldest first. At a crossover it follows the parent that has more of the component's lines."""
    links = []
    while True:
        part = candidate.algorithm.components[name]
        carried = candidate.host and candidate.space != name
        ids = [candidate.host] if candidate.host and carried else candidate.parents
        sources = [run.candidates[source] for source in ids]
        same = next((s for s in sources if _same(part, s.algorithm.components[name])), None)
        links.append(Link(candidate, changed=same is None))
        if not sources:
            return links[::-1]
        candidate = same or max(
            sources, key=lambda source: shared_lines(part.code, source.algorithm.text(name))
        )


def lineage(run: RunView) -> dict[str, list[Link]]:
    return (
        {name: trace(run, run.leader, name) for name in run.task_info.names} if run.leader else {}
    )


def lineage_chart(run: RunView, traces: dict[str, list[Link]]) -> Chart:
    marks = [
        (link, (link.candidate.phase, y, tooltip(link.candidate), link.candidate.id))
        for y, links in enumerate(traces.values())
        for link in links
    ]
    paths = [[a[:2], b[:2]] for (_, a), (_, b) in pairwise(marks) if a[1] == b[1]]
    carried = [point for link, point in marks if not link.changed]
    layers = [lines("", paths, PALE)]
    for level, (colour, shape) in LOOKS.items():
        new = [point for link, point in marks if link.changed and link.candidate.level == level]
        name = "Origin" if level == "initial" else f"Changed ({level_name(run, level).lower()})"
        layers.append(dots(name, new, colour, shape, size=6))
    layers.append(dots("Passed on unchanged", carried, GREY, hollow=True, size=3.5))
    return chart("Lineage", layers, {"label": "Phase", "whole": True}, {"names": list(traces)})


def _same(a: Component, b: Component) -> bool:
    return a.code == b.code or a.code_hash == b.code_hash


def shared_lines(a: str, b: str) -> int:
    return len(set(a.splitlines()) & set(b.splitlines()))
