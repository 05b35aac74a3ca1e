"""The wall time of a run with a slow model, beside its longest chain of dependent calls."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from stable_aad.checkpoints.place import TICKS_PER_PHASE
from stable_aad.core.settings import Settings
from tests.support.model_server import ModelServer
from tests.support.scripted import TOY, reply, sql

from .figures import Figure
from .processes import search

DELAY = 2.0
CONCURRENCIES = (8, 16)


def measure(folder: Path, quick: bool) -> Iterator[Figure]:
    # At once, since they mostly sleep. What they take from each other counts against them.
    with ThreadPoolExecutor() as threads:
        concurrencies = sorted({Settings().concurrency, *CONCURRENCIES})
        yield from threads.map(partial(_figure, folder, quick), concurrencies)


def _figure(folder: Path, quick: bool, concurrency: int) -> Figure:
    run, size = folder / str(concurrency), {"evaluations": 20} if quick else {}
    with ModelServer(_slowly) as server:
        model = {"model": "scripted", "base_url": server.url}
        cost = search(TOY, run, **model, **size, concurrency=concurrency)
    calls = sql(run, "SELECT tick, place FROM calls")
    chain, phases = longest_chain(calls), len({tick // TICKS_PER_PHASE for tick, _ in calls})
    default = " (the default)" if concurrency == Settings().concurrency else ""
    return Figure(
        f"Wall time over the longest chain of calls, `--concurrency {concurrency}`{default}",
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
