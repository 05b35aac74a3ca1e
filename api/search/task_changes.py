"""Noticing that a run's task has changed, so that two fitness scales never mix."""

import math

from ...checkpoints.store import RunStore
from ...core.task_info import SCORING_REVISION, Measurement, TaskInfo
from ...evaluation.client import TaskClient

OUR_CHANGE = "this version of stable-aad scores differently from the one that measured them"


async def find_change(client: TaskClient, store: RunStore) -> tuple[TaskInfo, str | None]:
    """The task as it is now, and why the run's scores may not hold on it, if they may not."""
    stored = store.header().task_info
    now, changes = await client.examine(stored, store.inputs())
    if stored.revision != SCORING_REVISION:
        return now, OUR_CHANGE
    return now, in_words(changes) if changes else None


def in_words(changes: list[str]) -> str:
    named = [*changes[:3], f"{len(changes) - 3} more"] if len(changes) > 4 else changes
    return f"of a change in {', '.join(named)}"


def reworded(stored: TaskInfo, now: TaskInfo) -> TaskInfo:
    """The stored task in today's words. Its starting algorithms are part of the record."""
    purposes = {role.name: role.purpose for role in now.components}
    roles = tuple(r.model_copy(update={"purpose": purposes[r.name]}) for r in stored.components)
    return stored.model_copy(update={"description": now.description, "components": roles})


def difference(stored: Measurement, again: Measurement) -> str | None:
    if stored.cause != again.cause or len(stored.scores) != len(again.scores):
        return f"It {_fate(stored)} in the record, and now it {_fate(again)}."
    pairs = zip(stored.scores, again.scores, strict=True)
    if all(math.isclose(old, new, rel_tol=1e-9, abs_tol=1e-12) for old, new in pairs):
        return None
    return f"The scores were {list(stored.scores)}, and are now {list(again.scores)}."


def _fate(measurement: Measurement) -> str:
    return f"fails ({measurement.cause})" if measurement.cause else "succeeds"
