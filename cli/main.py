"""The `stable` command: its subcommands, and how errors become exit codes."""

import logging
import sys

import typer

from ..core.errors import StableError, UsageError
from .commands import compare, experiment, inspect, report, search, tasks
from .text import err, say

app = typer.Typer(
    help="A language model designs algorithms made of several components.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for group in (search, inspect, report, tasks, compare, experiment):
    app.add_typer(group.app)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), "yellow", console=err)


def main() -> None:
    logger = logging.getLogger("stable_aad")
    logger.addHandler(_Notices())
    logger.setLevel(logging.INFO)
    try:
        app(prog_name="stable")
    except (StableError, OSError) as error:
        say(f"Error: {error}", "red", console=err)
        sys.exit(2 if isinstance(error, UsageError) else 1)
