"""Noticing that a run's task has changed, so that two fitness scales never mix."""

import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from statistics import fmean

from ...checkpoints.store import RunStore
from ...core.errors import TaskError
from ...core.evaluator import STARTER_TIME_LIMIT
from ...core.seeds import seeds
from ...core.task_info import SCORING_REVISION, Measurement, TaskInfo
from ...evaluation.client import TaskClient
from ...tasks.registry import task_files

OUR_CHANGE = "this version of stable-aad scores differently from the one that measured them"
_TRIES = 5
_NOISE_RANGES = 10
"""A stored score is no noise if it lies this many times the tries' range from their mean."""


async def find_change(
    client: TaskClient, store: RunStore, *, probe: bool = True
) -> tuple[TaskInfo, str | None]:
    """The task as it is now, and why the run's scores may not hold on it, if they may not.

    With `probe`, a stored measurement is repeated too, for the changes that no file shows.
    """
    header = store.header()
    now, changes = await client.examine(header.task_info, store.inputs())
    if header.task_info.revision != SCORING_REVISION:
        return now, OUR_CHANGE
    if probe and not changes and task_files(header.task):
        changes = await _probe(client, store, now)
    return now, in_words(changes) if changes else None


async def _probe(client: TaskClient, store: RunStore, now: TaskInfo) -> list[str]:
    """With the run's first algorithm that works, since its score is the oldest."""
    (seed,) = seeds(store.header().seed, "evaluation", 1)
    for c in [c for c in store.records.candidates().values() if c.source == "measured"][:1]:
        limit = max(STARTER_TIME_LIMIT, 10 * c.result.cpu_seconds)
        stored = Measurement(**store.records.latest_measurement(c.code_hash, seed))
        again = partial(client.measure, now, c.algorithm, "train", seed, limit, who=c.id)
        with suppress(TaskError):  # the run will meet that fault itself, and pause
            if await has_moved(stored, again):
                return [f"something that {c.id}'s score depends on"]
    return []


async def has_moved(stored: Measurement, measure: Callable[[], Awaitable[Measurement]]) -> bool:
    """Whether a measurement no longer repeats, by more than an unseeded simulator's noise."""
    means = []
    for _ in range(_TRIES):
        again = await measure()
        # A limit that was lowered, or a busy machine, is no change of the task.
        if not difference(stored, again) or again.cause in ("time", "memory"):
            return False
        means += [fmean(again.scores)] if again.scores else []
        if len(means) > 1 and min(means) <= fmean(stored.scores) <= max(means) > min(means):
            return False
    if not means:
        return True
    return abs(fmean(stored.scores) - fmean(means)) >= _NOISE_RANGES * (max(means) - min(means))


def in_words(changes: list[str]) -> str:
    named = [*changes[:3], f"{len(changes) - 3} more"] if len(changes) > 4 else changes
    return f"of a change in {', '.join(named)}"


def reworded(stored: TaskInfo, now: TaskInfo) -> TaskInfo:
    """The stored task in today's words. Its starting algorithms are part of the record."""
    purposes = {info.name: info.purpose for info in now.components}
    components = tuple(
        r.model_copy(update={"purpose": purposes[r.name]}) for r in stored.components
    )
    words = {"description": now.description, "context": now.context, "components": components}
    return stored.model_copy(update=words | {"program": now.program, "score_name": now.score_name})


def difference(stored: Measurement, again: Measurement) -> str | None:
    if stored.cause != again.cause or len(stored.scores) != len(again.scores):
        return f"It {_fate(stored)} in the record, and now it {_fate(again)}."
    pairs = zip(stored.scores, again.scores, strict=True)
    if all(math.isclose(old, new, rel_tol=1e-9, abs_tol=1e-12) for old, new in pairs):
        return None
    return f"The scores were {list(stored.scores)}, and are now {list(again.scores)}."


def _fate(measurement: Measurement) -> str:
    return f"fails ({measurement.cause})" if measurement.cause else "succeeds"
