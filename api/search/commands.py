"""`run`, `resume` and `step`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...checkpoints.saver import open_saver, rewind
from ...checkpoints.store import RunStore
from ...core.errors import unknown
from ...core.settings import Settings
from ...graph.wiring import nodes_of
from ...nodes.events import Event, Listener, NodeRan
from ...nodes.runtime.context import RunContext
from ..settings import new_settings
from .driver import advance
from .outcomes import Stepped
from .session import new_run, open_run, split_model_argument
from .summary import Summary
from .supervision import conclude, supervise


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
    breakpoints = () if until is None else _breakpoint(until, _new_settings(options))
    with new_run(task, out, **options) as context:
        return drive(context, breakpoints, stepping=paused)[0]


def resume(run: str | Path, *, until: str | None = None, **options: Any) -> Summary:
    """Go on with a run, perhaps with another model, a larger budget, or `remeasure=True`."""
    breakpoints = _stored_breakpoint(until, run)
    with open_run(run, **options) as context:
        return drive(context, breakpoints)[0]


def step(
    run: str | Path, *, until: str | None = None, listener: Listener | None = None, **options: Any
) -> Stepped:
    """Run one node, or in a fan-out one for each live offspring; or every node up to `until`."""
    breakpoints, ran = _stored_breakpoint(until, run), []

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
    waiting = supervise(context, _advance(context, until, stepping))
    if waiting:
        stall = context.gate.reason
        reason = str(stall) if stall else f"Waiting before {', '.join(waiting)}."
        return conclude(context, reason), waiting
    return conclude(context, None), []


async def _advance(context: RunContext, until: tuple[str, ...], stepping: bool) -> list[str]:
    store = context.store
    if (tick := store.stale_from()) is not None:
        rewind(store.folder, tick)
        store.set_stale_from(None)
    async with open_saver(store.folder) as saver:
        return await advance(context, saver, until, stepping)


def _new_settings(options: Mapping[str, Any]) -> Settings:
    given = {key: value for key, value in options.items() if key not in ("config", "listener")}
    name, _ = split_model_argument(given.get("model"))
    return new_settings(options.get("config"), given | {"model": name})


def _stored_breakpoint(until: str | None, run: str | Path) -> tuple[str, ...]:
    if until is None:
        return ()
    with RunStore.open(Path(run)) as store:
        return _breakpoint(until, store.settings())


def _breakpoint(until: str, settings: Settings) -> tuple[str, ...]:
    nodes = nodes_of(settings)
    if (name := until.strip().lower().replace("-", "_")) not in nodes:
        raise unknown(f"node of {settings.method}:", until, nodes)
    return (name,)
