"""`replay`: the graph runs again on the record alone, and its decisions are compared with it."""

import asyncio
import logging
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, Literal

from ...checkpoints.place import Place
from ...checkpoints.records import Kind
from ...checkpoints.saver import copy_checkpoints, find_checkpoint, open_saver
from ...checkpoints.store import RunStore
from ...core.algorithm import Algorithm, Value
from ...core.errors import Fault
from ...core.questions import A, Question
from ...core.task_info import Measurement
from ...evaluation.client import TaskClient
from ...nodes.events import Listener
from ...nodes.runtime.context import RunContext
from ...prompts.rendering import renderings
from ..resources import Resources, locate_task, workers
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
        context = _Replay(store, {}, client, resources.background.loop, workers(chosen), listener)
        context.reevaluate = reevaluate
        return resources.wait(context.play(scratch))


class _Stop(Fault):
    """The record ends or differs here."""


class _Replay(RunContext):
    """A context that only reads."""

    reevaluate = False

    async def play(self, scratch: Path) -> Replayed:
        self._differences: list[tuple[Place, str]] = []
        self._reworded: set[str] = set()
        self._reevaluated = 0
        self._was_finished = self.store.status()[0] == "finished"
        try:
            async with open_saver(scratch) as saver:
                finished = not await advance(self, saver)
        except _Stop:
            finished = False
        first = min(self._differences, key=lambda pair: _order(pair[0]), default=None)
        return Replayed(
            matches=first is None,
            steps=self.steps,
            finished=finished,
            reevaluated=self._reevaluated,
            difference=first and Difference(place=first[0].key, what=first[1]),
            reworded=sorted(self._reworded),
            from_record=sorted(self.taken),
        )

    async def ask(self, place: Place, question: Question[A]) -> A:
        calls = self.store.calls.under(place.key)
        if calls and calls[0].prompt not in renderings(question):
            self._reworded.add(question.step)
        return await super().ask(place, question)

    async def recall(self, place: Place, kind: Kind, find_out: Callable[[], Awaitable[Any]]) -> Any:
        stored = self._stored(place)
        if kind == "measurement" and self.reevaluate and self.on_latest_scale:
            again = await find_out()
            self._reevaluated += 1
            if what := difference(Measurement(**stored), Measurement(**again)):
                self._differences.append((place, what))
        await asyncio.sleep(0)
        return stored

    def settle(self, place: Place, kind: Kind, value: Any) -> Any:
        value = super().settle(place, kind, value)
        if self._differences and place.candidate is None:  # offspring all finish, to find the first
            raise _Stop
        return value

    def _store_decision(self, place: Place, kind: Kind, value: Any) -> None:
        self._stored(place)

    def _mismatch(self, place: Place, change: str) -> None:
        self._differences.append((place, change))

    def tell(self, text: str) -> None:
        pass

    def keep(self, algorithm: Algorithm, place: Place) -> dict[str, str]:
        return self.store.records.remember(algorithm)

    def set_status(self, status: Literal["paused", "finished"]) -> None:
        pass

    def stall(self, reason: str) -> None:
        pass

    def _stored(self, place: Place) -> Any:
        if (stored := self.store.records.get(place)) is not None:
            return stored
        self._require_undecided(place)
        phase_ended = self.store.records.get(Place(place.phase, "update_archive")) is not None
        if self._was_finished or (phase_ended and place.node != "audit"):
            self._differences.append((place, "The record has no such step."))
        raise _Stop


def _order(place: Place) -> tuple[int, int]:
    return place.tick, int(place.candidate[1:]) if place.candidate else 10**9
