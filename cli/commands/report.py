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
    json: Json = False,
) -> None:
    """Write RUN/report.html: one file that opens offline."""
    path = api.report(folder)
    return printing.as_json({"report": path}) if json else say(path)
