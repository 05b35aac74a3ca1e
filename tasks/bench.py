"""Describing a task and measuring algorithms on it, without running its code in this process."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ..core.algorithm import Algorithm
from ..core.brief import Brief, Measurement, Split, TaskRef
from ..core.errors import TaskError, UsageError
from ..sandbox.confinement import Confinement, prove_confinement
from ..sandbox.parcel import ROOT, pack
from ..sandbox.pool import Executor, LocalPool
from ..sandbox.worker import Json
from .naming import task_ref, under

if TYPE_CHECKING:
    from ..sandbox.cluster import Cluster

__all__ = ["Bench", "Confinement", "prove_confinement", "task_ref"]

_JUDGE = f"{__package__}.judging:Judge"
_SENT = "docs/scaling.md says which files are sent to the workers."
_log = logging.getLogger(__name__)


class Bench:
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
        cluster: "Cluster | None" = None,
    ) -> None:
        self._ref, self._workers, self._cluster = ref, workers, cluster
        self._rules = {"confined": confined, "memory_mb": memory_mb}
        self._parcel = b""
        setup = {"ref": ref.model_dump(mode="json"), **self._rules}
        self._pool = LocalPool(_JUDGE, setup, workers)
        self._executor: Executor = self._pool
        self._opened: list[Executor] = [self._pool]

    async def describe(self, stored: Brief | None = None) -> Brief:
        """Load and check the task. The calibration of `stored` is reused if the task is its own."""
        known = stored.model_dump(include={"fingerprint", "calibration"}) if stored else None
        job = {"do": "describe", "stored": known}
        reply = await self._pool.run({**job, "first": True})
        if not reply:
            # Loading made a file, such as a cache, that later loads may read and fingerprint.
            await self._pool.close()
            reply = await self._pool.run({**job, "first": False})
        brief = Brief.model_validate(reply)
        if self._cluster:
            await self._move_to_cluster(brief)
        return brief

    def workers_for(self, handler: str, **setup: object) -> Executor:
        """More workers where this bench has its own, once it has described the task.

        `handler` gets the task as `ref`. They are closed with the bench.
        """
        ref = under(ROOT, self._ref) if self._cluster else self._ref
        whole: Json = {"ref": ref.model_dump(mode="json"), **setup}
        if self._cluster:
            from ..sandbox.cluster_pool import ClusterPool  # Dask is an extra

            self._opened.append(ClusterPool(self._cluster, handler, whole, self._parcel))
        else:
            self._opened.append(LocalPool(handler, whole, self._workers))
        return self._opened[-1]

    async def _move_to_cluster(self, brief: Brief) -> None:
        listing = await self._pool.run({"do": "inventory"})
        await self._pool.close()
        paths = [Path(path) for path in listing["paths"]]
        self._parcel = pack(paths)
        if count := sum(path.is_file() for path in paths):
            size = f"{len(self._parcel) / 1e3:,.1f} kB"
            _log.info("Files of the task to send to each worker: %d (%s).", count, size)
        declared = [ROOT + path for path in listing["declared"]]
        self._executor = self.workers_for(_JUDGE, **self._rules, declared=declared)
        try:
            there = await self._executor.run({"do": "identify"})
        except UsageError as error:
            raise UsageError(f"{error}\nThe task loads on this machine. {_SENT}") from None
        if there["fingerprint"] != brief.fingerprint:
            raise UsageError(f"The task {brief.name} reads other files on the cluster. {_SENT}")

    async def measure(
        self,
        brief: Brief,
        algorithm: Algorithm,
        split: Split,
        seed: int,
        time_limit: float,
        *,
        only: int | None = None,
        sketch: bool = False,
    ) -> Measurement:
        """A candidate's failure is in the result. The task's own failure is a `TaskError`."""
        job = {
            "do": "measure",
            "fingerprint": brief.fingerprint,
            "calibration": brief.calibration.get(split),
            "code": algorithm.code,
            "split": split,
            "seed": seed,
            "time_limit": time_limit,
            "only": only,
            "sketch": sketch,
        }
        try:
            return Measurement.model_validate(await self._executor.run(job))
        except UsageError as error:  # the task loaded once, so it has been broken since
            raise TaskError(str(error)) from None

    async def close(self) -> None:
        for executor in self._opened:
            await executor.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *details: object) -> None:
        await self.close()
