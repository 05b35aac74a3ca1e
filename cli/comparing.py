"""The command that compares algorithms on a suite of problems."""

import typer

app = typer.Typer()
