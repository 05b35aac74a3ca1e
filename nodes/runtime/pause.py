"""Pausing without loss: no new work starts, and work in flight is finished and stored."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Literal, TypeVar

from anyio import CapacityLimiter

from ...core.errors import Fault

T = TypeVar("T")
Work = Literal["call", "measurement"]


class Interrupted(Fault):
    """The user asked for a pause."""


class PauseGate:
    """Limits the work in flight. LangGraph's `max_concurrency` would lose results in a crash."""

    def __init__(self, limits: dict[Work, CapacityLimiter], on_change: Callable[[], None]) -> None:
        self.reason: Exception | None = None
        self.busy: Counter[Work] = Counter()
        self._limits = limits
        self._on_change = on_change
        self._closed = asyncio.Event()
        self._idle = asyncio.Event()
        self._idle.set()

    def close(self, reason: Exception) -> None:
        self.reason = self.reason or reason
        self._closed.set()

    def check(self) -> None:
        if isinstance(self.reason, Fault):
            raise type(self.reason)(*self.reason.args)  # one object would gather tracebacks
        if self.reason:
            raise self.reason

    async def drained(self) -> None:
        await self._idle.wait()

    @asynccontextmanager
    async def work(self, kind: Work) -> AsyncIterator[None]:
        async with self._limits[kind]:
            self.check()
            self._count(kind, 1)
            try:
                yield
            except Exception as error:
                self.close(error)
                raise
            finally:
                self._count(kind, -1)

    async def unless_closed(self, waiting: Awaitable[T], patience: float = 0.0) -> T:
        """For a wait that may never end. A closed gate ends it `patience` s after it began."""
        task, closed = asyncio.ensure_future(waiting), asyncio.create_task(self._closed.wait())
        overdue = time.monotonic() + patience
        try:
            await asyncio.wait([task, closed], return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait([task], timeout=max(0.0, overdue - time.monotonic()))
            if not task.done():
                self.check()
            return task.result()
        finally:
            task.cancel()
            closed.cancel()

    def _count(self, kind: Work, change: int) -> None:
        self.busy[kind] += change
        if self.busy.total():
            self._idle.clear()
        else:
            self._idle.set()
        self._on_change()
