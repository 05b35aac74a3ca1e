"""`run`, `resume` and `step`."""

import asyncio
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

from ..checkpoints.saver import open_saver
from ..core.errors import Fault, unknown
from ..core.settings import Method
from ..graph.methods import nodes_of
from ..nodes.context import RunContext
from ..nodes.events import Event, Listener, NodeRan, Pausing
from ..nodes.gate import Interrupted
from ..reports.page_run import write_run_report
from .algorithms import write_folder
from .driving import advance
from .loop import cancel_others, wait
from .opening import new_run, open_run
from .outcomes import RunInterrupted, RunPaused, Stepped
from .summary import Summary, champion_folder, stored_audit, summarise


def run(
    task: str | Path,
    out: str | Path | None = None,
    *,
    until: str | None = None,
    paused: bool = False,
    **options: Any,
) -> Summary:
    """Start a search. `options` are `model`, `config`, `listener` and the settings.

    Raises `RunPaused` after a fault and `RunInterrupted` after Ctrl-C. Nothing is lost by either.
    """
    breakpoints = _breakpoints(until)
    with new_run(task, out, **options) as context:
        return drive(context, breakpoints, stepping=paused)[0]


def resume(run: str | Path, *, until: str | None = None, **options: Any) -> Summary:
    """Go on with a run, perhaps with another model or a larger budget."""
    breakpoints = _breakpoints(until)
    with open_run(run, **options) as context:
        return drive(context, breakpoints)[0]


def step(
    run: str | Path, *, until: str | None = None, listener: Listener | None = None, **options: Any
) -> Stepped:
    """Run one node, or in a fan-out one for each live offspring; or every node up to `until`."""
    breakpoints, ran = _breakpoints(until), []

    def note(event: Event) -> None:
        if isinstance(event, NodeRan):
            ran.append(event)
        if listener:
            listener(event)

    with open_run(run, listener=note, **options) as context:
        summary, waiting = drive(context, breakpoints, stepping=not breakpoints)
    if not breakpoints:
        ran.sort(key=lambda event: event.slot or 0)
    return Stepped(ran, waiting, summary)


def drive(
    context: RunContext, until: tuple[str, ...] = (), stepping: bool = False
) -> tuple[Summary, list[str]]:
    store = context.store
    if store.status()[0] != "finished":
        store.set_status("paused")
    try:
        with _pause_on_signals(context):
            waiting = wait(context.loop, _advance(context, until, stepping))
    except (Interrupted, KeyboardInterrupt):
        raise RunInterrupted(_conclude(context, "Interrupted.")) from None
    except Fault as fault:
        raise RunPaused(_conclude(context, str(fault))) from fault
    if waiting:
        stall = context.gate.reason
        reason = str(stall) if stall else f"Waiting before {', '.join(waiting)}."
        return _conclude(context, reason), waiting
    return _conclude(context, None), []


async def _advance(context: RunContext, until: tuple[str, ...], stepping: bool) -> list[str]:
    if minutes := context.store.settings().minute_limit:
        late = Fault(f"This command has run for its --minute-limit of {minutes:g}.")
        asyncio.get_running_loop().call_later(60 * minutes, context.gate.close, late)
    async with open_saver(context.store.folder) as saver:
        return await advance(context, saver, until, stepping)


def _conclude(context: RunContext, reason: str | None) -> Summary:
    """Store the status, and write what a person looks at. No reason means finished."""
    store = context.store
    wait(context.loop, cancel_others())
    store.set_status("paused" if reason else "finished", reason)
    if (audit := stored_audit(store)) is not None:
        folder = champion_folder(store.folder, audit.champion)
        if not folder.exists():
            partial = folder.with_suffix(".partial")
            write_folder(context.candidates([audit.champion])[0].algorithm.components, partial)
            partial.rename(folder)
    write_run_report(store)
    return summarise(store)


def _breakpoints(until: str | None) -> tuple[str, ...]:
    if until is None:
        return ()
    nodes = dict.fromkeys(node for method in get_args(Method) for node in nodes_of(method))
    if (name := until.strip().lower().replace("-", "_")) not in nodes:
        raise unknown("node", until, nodes)
    return (name,)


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
