"""The code and notes that a model reads beside a task's description."""

import inspect
import textwrap
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ..core.errors import UsageError, missing_file
from ..tasks.task import Task
from .source import outline_of
from .validation import is_env_file

MAX_CONTEXT_CHARS = 100_000
"""For `Task.context`, in all."""
MAX_SOLVE_CHARS = 12_000
"""Nobody chose to send `solve`, so it must stay a small part of each prompt."""


def context_of(task: Task, folder: Path) -> dict[str, str]:
    """By title."""
    if task.context is None:
        return {"solve": text} if (text := _solve(task.solve)) else {}
    texts: dict[str, str] = {}
    for entry in task.context:
        title, text = _file(entry, folder) if isinstance(entry, str | Path) else _code(entry)
        if texts.setdefault(title, text) != text:
            texts[f"{title} ({len(texts) + 1})"] = text
        if sum(map(len, texts.values())) > MAX_CONTEXT_CHARS:
            raise UsageError(
                f"With {title}, `context` is over the limit of {MAX_CONTEXT_CHARS:,} characters."
                " Name only the functions and classes that the model needs."
            )
    return texts


def _solve(solve: Any) -> str:
    """With its helpers if there is room for them."""
    while isinstance(solve, partial):
        solve = solve.func
    with suppress(UsageError):
        if len(text := outline_of(solve)) <= MAX_SOLVE_CHARS:
            return text
    with suppress(UsageError):
        text = _code(solve if inspect.isroutine(solve) else type(solve).__call__)[1]
        return text if len(text) <= MAX_SOLVE_CHARS else f"{text[:MAX_SOLVE_CHARS]}\n# (cut short)"
    return ""


def _code(thing: Any) -> tuple[str, str]:
    name = getattr(thing, "__qualname__", type(thing).__name__)
    if name.endswith("<lambda>"):  # its line may hold the instances too
        return "a function", outline_of(thing)
    try:
        return name, textwrap.dedent(inspect.getsource(thing))
    except (OSError, TypeError):
        raise UsageError(f"The source of `{name}`, in `context`, cannot be found.") from None


def _file(entry: str | Path, folder: Path) -> tuple[str, str]:
    path = folder / Path(entry).expanduser()
    if not path.exists():
        raise missing_file("file in `context`", entry, path)
    if not path.is_file():
        raise UsageError(f"`context` takes files, and {entry} is none. Name the files in it.")
    if is_env_file(path) or is_env_file(path.resolve()):
        raise UsageError(f"`context` cannot have {entry}: its keys would go to the model.")
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CONTEXT_CHARS + 1)
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(f"{entry}, in `context`, cannot be read as UTF-8: {error}") from None
    return path.name, text
