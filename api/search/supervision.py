"""Doing a run's work so that a signal, a limit or a fault pauses it with nothing lost."""

import asyncio
import signal
import threading
import time
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from ...checkpoints.run_view import RunView
from ...core.errors import Fault
from ...nodes.events import Pausing
from ...nodes.runtime.context import RunContext
from ...nodes.runtime.pause import Interrupted
from ...reports.run.page import write_run_report
from ..algorithms import write_folder
from ..loop import cancel_others, wait
from .outcomes import RunInterrupted, RunPaused
from .summary import Summary, champion_folder, summarise

T = TypeVar("T")


def supervise(context: RunContext, work: Coroutine[Any, Any, T]) -> T:
    """Raises `RunPaused` or `RunInterrupted` once the run's status says why."""
    try:
        with _pause_on_signals(context):
            return wait(context.loop, _within_limit(context, work))
    except (Interrupted, KeyboardInterrupt):
        raise RunInterrupted(conclude(context, "Interrupted.")) from None
    except Fault as fault:
        raise RunPaused(conclude(context, str(fault))) from fault


async def _within_limit(context: RunContext, work: Coroutine[Any, Any, T]) -> T:
    if minutes := context.minute_limit:
        late = Fault(f"This command has run for its --minute-limit of {minutes:g}.")
        left = context.opened + 60 * minutes - time.monotonic()
        asyncio.get_running_loop().call_later(left, context.gate.close, late)
    try:
        return await work
    except Fault as fault:
        context.gate.close(fault)
        await context.gate.drained()
        raise


def conclude(context: RunContext, reason: str | None) -> Summary:
    """Store the status, and write what a person looks at. No reason means finished."""
    store = context.store
    wait(context.loop, cancel_others())
    store.set_status("paused" if reason else "finished", reason)
    if (audit := RunView(store).audit) is not None:
        folder = champion_folder(store.folder, audit.champion)
        if not folder.exists():
            partial = folder.with_suffix(".partial")
            (champion,) = context.candidates([audit.champion])
            write_folder(champion.algorithm.components, partial, context.task_info.program)
            partial.rename(folder)
    write_run_report(store)
    return summarise(store)


@contextmanager
def _pause_on_signals(context: RunContext) -> Iterator[None]:
    """The first signal lets work in flight finish. The second stops at once."""
    signals = (signal.SIGINT, signal.SIGTERM)
    if threading.current_thread() is not threading.main_thread():
        signals = ()
    received: list[int] = []

    def pause() -> None:
        context.gate.close(Interrupted("Interrupted."))
        if context.listener:
            context.listener(Pausing("Finishing the work in flight. Ctrl-C again stops at once."))

    def on_signal(number: int, frame: object) -> None:
        received.append(number)
        if len(received) > 1:
            raise KeyboardInterrupt
        context.loop.call_soon_threadsafe(pause)

    previous = {number: signal.signal(number, on_signal) for number in signals}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
