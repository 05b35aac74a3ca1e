"""A limit on the jobs in flight that follows a number of workers, which may change."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

_POLL_SECONDS = 0.5


class Seats:
    """A semaphore whose size is `count()`. First come, first served."""

    def __init__(self, count: Callable[[], int]) -> None:
        self._count = count
        self._taken = 0
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()

    async def __aenter__(self) -> None:
        async with self._queue:
            while self._taken >= self._count():
                self._freed.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_POLL_SECONDS):
                        await self._freed.wait()
            self._taken += 1

    async def __aexit__(self, *error: object) -> None:
        self._taken -= 1
        self._freed.set()
