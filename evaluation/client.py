"""Describing a task and measuring algorithms on it, without running its code in this process."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ..core.algorithm import Algorithm
from ..core.errors import TaskError, UsageError, changed_meanwhile
from ..core.task_info import Inputs, Measurement, Split, TaskInfo, TaskRef
from ..sandbox.cluster.bundle import ROOT, pack
from ..sandbox.confine.self_test import Confinement, prove_confinement
from ..sandbox.workers.patience import Patience
from ..sandbox.workers.pool import Executor, LocalPool
from ..sandbox.workers.worker import Json
from ..tasks.registry import task_ref, with_files
from .messages import (
    DescribeJob,
    DescribeReply,
    IdentifyJob,
    InventoryJob,
    InventoryReply,
    MeasureJob,
    MeasureReply,
)

if TYPE_CHECKING:
    from ..sandbox.cluster.client import Cluster

__all__ = ["Confinement", "TaskClient", "prove_confinement", "task_ref"]

_WORKER = f"{__package__}.worker:TaskWorker"
_SENT = "docs/scaling.md says which files are sent to the workers."
_SPLITS = {"trial": "trial", "train": "training", "holdout": "held-out"}
_MOST_OUTPUTS = 1000
_log = logging.getLogger(__name__)


class TaskClient:
    """Workers start on demand. It may be used from one event loop after another.

    With a cluster, the task is still described on this machine, and measured there from then on.
    """

    def __init__(
        self,
        ref: TaskRef,
        *,
        workers: int | None = None,
        confined: bool = True,
        memory_mb: int = 2048,
        instance_seconds: float | None = None,
        cluster: "Cluster | None" = None,
    ) -> None:
        self._ref, self._workers, self._cluster = ref, workers, cluster
        self._rules = {
            "confined": confined,
            "memory_mb": memory_mb,
            "instance_seconds": instance_seconds,
        }
        self._bundle = b""
        setup = {"ref": ref.model_dump(mode="json"), **self._rules}
        self._pool = LocalPool(_WORKER, setup, workers)
        self._executor: Executor = self._pool
        self._opened: list[Executor] = [self._pool]
        self._fingerprint = ""
        self._patience = Patience()
        self.inputs = Inputs()
        """Those of the task as it was described, and those that measurements have used since."""
        self.on_inputs: Callable[[Inputs], None] = lambda _: None

    @property
    def patience(self) -> float:
        """Seconds beyond which a measurement takes unusually long."""
        return self._patience.seconds

    async def describe(self) -> TaskInfo:
        """Load and check the task."""
        return (await self.examine(None, None))[0]

    async def examine(
        self, stored: TaskInfo | None, inputs: Inputs | None
    ) -> tuple[TaskInfo, list[str]]:
        """The task, and what has changed since it was as `stored` and `inputs` say.

        If nothing has, it keeps its calibration.
        """

        async def ask(first: bool) -> Json:
            job = DescribeJob(
                stored=stored, inputs=inputs, runs_here=not self._cluster, first=first
            )
            running = self._pool.run(job.model_dump())
            return await Patience().wait(running, "the task to load and calibrate")

        if not (answer := await ask(first=True)):
            # Loading made a file, such as a cache, that later loads will read.
            await self._pool.close()
            answer = await ask(first=False)
        reply = DescribeReply.model_validate(answer)
        self.inputs, self._fingerprint = reply.inputs, reply.task_info.fingerprint
        if self._cluster:
            await self._move_to_cluster(reply.task_info)
        return reply.task_info, reply.changes

    def workers_for(self, handler: str, **setup: object) -> Executor:
        """More workers where this client has its own, once it has described the task.

        `handler` gets the task as `ref`. They are closed with the client.
        """
        ref = with_files(self._ref, lambda path: ROOT + path) if self._cluster else self._ref
        whole: Json = {"ref": ref.model_dump(mode="json"), **setup}
        if self._cluster:
            from ..sandbox.cluster.pool import ClusterPool  # Dask is an extra

            self._opened.append(ClusterPool(self._cluster, handler, whole, self._bundle))
        else:
            self._opened.append(LocalPool(handler, whole, self._workers))
        return self._opened[-1]

    async def _move_to_cluster(self, task_info: TaskInfo) -> None:
        listing = InventoryReply.model_validate(await self._pool.run(InventoryJob().model_dump()))
        here = await self._pool.run(IdentifyJob().model_dump())
        await self._pool.close()
        paths = [Path(path) for path in listing.paths]
        self._bundle = pack(paths)
        if count := sum(path.is_file() for path in paths):
            size = f"{len(self._bundle) / 1e3:,.1f} kB"
            _log.info("Files of the task to send to each worker: %d (%s).", count, size)
        declared = [ROOT + path for path in listing.declared]
        self._executor = self.workers_for(_WORKER, **self._rules, declared=declared)
        try:
            there = await self._executor.run(IdentifyJob().model_dump())
        except UsageError as error:
            raise UsageError(f"{error}\nThe task loads on this machine. {_SENT}") from None
        if there != here:
            raise UsageError(f"The task {task_info.name} reads other files on the cluster. {_SENT}")

    async def measure(
        self,
        task_info: TaskInfo,
        algorithm: Algorithm,
        split: Split,
        seed: int,
        time_limit: float,
        *,
        only: int | None = None,
        sketch: bool = False,
        explain: bool = False,
        to_beat: dict[int, float] | None = None,
        who: str = "an algorithm",
    ) -> Measurement:
        """A candidate's failure is in the result. The task's own failure is a `TaskError`."""
        job = MeasureJob(
            fingerprint=self._fingerprint,
            calibration=task_info.calibration.get(split),
            code=algorithm.code,
            split=split,
            seed=seed,
            time_limit=time_limit,
            only=only,
            sketch=sketch,
            explain=explain,
            to_beat=to_beat,
        )
        what = f"{who} on the {_SPLITS[split]} instances"
        return await self.run(self._executor, job.model_dump(), what)

    async def run(self, workers: Executor, job: Json, what: str) -> Measurement:
        """A measurement by this client's workers, or by those of `workers_for`."""
        running = workers.run({**job, "fingerprint": self._fingerprint})
        what += ". If this never ends, look at the task's oracle and score, which have no limit"
        try:
            reply = MeasureReply.model_validate(await self._patience.wait(running, what))
        except UsageError as error:  # the task loaded once, so it has been broken since
            raise TaskError(str(error)) from None
        if not self._cluster:  # which has copies of the files, under other paths
            self._learn(reply.inputs)
        return reply.measurement

    def _learn(self, news: dict[str, str | None]) -> None:
        known = dict(self.inputs.digests)
        room = _MOST_OUTPUTS - list(known.values()).count(None)
        for path, state in news.items():
            if state is None and (path in known or (room := room - 1) >= 0):
                known[path] = None
            elif state and known.setdefault(path, state) not in (state, None):
                raise changed_meanwhile(
                    path, " If the task itself writes it, end its name in .log."
                )
        if known != self.inputs.digests:
            self.inputs = self.inputs.model_copy(update={"digests": known})
            self.on_inputs(self.inputs)

    async def close(self) -> None:
        for executor in self._opened:
            await executor.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *details: object) -> None:
        await self.close()
