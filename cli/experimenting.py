"""The command that runs several methods side by side."""

import typer

app = typer.Typer()
