"""The wall time of a run with a slow model, beside its longest chain of dependent calls."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from stable_aad.checkpoints.place import TICKS_PER_PHASE
from tests.support.model_server import ModelServer
from tests.support.scripted import TOY, reply, sql

from .figures import Figure
from .processes import search

DELAY = 2.0


def measure(folder: Path, quick: bool) -> Iterator[Figure]:
    run, size = folder / "run", {"evaluations": 20} if quick else {}
    with ModelServer(_slowly) as server:
        model = {"model": "scripted", "base_url": server.url}
        cost = search(TOY, run, **model, **size)
    calls = sql(run, "SELECT tick, place FROM calls")
    chain, phases = longest_chain(calls), len({tick // TICKS_PER_PHASE for tick, _ in calls})
    yield Figure(
        "Wall time over the longest chain of calls",
        cost.wall / (chain * DELAY),
        "x",
        ("at most", 1.2),
        f"{cost.wall:.0f} s against {chain} calls of {DELAY:g} s;"
        f" {len(calls)} calls in {phases} phases, {cost.cpu:.0f} s of CPU",
    )


def longest_chain(calls: list[tuple[int, str]]) -> int:
    """From each call's tick and place.

    A tick is one node of the main graph, and waits for the one before. Within it, the calls of one
    offspring or of one question follow each other, and all else may overlap.
    """
    branches: dict[int, Counter[str]] = defaultdict(Counter)
    for tick, place in calls:
        branches[tick][place if place.startswith("phase") else place.partition("/")[0]] += 1
    return sum(max(lengths.values()) for lengths in branches.values())


def _slowly(prompt: str) -> str:
    time.sleep(DELAY)
    return reply(prompt)
