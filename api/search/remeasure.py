"""Measuring a run's candidates again, so that it goes on with every reply on the task as it is."""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ...core.algorithm import Algorithm, Candidate, Evaluation, digest
from ...core.archive import duplicate
from ...core.errors import Fault, UsageError
from ...core.evaluator import (
    LEAST_TIME_LIMIT,
    STARTER_TIME_LIMIT,
    combine,
    default_time_limit,
    time_limit,
)
from ...core.remeasurement import RESULT_FIELDS, Remeasurement, with_result
from ...core.seeds import seeds
from ...core.task_info import Measurement, Split, TaskInfo
from ...evaluation.client import TaskClient
from ...nodes.runtime.context import RunContext

_log = logging.getLogger(__name__)


async def remeasure(run: RunContext, client: TaskClient, now: TaskInfo, change: str | None) -> None:
    """`change` is the one that was noticed, if any. Until the end, only measurements are stored."""
    if now.names != run.task_info.names:
        raise UsageError(
            f"The run's designs have the components {', '.join(run.task_info.names)}, and the"
            f" task now has {', '.join(now.names)}. Restore them, or start a new run."
        )
    await _Remeasuring(run, client, now).complete(change)


class _Remeasuring:
    def __init__(self, run: RunContext, client: TaskClient, now: TaskInfo) -> None:
        self._run, self._client, self._now = run, client, now
        self._store, self._settings = run.store, run.store.settings()
        self._candidates = dict(run.store.records.candidates())
        self._seeds = seeds(run.header.seed, "evaluation", self._settings.repeats)
        self._after = run.store.records.frontier()
        # An interrupted attempt's measurements serve again only under the same conditions.
        limits = self._settings.model_dump(
            include={"time_limit", "instance_time_limit", "memory_mb"}
        )
        conditions = [run.scale, now.model_dump(mode="json"), client.inputs.digests, limits]
        self._place = replace(self._after, detail=f"remeasuring/{digest(conditions)}")
        self._measured: set[str] = set()
        self._was_due = run.store.must_remeasure()

    async def complete(self, change: str | None) -> None:
        reason = change or "that was asked for"
        self._store.set_must_remeasure(True)  # so that a plain `resume` ends what was begun
        self._store.solutions.forget(self._run.scale + 1, but=self._place)
        everyone = list(self._candidates.values())
        due = [c for c in everyone if c.source in ("measured", "failed") and c.algorithm.components]
        if due:
            _log.info("Measuring the run's algorithms again (%d), because %s.", len(due), reason)
        await self._measure_all([c for c in due if c.operator == "start"], STARTER_TIME_LIMIT)
        limit = self._default_time_limit() or LEAST_TIME_LIMIT
        await self._measure_all([c for c in due if c.operator != "start"], limit)
        await self._inherit([c for c in everyone if c.source == "inherited"], limit)
        self._commit(reason)

    async def _measure_all(self, candidates: Sequence[Candidate], limit: float) -> None:
        async def measure(candidate: Candidate) -> None:
            first, *rest = self._seeds  # one at first, since a failure may take the whole limit
            runs = [await self._one(candidate.algorithm, "train", first, limit)]
            if runs[0].error is None:
                others = (self._one(candidate.algorithm, "train", seed, limit) for seed in rest)
                runs += await asyncio.gather(*others)
            result = combine(self._seeds, runs)
            self._candidates[candidate.id] = with_result(candidate, result, self._now)
            self._measured.add(candidate.id)
            if len(self._measured) % 10 == 0:
                _log.info("Measured again so far: %d.", len(self._measured))

        await asyncio.gather(*map(measure, self._distinct(candidates)))

    def _distinct(self, candidates: Sequence[Candidate]) -> Iterable[Candidate]:
        """Failures can repeat each other's code. Those that do become duplicates."""
        first = {self._candidates[name].code_hash: name for name in self._measured}
        for c in candidates:
            if (twin := first.setdefault(c.code_hash, c.id)) == c.id:
                yield c
            else:
                self._candidates[c.id] = duplicate(c, twin)

    async def _inherit(self, heirs: Sequence[Candidate], limit: float) -> None:
        """An heir takes its parent's new fitness, if it has one and the heir passes its trial."""
        (seed,) = seeds(self._run.header.seed, "trial", 1)
        trials = await asyncio.gather(
            *(self._one(c.algorithm, "trial", seed, limit) for c in heirs)
        )
        for heir, trial in zip(heirs, trials, strict=True):
            parent = self._candidates[heir.same_as or ""]
            if trial.error is None and parent.loss is not None:
                borrowed = {"result": Evaluation(fitness=parent.fitness), "loss": parent.loss}
                self._candidates[heir.id] = heir.model_copy(update=borrowed)
            else:
                await self._measure_all([heir], limit)

    async def _one(self, code: Algorithm, split: Split, seed: int, default: float) -> Measurement:
        limit = time_limit(self._settings, self._now, default)
        return await self._run.measure(
            self._place, code, split, seed, limit, explain=True, changed_task=self._now
        )

    def _default_time_limit(self) -> float | None:
        starts = (
            c for c in self._candidates.values() if c.operator == "start" and c.loss is not None
        )
        seconds = [c.result.cpu_seconds for c in starts]
        return default_time_limit(seconds) if seconds else None

    def _commit(self, reason: str) -> None:
        run, store, everyone = self._run, self._store, list(self._candidates.values())
        archive = self._settings.method_info.archive_of(everyone, self._settings.population)
        if not archive and any(c.loss is not None for c in store.records.candidates().values()):
            error = Counter(c.error for c in everyone if c.error).most_common(1)[0][0]
            store.records.remove(self._place)  # the mend may be one that no file shows
            store.set_must_remeasure(self._was_due)
            raise Fault(
                "No algorithm works on the task as it is now, so the run keeps its old scores."
                f" Most fail with:\n{error}"
            )
        remeasurement = Remeasurement(
            tick=self._after.tick,
            reason=reason,
            measured=len(self._measured),
            before=run.task_info,
            repeats=self._settings.repeats,
            results={c.id: c.model_dump(mode="json", include=RESULT_FIELDS) for c in everyone},
            archive=[member.id for member in archive],
            default_time_limit=self._default_time_limit(),
        )
        header = run.header.model_copy(update={"task_info": self._now})
        with store.atomic():
            if not archive and (mended := self._new_starters()):
                store.change_settings(store.records.last_phase() + 1, self._settings, mended)
            store.records.add_remeasurement(self._after, remeasurement)
            store.set_header(header)
            store.set_inputs(self._client.inputs)
            store.set_stale_from(self._after.tick)
            store.set_must_remeasure(False)
            store.set_status("paused")
        run.header, run.scale = header, run.scale + 1

    def _new_starters(self) -> dict[str, Algorithm]:
        """Where no starting algorithm worked, their code may be what was mended."""
        old = {algorithm.code_hash for algorithm in self._run.task_info.starters.values()}
        new = {name: a for name, a in self._now.starters.items() if a.code_hash not in old}
        return new if self._candidates else {}
