"""How long to wait for the task's own code, which has no time limit, before saying so."""

import asyncio
import logging
import time
from collections.abc import Awaitable
from typing import TypeVar

T = TypeVar("T")

PATIENCE = 10.0
"""Seconds. No shorter wait is ever called long."""
_log = logging.getLogger(__name__)


class Patience:
    def __init__(self) -> None:
        self._longest = 0.0
        self._quiet_until = 0.0

    @property
    def seconds(self) -> float:
        """A wait beyond this is unusual for the task."""
        return max(PATIENCE, 3 * self._longest)

    async def wait(self, work: Awaitable[T], what: str) -> T:
        """It says what it waits for, at ever longer intervals, and once for all who wait."""
        began, task = time.monotonic(), asyncio.ensure_future(work)
        try:
            while not (await asyncio.wait([task], timeout=PATIENCE))[0]:
                now = time.monotonic()
                if now - began >= self.seconds and now >= self._quiet_until:
                    self._quiet_until = now + (now - began)
                    _log.warning("Still waiting, after %.0f s, for %s.", now - began, what)
        finally:
            task.cancel()
            await asyncio.wait([task])
        self._longest = max(self._longest, time.monotonic() - began)
        return task.result()
