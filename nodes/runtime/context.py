"""What nodes reach the world through. Everything is looked up in the record before it is done."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, Literal, TypeVar

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from ...checkpoints.decisions import first_change
from ...checkpoints.place import Place
from ...checkpoints.records import Kind
from ...checkpoints.store import RunStore
from ...core.algorithm import Algorithm, Candidate
from ...core.errors import Fault, StableError
from ...core.evaluator import LEAST_TIME_LIMIT, Evaluation, combine
from ...core.questions import A, PromptContext, Question
from ...core.seeds import draws
from ...core.settings import Settings
from ...core.task_info import Measurement, Split, TaskInfo
from ...evaluation.client import TaskClient
from ...models.designer import Designer
from ..events import Busy, Listener
from .calls import ModelCalls
from .pause import PauseGate

T = TypeVar("T")
_log = logging.getLogger(__name__)
_adapter = cache(TypeAdapter)


class Decided(Exception):
    """An earlier revision of the method completed this offspring without this step."""


class RunContext:
    """LangGraph's runtime context for one run. `api.open_run` makes it."""

    def __init__(
        self,
        store: RunStore,
        designers: Mapping[str, Designer],
        client: TaskClient,
        loop: asyncio.AbstractEventLoop,
        workers: int,
        listener: Listener | None = None,
    ) -> None:
        self.store = store
        self.header = store.header()
        self.opened = time.monotonic()
        self.minute_limit: float | None = None
        """For the command that has opened the run."""
        self.scale = len(store.records.remeasurements())
        """That of the node at work, so that the run's past sees the scores that it had."""
        self.taken: set[str] = set()
        """The places whose decision is an earlier revision's, and was taken from the record."""
        self.loop = loop
        """Where all nodes do their work, whichever thread or loop the graph runs in."""
        self.listener = listener
        self.settings: Callable[[int], Settings] = cache(store.settings)
        """Those in force in a phase."""
        self.steps = 0
        """Nodes that have run since the run was opened."""
        self.idle = 0
        """Offspring in a row that used no evaluation, since the run was opened."""
        latest = store.settings()
        self.gate = PauseGate(
            {"call": latest.calls_at_once, "measurement": workers}, self._tell_busy
        )
        self._calling = ModelCalls(store.calls, self.gate, latest)
        self._designers = designers
        self._client = client

    @property
    def task_info(self) -> TaskInfo:
        later = self.store.records.remeasurements()[self.scale :]
        return later[0].before if later else self.header.task_info

    @property
    def repeats(self) -> int:
        done = self.store.records.remeasurements()[: self.scale]
        return done[-1].repeats if done else self.settings(0).repeats

    @property
    def on_latest_scale(self) -> bool:
        return self.scale == len(self.store.records.remeasurements())

    def candidates(self, ids: Iterable[str]) -> tuple[Candidate, ...]:
        known = self.store.records.candidates(self.scale)
        return tuple(known[name] for name in ids)

    def before(self, phase: int) -> list[Candidate]:
        """All candidates of earlier phases."""
        return [c for c in self.store.records.candidates(self.scale).values() if c.phase < phase]

    def keep(self, algorithm: Algorithm, place: Place) -> dict[str, str]:
        """Store an algorithm's components, and give the keys that stand for it in the state."""
        self.store.records.put_algorithm(algorithm, place)
        return self.store.records.remember(algorithm)

    def time_limit(self, state: Mapping[str, Any]) -> float:
        """CPU seconds for one pass over the training instances, in the state's phase."""
        stated = self.settings(state["phase"]).time_limit or self.task_info.time_limit
        return stated or state["default_time_limit"] or LEAST_TIME_LIMIT

    def prompt_context(self, place: Place, state: Mapping[str, Any]) -> PromptContext:
        settings = self.settings(place.phase)
        seed = draws(settings.seed, place.phase, 0, place.key).getrandbits(31)
        return PromptContext(self.task_info, self.time_limit(state), settings.insights, seed)

    async def ask(self, place: Place, question: Question[A]) -> A:
        adapter = _adapter(question.answer_type)

        async def answer() -> dict[str, Any]:
            call = partial(self._calling.call, place, question.step)
            value, by = await self._designers[question.step].answer(question, call)
            return {"answer": adapter.dump_python(value, mode="json"), "by": by}

        return adapter.validate_python((await self.recall(place, "answer", answer))["answer"])

    async def compute(self, place: Place, kind: Kind, function: Callable[[], T]) -> T:
        """JSON data that may differ between versions of a library, so a run keeps its own."""
        return await self.recall(place, kind, partial(asyncio.to_thread, function))

    async def measure(
        self,
        place: Place,
        algorithm: Algorithm,
        split: Split,
        seed: int,
        time_limit: float,
        sketch: bool = False,
        task_info: TaskInfo | None = None,
    ) -> Measurement:
        """The algorithm's result for one seed, from the record or from a child process."""
        place = measurement_place(place, algorithm, split, seed)
        who = place.candidate or "an algorithm"

        async def run() -> Any:
            async with self.gate.work("measurement"):
                measuring = self._client.measure(
                    task_info or self.task_info,
                    algorithm,
                    split,
                    seed,
                    time_limit,
                    sketch=sketch,
                    who=who,
                )
                result = await self.gate.unless_closed(measuring, self._client.patience)
            return result.model_dump(mode="json")

        return Measurement.model_validate(await self.recall(place, "measurement", run))

    async def evaluate(
        self, place: Place, algorithm: Algorithm, split: Split, seeds: Sequence[int], limit: float
    ) -> Evaluation:
        runs = (self.measure(place, algorithm, split, seed, limit) for seed in seeds)
        return combine(seeds, await asyncio.gather(*runs))

    async def recall(self, place: Place, kind: Kind, find_out: Callable[[], Awaitable[Any]]) -> Any:
        """What the run learns from outside: found out once, and stored before it is used."""
        if (value := self.store.records.get(place)) is None:
            self._require_undecided(place)
            value = await find_out()
            self.store.records.put(place, kind, value)
        return value

    def settle(self, place: Place, kind: Kind, value: Any) -> Any:
        """What the run decides, as JSON data. A node that runs again must decide the same."""
        stored, records = self.store.records.get(place), self.store.records
        if stored is None:
            self._store_decision(place, kind, value)
        elif change := first_change(stored, value):
            if records.is_older(place):
                self.taken.add(place.key)
                return stored
            self._mismatch(place, change)
        return to_jsonable_python(value)

    async def decide(self, place: Place, kind: Kind, work: Callable[[], Awaitable[Any]]) -> Any:
        """`settle` for a decision whose work an earlier revision may have done another way."""
        if self.store.records.is_older(place):
            self.taken.add(place.key)
            return self.store.records.get(place)
        return self.settle(place, kind, await work())

    def set_status(self, status: Literal["paused", "finished"]) -> None:
        self.store.set_status(status)

    def tell(self, text: str) -> None:
        """Progress within a long step."""
        _log.info("%s", text)

    def stall(self, reason: str) -> None:
        """Pause before the next node, since going on would only waste calls."""
        if self.on_latest_scale:
            self.gate.close(Fault(reason))

    def _require_undecided(self, place: Place) -> None:
        outcome = Place(place.phase, "outcome", place.candidate)
        if place.candidate and self.store.records.is_older(outcome):
            self.taken.add(outcome.key)
            raise Decided

    def _store_decision(self, place: Place, kind: Kind, value: Any) -> None:
        self.store.records.put(place, kind, value)

    def _mismatch(self, place: Place, change: str) -> None:
        raise StableError(
            f"{place.key} came out differently from the run's record: {change} To change a run's"
            " course, fork it."
        )

    def _tell_busy(self) -> None:
        if self.listener:
            self.listener(Busy(self.gate.busy["call"], self.gate.busy["measurement"]))


def measurement_place(place: Place, algorithm: Algorithm, split: Split, seed: int) -> Place:
    """It names the code, so that a result is never taken for that of other code."""
    parts = (place.detail, algorithm.code_hash, split, str(seed))
    return replace(place, detail="/".join(part for part in parts if part))
