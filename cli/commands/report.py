"""The command that writes a report."""

from pathlib import Path
from typing import Annotated

import typer

from ... import api
from .. import printing
from ..options import Json
from ..text import say

app = typer.Typer()


@app.command()
def report(
    folder: Annotated[
        Path, typer.Argument(metavar="RUN", help="The folder of a run, experiment or comparison.")
    ],
    watch: Annotated[
        bool, typer.Option("--watch", help="Keep it current until the search ends.")
    ] = False,
    figures: Annotated[
        bool, typer.Option("--figures", help="Also write the plots as PDF, in RUN/figures.")
    ] = False,
    json: Json = False,
) -> None:
    """Write RUN/report.html: one file that opens offline."""
    path, plots = api.report(folder, watch=watch), api.figures(folder) if figures else []
    if json:
        return printing.as_json({"report": path} | ({"figures": plots} if figures else {}))
    for each in (path, *plots):
        say(each)
