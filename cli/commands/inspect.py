"""The commands that look at a run or an algorithm, and change nothing."""

import sys
from itertools import groupby
from typing import Annotated, Any

import typer

from ... import api
from .. import options, printing
from ..options import Json, MovedTask, Run, takes_settings, with_settings
from ..text import number, out, say

app = typer.Typer()


@app.command()
def show(
    run: Run,
    candidate: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="A candidate, such as A17 or champion.")
    ] = None,
    at: Annotated[
        str | None, typer.Option(metavar="CHECKPOINT", help="The archive and state at that point.")
    ] = None,
    json: Json = False,
) -> None:
    """Show a run, or one candidate with its code, semantics, prompts and replies."""
    if candidate is None:
        summary = api.show(run, at=at)
        return printing.as_json(summary) if json else printing.overview(summary)
    detail = api.show(run, candidate, at=at)
    return printing.as_json(detail) if json else printing.detail(detail)


@app.command()
def history(run: Run, json: Json = False) -> None:
    """List the checkpoints where a fork or a replay can start."""
    entries = api.history(run)
    if json:
        return printing.as_json(entries)
    rows = ([e.number, e.node, e.phase, e.level, e.used, e.time[:19]] for e in entries)
    printing.table(["checkpoint", "after", "phase", "level", "used", "time (UTC)"], rows)


@app.command(cls=with_settings("workers", "unconfined"))
@takes_settings
def replay(
    run: Run,
    start: Annotated[
        str | None, typer.Option("--from", metavar="CHECKPOINT", help="Start there.")
    ] = None,
    reevaluate: Annotated[
        bool, typer.Option("--reevaluate", help="Run the candidates again too.")
    ] = False,
    step: Annotated[
        bool, typer.Option("--step", help="Show each node. On a terminal, Enter shows the next.")
    ] = False,
    task: MovedTask = None,
    json: Json = False,
    **settings: Any,
) -> None:
    """Run the graph again from the record, with no model, and say whether it matches."""
    if step and json:
        raise api.UsageError("--step prints text. Give either it or --json.")
    events: list[Any] = []
    listener = events.append if step else None
    result = api.replay(
        run, start=start, reevaluate=reevaluate, task=task, listener=listener, **settings
    )
    _walk(events)
    if json:
        printing.as_json(result)
    elif result.difference:
        say(f"The replay differs, first at {result.difference.place}.", "red")
        say(result.difference.what)
    else:
        end = "the end of the run" if result.finished else "where the record ends"
        again = f", and so do {result.reevaluated} new measurements" if reevaluate else ""
        say(f"The replay matches: {result.steps} steps up to {end}{again}.", "green")
    if result.reworded and not json:
        say(f"Notice: these prompts are worded differently now: {', '.join(result.reworded)}.")
    if result.from_record and not json:
        say(
            "Notice: an earlier version decided these steps by other rules, so they were taken"
            f" from the record: {', '.join(result.from_record)}."
        )
    raise typer.Exit(0 if result.matches else 1)


def _walk(events: list[Any]) -> None:
    """Each node in turn. Offspring ran at once, and are shown one after another."""
    from ...nodes.events import NodeRan

    ran = (event for event in events if isinstance(event, NodeRan))
    for _, batch in groupby(ran, key=lambda event: event.slot is None):
        for event in sorted(batch, key=lambda event: event.slot or 0):
            printing.node(event)
            if sys.stdin.isatty() and out.is_terminal and input("Enter: next; q: stop. ").strip():
                return


@app.command(cls=with_settings("Running candidates", "dask", "remeasure", "seed", "config"))
@takes_settings
def evaluate(
    task: options.Task,
    algorithm: Annotated[str, typer.Argument(metavar="ALGORITHM", help=options.ALGORITHM)],
    held_out: Annotated[
        bool, typer.Option("--held-out", help="Score it on the held-out instances.")
    ] = False,
    json: Json = False,
    **settings: Any,
) -> None:
    """Score one algorithm."""
    result = api.evaluate(task, algorithm, held_out=held_out, **settings)
    if json:
        printing.as_json(result)
    elif result.fitness is None:
        say(f"{algorithm} failed:\n{result.error}")
    else:
        better = "higher" if result.maximize else "lower"
        say(f"Fitness {number(result.fitness)} ({better} is better)", "bold")
        printing.cpu_time(result.cpu_seconds, result.component_seconds)
        printing.instances(
            result.by_instance, result.by_instance.values(), result.diagnostics.values()
        )
        printing.table(["seed", "mean"], ([k, number(v)] for k, v in result.by_seed.items()))
    raise typer.Exit(1 if result.fitness is None else 0)
