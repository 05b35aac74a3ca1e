"""The command that runs several methods side by side."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ... import api
from ...core.methods import METHODS
from .. import printing
from ..options import TASK, Json, Remeasure, takes_settings, with_settings
from ..text import err, say

if TYPE_CHECKING:
    from ...nodes.events import Event, Listener
    from ...reports.experiment.data import ExperimentResult

app = typer.Typer()


@app.command(cls=with_settings("all", "config", but=("method",)))
@takes_settings
def experiment(
    tasks: Annotated[
        list[str],
        typer.Argument(metavar="TASK...", help=f"Each is {TASK}"),
    ],
    methods: Annotated[
        list[str],
        typer.Option(metavar="NAMES", help=f"With commas between: {', '.join(METHODS)}."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the runs and their table.")],
    runs: Annotated[int, typer.Option(metavar="K", help="Of each method on each task.")] = 3,
    remeasure: Remeasure = False,
    json: Json = False,
    **settings: Any,
) -> None:
    """Compare search methods over several runs. The same command goes on after a pause.

    The token, cost and minute limits hold for all of the runs together.
    """
    from ...reports.experiment.data import read_experiment

    try:
        with _progress() as listener:
            result = api.experiment(
                tasks,
                out,
                methods=methods,
                runs=runs,
                remeasure=remeasure,
                listener=listener,
                **settings,
            )
    except (api.RunPaused, KeyboardInterrupt) as pause:
        if isinstance(pause, api.RunPaused | api.RunInterrupted):  # else no run was at work
            result = read_experiment(out)
            _show(result, out, json)
            say(f"Paused in {result.reason}", "yellow", console=err)
        say("Nothing is lost. Give the same command again to go on.", console=err)
        raise typer.Exit(130 if isinstance(pause, KeyboardInterrupt) else 1) from None
    _show(result, out, json)


@contextmanager
def _progress() -> Iterator["Listener"]:
    """Each run gets a view of its own."""
    from ...nodes.events import Opened
    from ..progress import Progress

    with ExitStack() as stack:
        view = Progress()

        def listen(event: "Event") -> None:
            nonlocal view
            if isinstance(event, Opened):
                stack.close()
                view = stack.enter_context(Progress())
            view(event)

        yield listen


def _show(result: "ExperimentResult", folder: Path, wants_json: bool) -> None:
    from ...reports.experiment import table

    if wants_json:
        return printing.as_json(result)
    for task in result.tasks:
        say(f"\n{table.caption(result, task)}", "bold")
        printing.table(table.HEADINGS, table.rows(task))
    say()
    for note in table.notes(result):
        say(note)
    say(f"\nIn {folder}: table.md, table.csv, curves.csv, experiment.json and each run's folder.")
    if result.status == "finished":
        say(f"Report: {folder / 'report.html'}")
