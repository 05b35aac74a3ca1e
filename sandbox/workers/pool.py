"""Workers on this machine. Threads wait on them, so nothing here belongs to an event loop."""

import asyncio
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

from ...core.errors import TaskError
from .worker import Json, Worker


class Executor(Protocol):
    async def run(self, job: Json) -> Json:
        """Have some `Worker` do the job. Cancelling it ends all that the job started."""
        ...

    async def close(self) -> None: ...


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass(eq=False)
class _Ticket:
    job: Json
    worker: Worker | None = None
    withdrawn: bool = False


class LocalPool:
    """Starts workers as jobs need them, and again if it is used after `close`."""

    def __init__(self, handler: str, setup: Json, size: int | None = None) -> None:
        self._handler = handler
        self._setup = setup
        self._size = size or usable_cores()
        self._lock = threading.Lock()
        self._threads = ThreadPoolExecutor(self._size)
        self._idle: list[Worker] = []
        self._tickets: set[_Ticket] = set()

    async def run(self, job: Json) -> Json:
        ticket = _Ticket(job)
        with self._lock:
            self._tickets.add(ticket)
            future = self._threads.submit(self._serve, ticket)
        try:
            return await asyncio.wrap_future(future)
        finally:
            with self._lock:
                self._withdraw(ticket)

    async def close(self) -> None:
        with self._lock:
            for ticket in list(self._tickets):
                self._withdraw(ticket)
            idle, self._idle = self._idle, []
            threads, self._threads = self._threads, ThreadPoolExecutor(self._size)
        for worker in idle:
            worker.kill()

        def wait() -> None:
            threads.shutdown()
            for worker in idle:
                worker.close()

        await asyncio.to_thread(wait)

    def _withdraw(self, ticket: _Ticket) -> None:
        # The whole worker goes, since it may be deep in the task's simulator.
        self._tickets.discard(ticket)
        ticket.withdrawn = True
        if ticket.worker:
            ticket.worker.kill()

    def _serve(self, ticket: _Ticket) -> Json:
        with self._lock:
            if ticket.withdrawn:
                raise TaskError("The workers were closed before this job began.")
            worker = ticket.worker = self._idle.pop() if self._idle else self._start()
        reusable = False
        try:
            result = worker.call(ticket.job)
            reusable = True
            return result
        finally:
            with self._lock:
                ticket.worker = None
                reusable = reusable and not ticket.withdrawn
                if reusable:
                    self._idle.append(worker)
            if not reusable:
                worker.close()

    def _start(self) -> Worker:
        try:
            return Worker(self._handler, self._setup)
        except OSError as error:
            raise TaskError(f"A worker process could not be started: {error}") from error
