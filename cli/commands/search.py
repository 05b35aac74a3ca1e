"""The commands that do a search's work."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ... import api
from ...core.errors import TaskError
from .. import options, printing
from ..options import Json, MovedTask, Remeasure, Run, Until, takes_settings, with_settings
from ..text import command, err, say

if TYPE_CHECKING:
    from ...nodes.events import Event, Listener

app = typer.Typer()


@app.command(cls=with_settings("all", "config"))
@takes_settings
def run(
    task: options.Task,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The run's folder. Default: under runs/.")
    ] = None,
    until: Until = None,
    paused: Annotated[bool, typer.Option("--paused", help="Wait at the start.")] = False,
    json: Json = False,
    **settings: Any,
) -> None:
    """Start a search."""
    from ..progress import Progress

    with _pauses(json, settings), Progress(announce=True) as progress:
        listener = _noting_address(settings, progress)
        summary = api.run(task, out, until=until, paused=paused, listener=listener, **settings)
    printing.result(summary, json, _again(summary.folder, settings))


@app.command(cls=with_settings("all", "config", but=("fork", "never")))
@takes_settings
def resume(
    run: Run,
    until: Until = None,
    task: MovedTask = None,
    remeasure: Remeasure = False,
    json: Json = False,
    **settings: Any,
) -> None:
    """Go on with a run, perhaps with another model or a larger budget."""
    from ..progress import Progress

    with _pauses(json, settings), Progress() as progress:
        listener = _noting_address(settings, progress)
        summary = api.resume(
            run, until=until, task=task, remeasure=remeasure, listener=listener, **settings
        )
    printing.result(summary, json, _again(run, settings))


@app.command(cls=with_settings("all", "config", but=("fork", "never")))
@takes_settings
def step(
    run: Run,
    slot: Annotated[
        int | None, typer.Option(metavar="N", help="In a fan-out, show this offspring only.")
    ] = None,
    until: Until = None,
    task: MovedTask = None,
    remeasure: Remeasure = False,
    json: Json = False,
    **settings: Any,
) -> None:
    """Run one node, and show its prompt, its reply and what it changed."""
    with _pauses(json, settings):
        listener = _noting_address(settings, lambda event: None)
        stepped = api.step(
            run, until=until, task=task, remeasure=remeasure, listener=listener, **settings
        )
    printing.stepped(stepped, slot, json)


@app.command(cls=with_settings("all", "config", but=("never", "dask")))
@takes_settings
def fork(
    run: Run,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The new run's folder.")],
    at: Annotated[
        str, typer.Option(metavar="CHECKPOINT", help="An id or number from `stable history`.")
    ] = "last",
    add: Annotated[
        list[str] | None,
        typer.Option(metavar="ALGORITHM", help=f"Add it to the archive. {options.ALGORITHM}"),
    ] = None,
    remeasure: Remeasure = False,
    task: MovedTask = None,
    json: Json = False,
    **settings: Any,
) -> None:
    """Make a new run from a checkpoint. The original is untouched."""
    summary = api.fork(run, out, at=at, add=add or (), remeasure=remeasure, task=task, **settings)
    if json:
        return printing.as_json(summary)
    say(f"Forked {summary.forked_from}. Go on with:\n  {_again(out, settings)}")


@contextmanager
def _pauses(json: bool, settings: dict[str, Any]) -> Iterator[None]:
    try:
        yield
    except (api.RunPaused, api.RunInterrupted) as pause:
        summary = pause.summary
        if json:
            printing.as_json(summary)
        say(f"Paused. {summary.reason}", "yellow", console=err)
        when = "Go on" if isinstance(pause, KeyboardInterrupt) else "Once that is settled, go on"
        say(f"Nothing is lost. {when} with:\n  {_again(summary.folder, settings)}", console=err)
        if isinstance(pause.__cause__, TaskError):
            again = f"{_again(summary.folder, settings)} --remeasure"
            say(f"If you edit the task, go on with:\n  {again}", console=err)
        raise typer.Exit(130 if isinstance(pause, KeyboardInterrupt) else 1) from None


def _noting_address(settings: dict[str, Any], listener: "Listener") -> "Listener":
    """An address or a model from a file or the environment belongs in the resume command too."""
    from ...nodes.events import Opened

    def listen(event: "Event") -> None:
        if isinstance(event, Opened):
            settings.update(dask=event.settings.dask, model=event.settings.model)
        listener(event)

    return listen


def _again(folder: Path, settings: dict[str, Any]) -> str:
    """With the flags that a run does not store."""
    cluster = ["--dask", settings["dask"]] if settings.get("dask") else []
    leave = ["--unconfined"] if settings.get("unconfined") else []
    model = settings.get("model") or ""
    program = ["--model", model] if model.strip().lower().startswith("command:") else []
    return command("resume", folder, *program, *cluster, *leave)
