"""A candidate's failure, in words that a model can repair from and that never vary between runs."""

import itertools
import linecache
import re
import signal
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ...core.algorithm import Cause
from . import limits

MAX_MESSAGE_CHARS = 1000
_MAX_FRAMES = 8
_MAX_LINE_CHARS = 160
_RULES = (
    "Components cannot start processes, use the network, or use files outside their working folder."
)
# How C libraries and the dynamic loader say that an allocation was refused.
NO_MEMORY = re.compile(
    r"cannot allocate memory|memory allocation|bad_alloc|failed to map segment", re.IGNORECASE
)
_PATH = re.compile(r"(?:\.\.\.|(?<![\w.)\]]))/(?:[\w.+@-]+/)+")
_ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,}")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


class Failure(Exception):
    """The candidate is to blame."""

    def __init__(self, cause: Cause, message: str, trace: str = "", printed: bool = False) -> None:
        """With `printed`, the trace is a program's own output, which may name anything."""
        super().__init__(message)
        self.cause: Cause = cause
        self.message = message
        self.trace = trace
        self.printed = printed

    def text(self, private: Mapping[str, str]) -> str:
        """`private` maps patterns that must not show to what stands for them."""
        message = without_private(self.message[: 10 * MAX_MESSAGE_CHARS], private)
        trace = without_private(self.trace, private) if self.printed else self.trace
        return _UNPRINTABLE.sub("?", trace) + cut(message, MAX_MESSAGE_CHARS)


def without_private(text: str, private: Mapping[str, str]) -> str:
    """Text for a model, with no path, address or control character."""
    for pattern, replacement in private.items():
        text = re.sub(pattern, replacement, text)
    return _UNPRINTABLE.sub("?", _ADDRESS.sub("0x...", _PATH.sub(".../", text)))


def out_of_time() -> Failure:
    return Failure("time", "The code used more CPU time than the limit allows. Make it faster.")


def stalled() -> Failure:
    return Failure("time", "The code slept or waited until it was stopped at the time limit.")


def out_of_memory(memory_mb: int, detail: str = "", trace: str = "") -> Failure:
    message = f"The code needed more than the limit of {memory_mb} MB of memory.\n{detail}"
    return Failure("memory", message.strip(), trace)


def printed_too_much(most: int = limits.OUTPUT_BYTES) -> Failure:
    size = most // limits.MB
    return Failure("output", f"The code printed more than {size} MB. Remove the printing.")


def wrote_too_much(most: int = limits.SCRATCH_BYTES, count: int = limits.SCRATCH_FILES) -> Failure:
    size = most // limits.MB
    return Failure("output", f"The code wrote more than {size} MB or {count} files to disk.")


def sent_too_much() -> Failure:
    return Failure("output", "The solution and the queries hold too much data.")


def too_many_threads() -> Failure:
    return Failure("memory", f"The code started more than {limits.THREADS} threads.")


def garbled() -> Failure:
    return Failure("crash", "The code sent data that cannot be read as a query or a solution.")


def from_exit(code: int, printed: bytes, memory_mb: int) -> Failure:
    """For a child that ended without a word."""
    if code == -signal.SIGPROF or code == -signal.SIGXCPU:
        return out_of_time()
    if code == -signal.SIGXFSZ:
        return wrote_too_much()
    if NO_MEMORY.search(printed.decode(errors="replace")):
        return out_of_memory(memory_mb)
    if code >= 0:
        return Failure("crash", f"The code ended its process (exit code {code}) without returning.")
    name = next((known.name for known in signal.Signals if known == -code), f"signal {-code}")
    return Failure("crash", f"The process was ended by {name} ({signal.strsignal(-code)}).")


def from_report(kind: str, message: str, trace: str, memory_mb: int) -> Failure:
    """For a child that reported an exception."""
    if kind == "memory" or NO_MEMORY.search(message):
        return out_of_memory(memory_mb, message, trace)
    if kind == "invalid" or kind == "crash":
        return Failure(kind, message, trace)
    return Failure("exception", f"{message}\n{_RULES}" if kind == "refused" else message, trace)


def format_trace(
    frames: list[Any], code: Mapping[str, str], shipped: Callable[[str, int], bool]
) -> str:
    """The frames in the components, or else the line of the task's loop that failed.

    The child names the lines, so only those that it was sent are ever looked up.
    """
    sources = {f"{name}.py": re.split(r"\r\n?|\n", text) for name, text in code.items()}
    own, loop = [], []
    for frame in frames[-2000:]:
        match frame:
            case (str(file), int(line), str(function)):
                if 0 < line <= len(sources.get(file, ())):
                    own.append(_frame(file, line, function, sources[file][line - 1]))
                elif not own and shipped(file, line):
                    loop = [_frame(Path(file).name, line, function, linecache.getline(file, line))]
    shown = [text for text, _ in itertools.groupby(own or loop)]
    if len(shown) > _MAX_FRAMES:
        shown[2 : 2 - _MAX_FRAMES] = ["  ...\n"]
    return "".join(["Traceback (most recent call last):\n", *shown]) if shown else ""


def _frame(file: str, line: int, function: str, source: str) -> str:
    source = cut(source.strip(), _MAX_LINE_CHARS)
    return f'  File "{file}", line {line}, in {cut(function, 60)}\n    {source}\n'


def cut(text: str, size: int) -> str:
    return text if len(text) <= size else text[: size - 3] + "..."
