"""Describing a task and measuring algorithms on it, without running its code in this process."""

from typing import Self

from ..core.algorithm import Algorithm
from ..core.brief import Brief, Measurement, Split, TaskRef
from ..core.errors import TaskError, UsageError
from ..sandbox.confinement import Confinement, prove_confinement
from ..sandbox.pool import Executor, LocalPool
from .naming import task_ref

__all__ = ["Bench", "Confinement", "prove_confinement", "task_ref"]


class Bench:
    """Workers start on demand. It may be used from one event loop after another."""

    def __init__(
        self,
        ref: TaskRef,
        *,
        workers: int | None = None,
        confined: bool = True,
        memory_mb: int = 2048,
    ) -> None:
        setup = {"ref": ref.model_dump(mode="json"), "confined": confined, "memory_mb": memory_mb}
        self._pool = LocalPool(f"{__package__}.judging:Judge", setup, workers)
        self._executor: Executor = self._pool

    async def describe(self, stored: Brief | None = None) -> Brief:
        """Load and check the task. The calibration of `stored` is reused if the task is its own."""
        known = stored.model_dump(include={"fingerprint", "calibration"}) if stored else None
        job = {"do": "describe", "stored": known}
        reply = await self._executor.run({**job, "first": True})
        if not reply:
            # Loading made a file, such as a cache, that later loads may read and fingerprint.
            await self._pool.close()
            reply = await self._executor.run({**job, "first": False})
        return Brief.model_validate(reply)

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

    async def confinement(self) -> Confinement:
        return await prove_confinement()

    async def close(self) -> None:
        await self._pool.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *details: object) -> None:
        await self.close()
