"""The commands for writing a task and taking its result away."""

import typer

app = typer.Typer()
