"""Text for the terminal. What a model or a task wrote is never read as markup or as escapes."""

import os
import re
import shlex
from typing import TYPE_CHECKING

from rich.console import Console

from ..core.amounts import count, money

if TYPE_CHECKING:
    from ..checkpoints.calls import Usage

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class _SideChannel(Console):
    def on_broken_pipe(self) -> None:
        """A search outlives the reader of its progress. Rich would exit from the run's thread."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = _SideChannel(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def plain(text: object) -> str:
    """With control characters written out, such as `\\x1b`."""
    unix = str(text).replace("\r\n", "\n")
    return _CONTROLS.sub(lambda match: ascii(match[0]).strip("'"), unix)


def say(text: object = "", style: str | None = None, *, console: Console = out) -> None:
    console.print(plain(text), style=style)


def one_line(text: str, width: int) -> str:
    flat = plain(" ".join(text.split()))
    return flat if len(flat) <= width else flat[: width - 3] + "..."


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:.6g}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"


def usage_line(usage: "Usage") -> str:
    about = "about " if usage.estimated else ""
    cached = f" ({count(usage.cached_tokens)} cached)" if usage.cached_tokens else ""
    cost = "" if usage.cost is None else f", cost {money(usage.cost)}"
    tokens = (
        f"{about}{count(usage.input_tokens)} tokens in{cached}, {count(usage.output_tokens)} out"
    )
    return f"{usage.calls:,} call{'s' * (usage.calls != 1)}, {tokens}{cost}"


def command(*words: object) -> str:
    """One that can be pasted into a shell."""
    return shlex.join(["stable", *map(str, words)])
