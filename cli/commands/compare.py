"""The command that compares algorithms on a suite of problems."""

import textwrap
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

import typer
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from ... import api
from .. import options, printing
from ..options import Json, takes_settings, with_settings
from ..text import duration, err, out, plain, say

if TYPE_CHECKING:
    from ...api.comparison.command import ComparisonProgress
    from ...reports.comparison.data import Comparison
    from ...reports.comparison.table import Column, TableEntry

app = typer.Typer()
_CELL = 22
_LABEL = 20
_GAP = 2


def _number(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Conditions")


@app.command(cls=with_settings("workers", "dask", "memory_mb", "unconfined"))
@takes_settings
def compare(
    algorithms: Annotated[
        list[str],
        typer.Argument(
            metavar="ALGORITHM...",
            help=f"{options.ALGORITHM} Or a competitor: ccmo, theta-dea-cpbi, ship (partly a"
            " reconstruction), drlos-emcmo, dvcea, k-rvea, edn-armoea, mcea-d, ssde, disk, nsga2 or"
            " c-taea. ALGORITHM@N gives one its own population."
            " The table marks the others against the first.",
        ),
    ],
    suite: Annotated[
        list[str],
        typer.Option(metavar="PROBLEMS", help="mw, ctp, dtlz, uf, problems' names or FILE.py."),
    ],
    folder: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", help="For the results. Default: under comparisons/."),
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="constrained or surrogate, if the algorithms fit both."),
    ] = None,
    runs: Annotated[int | None, _number("R", "For each algorithm and problem. Default 20.")] = None,
    evaluations: Annotated[
        int | None, _number("B", "In one run. Default 30,000, or 200 in the surrogate task.")
    ] = None,
    population: Annotated[
        int | None, _number("N", "Default 100. In the surrogate task, the starting sample: 50.")
    ] = None,
    seed: Annotated[int, _number("S", "Chooses the runs' seeds, which no search uses.")] = 0,
    time_limit: Annotated[
        float | None,
        _number("SECONDS", "CPU time for one run. Default 600, or 1,800 in the surrogate task."),
    ] = None,
    published: Annotated[
        bool, typer.Option("--published", help="Add the paper's columns, which are not rerun.")
    ] = False,
    json: Json = False,
    **settings: Any,
) -> None:
    """Compare algorithms on a suite of problems, by default under the paper's protocol."""
    with _Bar() as bar:
        comparison = api.compare(
            algorithms,
            suite,
            folder,
            task=task,
            runs=runs,
            evaluations=evaluations,
            population=population,
            seed=seed,
            time_limit=time_limit,
            published=published,
            listener=bar,
            **settings,
        )
    if json:
        printing.as_json(comparison)
    else:
        show(comparison)
    say(f"The tables are in {bar.folder}, as HTML, Markdown, CSV and LaTeX.", console=err)


class _Bar:
    """A bar on a terminal, and a line for each tenth elsewhere."""

    def __init__(self) -> None:
        self.folder: Path | None = None
        self._live = err.is_terminal and not err.is_dumb_terminal
        columns = (BarColumn(), MofNCompleteColumn(), "runs, time left", TimeRemainingColumn())
        self._bar = Progress(*columns, console=err, transient=True, speed_estimate_period=3600)
        self._began = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._live:
            self._bar.stop()
        if error and self.folder:
            kept = f"The finished runs are kept in {self.folder}."
            say(f"Stopped. {kept} Give the same command to go on.", "yellow", console=err)

    def __call__(self, standing: "ComparisonProgress") -> None:
        done, total = standing.done, standing.total
        if self.folder is None:
            self._begin(standing)
        elif self._live:
            self._bar.update(self._bar.task_ids[0], completed=done)
        elif 10 * done // total > 10 * (done - 1) // total:
            say(f"{done}/{total} runs, {duration(time.monotonic() - self._began)}", console=err)

    def _begin(self, standing: "ComparisonProgress") -> None:
        self.folder, protocol = standing.folder, standing.protocol
        runs = f"{standing.total} run{'s' * (standing.total != 1)}"
        confined = f"confined by {standing.confinement}" if standing.confinement else "NOT confined"
        say(
            f"The {protocol.task} task: {runs} of {protocol.evaluations:,}"
            f" evaluations, {standing.done} of them already in {self.folder}.\n"
            f"Algorithms made of components are {confined}.",
            console=err,
        )
        if self._live:
            self._bar.add_task("", total=standing.total, completed=standing.done)
            self._bar.start()


def show(comparison: "Comparison") -> None:
    """Columns that do not fit the terminal go on in a table below."""
    from ...reports.comparison import table

    labels = table.labels(comparison)
    first = min(_LABEL, max(map(len, [labels.heading, *comparison.problems])))
    across = max(1, (out.width - first) // (_CELL + _GAP))
    say(textwrap.fill(table.caption(comparison.protocol), out.width), "bold")
    for columns in (table.measured(comparison), table.published(comparison)):
        for start in range(0, len(columns), across):
            say()
            out.print(_grid(labels, columns[start : start + across]), soft_wrap=False)
    say()
    for note in table.notes(comparison):
        say(textwrap.fill(note, out.width, subsequent_indent="  "))
    for failure in table.first_failures(comparison):
        say(f"\n{failure}")


def _grid(labels: "Column", columns: list["Column"]) -> Table:
    from ...reports.comparison.table import rows

    grid = Table(box=None, pad_edge=False, header_style="dim")
    grid.add_column(labels.heading, max_width=_LABEL, overflow="fold")
    for column in columns:
        grid.add_column(Text(plain(column.heading)), max_width=_CELL, overflow="fold")
    for row in rows([labels, *columns]):
        grid.add_row(*map(_cell, row))
    return grid


def _cell(entry: "TableEntry") -> Text:
    text = Text(plain(entry.text), "bold" if entry.best else "")
    return text.append(f"\n{entry.unscored}", "yellow") if entry.unscored else text
