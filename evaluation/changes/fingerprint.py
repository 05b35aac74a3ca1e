"""Digests of a task's code and files, which ignore wording, layout and where they lie."""

import ast
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...core.algorithm import digest
from ...core.task_info import TaskRef
from ...tasks.registry import BUILT_IN, is_python, with_files
from .wording import without_wording

GONE = "gone"
_MOST_HASHED_BYTES = 1 << 28


def fingerprint(ref: TaskRef, wording: frozenset[str] = frozenset()) -> str:
    """Of the task's file, or of a built-in task's options and problem files."""
    named = with_files(ref, lambda path: content(Path(path), wording))
    return (
        digest(json.dumps(named.model_dump(), sort_keys=True).lower())
        if ref.source in BUILT_IN
        else named.source
    )


def content(path: Path, wording: frozenset[str] = frozenset()) -> str:
    try:
        if is_python(path) and (tree := without_wording(path, wording)):
            return digest(list(_tokens(tree)))
        if (status := path.stat()).st_size > _MOST_HASHED_BYTES:
            return f"{status.st_size} {status.st_mtime_ns}"
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return GONE


def begins_with(path: Path, size: int, earlier: str) -> bool:
    """Whether a file has grown, and still holds all that it did when that was its `content`."""
    try:
        with path.open("rb") as file:
            start = file.read(min(size, _MOST_HASHED_BYTES))
            return bool(file.read(1)) and hashlib.sha256(start).hexdigest()[:16] == earlier
    except OSError:
        return False


def _tokens(tree: ast.AST) -> Iterator[str]:
    """Unlike `ast.unparse` and `ast.dump`, this is the same in every version of Python."""
    pending: list[Any] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Constant):
            yield ascii(node.value)
        elif isinstance(node, ast.AST):
            # Newer versions add fields, which are empty in code that older ones can run.
            fields = sorted(item for item in ast.iter_fields(node) if item[1] not in (None, []))
            yield f"{type(node).__name__}({','.join(name for name, _ in fields)})"
            pending += [_without_blanks(node, value) for _, value in fields]
        elif isinstance(node, list):
            yield f"[{len(node)}]"
            pending += node
        else:
            yield ascii(node)


def _without_blanks(parent: ast.AST, value: Any) -> Any:
    """Drops docstrings, and the empty parts that some versions put in f-strings."""
    if not isinstance(value, list):
        return value
    if isinstance(parent, ast.JoinedStr):
        return [part for part in value if getattr(part, "value", None) != ""]
    return [
        item
        for item in value
        if not (isinstance(item, ast.Expr) and isinstance(item.value, ast.Constant))
    ]
