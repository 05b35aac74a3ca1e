"""The commands for writing a task and taking its result away."""

import shlex
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ... import api
from ...core.amounts import significant
from .. import options, printing
from ..options import Json, takes_settings, with_settings
from ..text import command, duration, err, out, say

if TYPE_CHECKING:
    from ...api.checks.findings import Checked, Finding

app = typer.Typer()
_STYLES = {"ok": None, "note": None, "warning": "yellow", "failed": "red"}


@app.command()
def new(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Such as my_task.py.")],
    json: Json = False,
) -> None:
    """Write a small working task to edit."""
    path = api.new(file)
    if json:
        return printing.as_json({"file": path})
    say(f"Wrote {path}, a task that orders the jobs of one machine. Try it, then edit it:")
    say(f"  {command('check', path)}\n  {command('run', path, '--model', 'offline')}")


@app.command(cls=with_settings("all", "config", but=("Limits", "dask")))
@takes_settings
def check(
    task: Annotated[
        str | None,
        typer.Argument(metavar="[TASK]", help=options.TASK),
    ] = None,
    json: Json = False,
    **settings: Any,
) -> None:
    """Test the confinement, the model and a task, and estimate a run with the same flags."""

    def show(finding: "Finding") -> None:
        text = textwrap.indent(f"{finding.part}: {finding.text}", " " * 9).lstrip()
        say(f"{finding.status:<9}{text}", _STYLES[finding.status], console=err if json else out)

    result = api.check(task, listener=show, **settings)
    if json:
        printing.as_json(result)
    else:
        _estimate(result)
        statuses = [finding.status for finding in result.findings]
        totals = f"Failed: {statuses.count('failed')}. Warnings: {statuses.count('warning')}."
        say(f"\n{totals}", "green" if result.ok else "red")
    raise typer.Exit(0 if result.ok else 1)


@app.command()
def export(
    algorithm: Annotated[str, typer.Argument(metavar="ALGORITHM", help=options.ALGORITHM)],
    out: Annotated[
        Path,
        typer.Option(
            metavar="PATH",
            help="A new folder for the package, or for a program a new file, such as best.patch.",
        ),
    ],
    solutions: Annotated[
        bool,
        typer.Option("--solutions", help="Write a run's best solutions instead, to a JSON file."),
    ] = False,
    task: Annotated[
        str | None,
        typer.Option("--task", metavar="TASK", help="Its task, where that cannot be told."),
    ] = None,
    json: Json = False,
) -> None:
    """Write an algorithm as a package that runs without stable-aad, or as a patch."""
    from ...api.exports.patch import ExportedPatch

    if solutions:
        return _export_solutions(algorithm, out, json)
    result = api.export(algorithm, out, task=task)
    if json:
        return printing.as_json(result)
    if isinstance(result, ExportedPatch):
        say(f"Wrote {result.file}, which changes {', '.join(result.changed)}.")
        say("Read it, and then in the program's folder:")
        return say(f"  patch -p1 < {shlex.quote(str(result.file.absolute()))}")
    say(f"Wrote {result.folder}, with {', '.join(result.components)} for the task {result.task}.")
    say(f"It needs {', '.join(result.requirements)}. {result.folder / 'README.md'} explains:")
    say(f"  {result.import_line}")


def _export_solutions(run: str, file: Path, json: bool) -> None:
    result = api.export_solutions(run, file)
    if json:
        return printing.as_json(result)
    say(f"Wrote {result.file}, with the best solution of {result.count} instances.")
    if result.not_kept:
        say(f"Too large to keep, so only scored: {', '.join(result.not_kept)}.", "yellow")


def _estimate(result: "Checked") -> None:
    from ...api.checks.command import TOKENS_PER_SECOND
    from ...core.forecast import Range

    if (guess := result.estimate) is None:
        return
    say("\nA full run, roughly", "bold")
    audit = f", and an audit worth up to {guess.audit_evaluations} more"
    audit = audit if guess.audit_evaluations else ""
    say(f"  {guess.evaluations} evaluations, {guess.trials} short trials{audit}")
    if guess.extra_work:
        say(f"  {guess.extra_work}")
    if (each := result.seconds_per_evaluation) and result.candidate_seconds:
        say(
            f"  {f'{significant(each, 2)} s' if each < 10 else duration(each)} per evaluation on"
            " one worker;"
            f" {duration(result.candidate_seconds)} in all, if designs are as fast as the starters"
        )
    if guess.calls:
        say(f"  {Range(guess.low, guess.high)}")
    if result.model_seconds:
        per_token = result.model_seconds / guess.output_tokens
        times = " to ".join(duration(per_token * e.output_tokens) for e in (guess.low, guess.high))
        say(f"  {times} for the replies, if the model writes {TOKENS_PER_SECOND} tokens a second")
