"""Refusing to add to a run whose task has changed, so that two fitness scales never mix."""

import math

from ..checkpoints.place import Place
from ..checkpoints.store import RunStore
from ..core.brief import Measurement
from ..core.errors import StableError
from ..core.evaluator import STARTER_TIME_LIMIT
from ..core.seeds import seeds
from ..nodes.context import measurement_place
from ..tasks.bench import Bench


async def require_same_task(bench: Bench, store: RunStore, *, probe: bool = True) -> None:
    """With `probe`, a change to a file that the task names is judged by a score."""
    brief = store.header().brief
    now = await bench.describe(brief)
    if now.fingerprint != brief.fingerprint:
        what = f"The task {brief.name} has changed since the run began"
    elif probe and now.neighbours != brief.neighbours and (name := await _moved(bench, store)):
        what = f"A file that the task {brief.name} names has changed, and so has {name}'s score"
    else:
        return
    raise StableError(
        f"{what}, so new scores would not compare with the old. Restore it, or keep the designs"
        f" and score them again with `stable fork {store.folder} --remeasure --out DIR`."
    )


async def _moved(bench: Bench, store: RunStore) -> str | None:
    """The run's quickest algorithm, if it now scores differently. The file may be a mere log."""
    header = store.header()
    measured = (c for c in store.records.candidates().values() if c.source == "measured")
    if (c := min(measured, key=lambda c: c.cpu_seconds, default=None)) is None:
        return None
    (seed,) = seeds(header.seed, "evaluation", 1)
    place = measurement_place(Place(c.phase, "evaluate", c.id), c.algorithm, "train", seed)
    limit = max(STARTER_TIME_LIMIT, 10 * c.cpu_seconds)
    again = await bench.measure(header.brief, c.algorithm, "train", seed, limit)
    return c.id if difference(Measurement(**store.records.get(place)), again) else None


def difference(stored: Measurement, again: Measurement) -> str | None:
    if stored.cause != again.cause or len(stored.scores) != len(again.scores):
        return f"It {_fate(stored)} in the record, and now it {_fate(again)}."
    pairs = zip(stored.scores, again.scores, strict=True)
    if all(math.isclose(old, new, rel_tol=1e-9, abs_tol=1e-12) for old, new in pairs):
        return None
    return f"The scores were {list(stored.scores)}, and are now {list(again.scores)}."


def _fate(measurement: Measurement) -> str:
    return f"fails ({measurement.cause})" if measurement.cause else "succeeds"
