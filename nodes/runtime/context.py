"""What nodes reach the world through: the record, the designer and the workers."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from anyio import CapacityLimiter
from pydantic import TypeAdapter

from ...checkpoints.place import Place
from ...checkpoints.records import Kind
from ...checkpoints.solutions import Found
from ...core.algorithm import Algorithm, Candidate, Evaluation
from ...core.audit import best_starter
from ...core.errors import Fault
from ...core.evaluator import LEAST_TIME_LIMIT, combine, design_time_limit, time_limit
from ...core.questions import A, PromptContext, Question
from ...core.seeds import draws
from ...core.settings import Settings
from ...core.task_info import Measurement, Split, TaskInfo
from ...evaluation.client import TaskClient
from ...models.designer import Designer
from ..events import Busy, Listener
from .calls import ModelCalls
from .pause import PauseGate
from .record import RunRecord

T = TypeVar("T")
_log = logging.getLogger(__name__)
_adapter = cache(TypeAdapter)


class RunContext:
    """LangGraph's runtime context for one run. `api.open_run` makes it."""

    def __init__(
        self,
        record: RunRecord,
        designers: Mapping[str, Designer],
        client: TaskClient,
        loop: asyncio.AbstractEventLoop,
        workers: CapacityLimiter,
        listener: Listener | None = None,
    ) -> None:
        self.record, self.store, store = record, record.store, record.store
        self.header = store.header()
        self.opened = time.monotonic()
        self.minute_limit: float | None = None
        """For the command that has opened the run."""
        self.scale = len(store.records.remeasurements())
        """That of the node at work, so that the run's past sees the scores that it had."""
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
            {"call": CapacityLimiter(latest.calls_at_once), "measurement": workers}, self._tell_busy
        )
        self._calling = ModelCalls(store.calls, self.gate, latest)
        self._designers = designers
        self._client = client
        self._measuring: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        """By place, so that what two offspring need is measured once."""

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

    def time_limit(self, state: Mapping[str, Any]) -> float:
        """CPU seconds for one pass over the training instances, in the state's phase."""
        default = state["default_time_limit"] or LEAST_TIME_LIMIT
        return time_limit(self.settings(state["phase"]), self.task_info, default)

    def design_time_limit(self, state: Mapping[str, Any]) -> float:
        """The same, for an algorithm that the search has made."""
        settings = self.settings(state["phase"])
        starter = (
            best_starter(self.before(state["phase"])) if settings.relative_time_limit else None
        )
        return design_time_limit(settings, self.time_limit(state), starter)

    def prompt_context(self, place: Place, state: Mapping[str, Any]) -> PromptContext:
        settings = self.settings(place.phase)
        return PromptContext(
            self.task_info,
            self.design_time_limit(state),
            settings.method_info.insights,
            seed=draws(settings.seed, place.phase, 0, place.key).getrandbits(31),
            request=place.key,
            hint=settings.hint,
            instance_time_limit=settings.instance_time_limit,
            one_call=settings.method_info.one_call,
        )

    async def ask(self, place: Place, question: Question[A]) -> A:
        adapter = _adapter(question.answer_type)

        async def answer() -> dict[str, Any]:
            call = partial(self._calling.call, place, question.step)
            value, by = await self._designers[question.step].answer(question, call)
            return {"answer": adapter.dump_python(value, mode="json"), "by": by}

        return adapter.validate_python(
            (await self.record.answer(place, question, answer))["answer"]
        )

    async def compute(self, place: Place, kind: Kind, function: Callable[[], T]) -> T:
        """JSON data that may differ between versions of a library, so a run keeps its own."""
        return await self.record.recall(place, kind, partial(asyncio.to_thread, function))

    async def measure(
        self,
        place: Place,
        algorithm: Algorithm,
        split: Split,
        seed: int,
        time_limit: float,
        *,
        sketch: bool = False,
        explain: bool = False,
        changed_task: TaskInfo | None = None,
    ) -> Measurement:
        """The algorithm's result for one seed, from the record or from a child process.

        With `changed_task`, it is one for the run's next scale.
        """
        place = measurement_place(place, algorithm, split, seed)
        task_info, scale = changed_task or self.task_info, self.scale + bool(changed_task)
        solutions, keeping = self.store.solutions, self.record.writable and split != "trial"

        async def run() -> Any:
            async with self.gate.work("measurement"):
                measuring = self._client.measure(
                    task_info,
                    algorithm,
                    split,
                    seed,
                    time_limit,
                    sketch=sketch,
                    explain=explain,
                    to_beat=solutions.to_beat(scale, split) if keeping else None,
                    who=place.candidate or "an algorithm",
                )
                result = await self.gate.unless_closed(measuring, self._client.patience)
            found = (Found(solution, seed, algorithm.code_hash) for solution in result.solutions)
            solutions.add(scale, split, place, found, task_info)
            return result.model_dump(mode="json", exclude={"solutions"}, exclude_defaults=True)

        async with self._measuring.setdefault(place.key, asyncio.Lock()):
            return Measurement.model_validate(await self.record.recall(place, "measurement", run))

    async def evaluate(
        self,
        place: Place,
        algorithm: Algorithm,
        seeds: Sequence[int],
        limit: float,
        *,
        explain: bool = False,
    ) -> Evaluation:
        """On the training instances."""
        runs = (self.measure(place, algorithm, "train", s, limit, explain=explain) for s in seeds)
        return combine(seeds, await asyncio.gather(*runs))

    def tell(self, text: str) -> None:
        """Progress within a long step."""
        if self.record.writable:
            _log.info("%s", text)

    def stall(self, reason: str) -> None:
        """Pause before the next node, since going on would only waste calls."""
        if self.record.writable and self.on_latest_scale:
            self.gate.close(Fault(reason))

    def _tell_busy(self) -> None:
        if self.listener:
            self.listener(Busy(self.gate.busy["call"], self.gate.busy["measurement"]))


def measurement_place(place: Place, algorithm: Algorithm, split: Split, seed: int) -> Place:
    """It names the code, so that a result is never taken for that of other code."""
    parts = (place.detail, algorithm.code_hash, split, str(seed))
    return replace(place, detail="/".join(part for part in parts if part))
