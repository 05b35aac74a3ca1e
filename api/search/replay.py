"""`replay`: the graph runs again on the record alone, and its decisions are compared with it."""

import asyncio
import logging
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...checkpoints.place import Place, tick
from ...checkpoints.records import Kind
from ...checkpoints.saver import copy_checkpoints, find_checkpoint, open_saver
from ...checkpoints.store import RunStore
from ...core.algorithm import Value
from ...core.errors import Fault
from ...core.questions import Question
from ...core.task_info import Measurement
from ...evaluation.client import TaskClient
from ...nodes.events import Listener
from ...nodes.runtime.context import RunContext
from ...nodes.runtime.record import Decided, RunRecord, Work
from ...prompts.rendering import renderings
from ..resources import Resources, locate_task
from ..settings import changed_settings
from .driver import advance
from .task_changes import difference, find_change

_log = logging.getLogger(__name__)


class Difference(Value):
    place: str
    """The step, such as `phase3/cluster` or `A17/evaluate/...`."""
    what: str


class Replayed(Value):
    matches: bool
    steps: int
    """Nodes that ran again."""
    finished: bool
    """False if the replay stopped at a difference, or where an unfinished run's record ends."""
    reevaluated: int
    """Measurements that were made again."""
    difference: Difference | None
    """The first."""
    reworded: list[str]
    """Steps whose prompt would be worded differently today. That is no mismatch."""
    from_record: list[str]
    """Steps that an earlier version decided by other rules. They were taken, and not checked."""


def replay(
    run: str | Path,
    *,
    start: str | int | None = None,
    reevaluate: bool = False,
    task: str | Path | None = None,
    listener: Listener | None = None,
    **settings: Any,
) -> Replayed:
    """Replay a run, from the checkpoint `start` if given. It needs no model, and changes nothing.

    With `reevaluate` the candidates run again too; `settings` are `workers` and `unconfined`.
    """
    with Resources() as resources:
        store = resources.enter_context(RunStore.open(Path(run)))
        scratch = Path(resources.enter_context(tempfile.TemporaryDirectory()))
        if start is not None:
            copy_checkpoints(store.folder, scratch, find_checkpoint(store.folder, start))
        header, chosen = store.header(), changed_settings(store.settings(), None, settings)
        client = TaskClient(header.task)
        if reevaluate:
            client = resources.client(
                locate_task(header, store.folder, task), chosen, trusted=False
            )
            _, change = resources.wait(find_change(client, store, probe=False))
            if change:
                _log.warning("Scores may differ from the record's, because %s.", change)
        record = _ReadOnly(store, reevaluate)
        limiter = resources.limiter(chosen)
        run_context = RunContext(record, {}, client, resources.background.loop, limiter, listener)
        record.is_current = lambda: run_context.on_latest_scale
        finished = resources.wait(_play(run_context, scratch))
    first = min(record.differences, key=lambda pair: _order(pair[0]), default=None)
    return Replayed(
        matches=first is None,
        steps=run_context.steps,
        finished=finished,
        reevaluated=record.reevaluated,
        difference=first and Difference(place=first[0].key, what=first[1]),
        reworded=sorted(record.reworded),
        from_record=sorted(record.taken),
    )


async def _play(run: RunContext, scratch: Path) -> bool:
    """Whether it reached the end."""
    try:
        async with open_saver(scratch) as saver:
            return not await advance(run, saver)
    except _Stop:
        return False


class _Stop(Fault):
    """The record ends or differs here."""


class _ReadOnly(RunRecord):
    """It notes what is missing or different, where a run's own would store or refuse."""

    writable = False
    is_current: Callable[[], bool]
    """Whether the node at work sees the task as it is now."""

    def __init__(self, store: RunStore, reevaluate: bool) -> None:
        super().__init__(store)
        self._reevaluate, self._was_finished = reevaluate, store.status()[0] == "finished"
        self.differences: list[tuple[Place, str]] = []
        self.reworded: set[str] = set()
        self.reevaluated = 0

    async def answer(self, place: Place, question: Question[Any], ask: Work) -> Any:
        calls = self.store.calls.under(place.key)
        if calls and calls[0].prompt not in renderings(question):
            self.reworded.add(question.step)
        return await super().answer(place, question, ask)

    async def recall(self, place: Place, kind: Kind, find_out: Work) -> Any:
        stored = await super().recall(place, kind, find_out)
        if kind == "measurement" and self._reevaluate and self.is_current():
            again = await find_out()
            self.reevaluated += 1
            if what := difference(Measurement(**stored), Measurement(**again)):
                self._differs(place, what)
        await asyncio.sleep(0)
        return stored

    def settle(self, place: Place, kind: Kind, value: Any) -> Any:
        value = super().settle(place, kind, value)
        if self.differences and place.candidate is None:  # offspring all finish, to find the first
            raise _Stop
        return value

    def _differs(self, place: Place, change: str) -> None:
        self.differences.append((place, change))

    def _missing(self, place: Place) -> None:
        super()._missing(place)
        phase_ended = self.get(Place(place.phase, "update_archive")) is not None
        if phase_ended and not place.candidate and place.tick == tick(place.phase, "offspring"):
            # A step that the phase's offspring share, such as the incumbent's runs in a race.
            made = (c for c in self._records.candidates().values() if c.phase == place.phase)
            if any(self._records.is_older(Place(c.phase, "outcome", c.id)) for c in made):
                raise Decided
        if self._was_finished or (phase_ended and place.node != "audit"):
            self._differs(place, "The record has no such step.")
        raise _Stop


def _order(place: Place) -> tuple[int, int]:
    return place.tick, int(place.candidate[1:]) if place.candidate else 10**9
