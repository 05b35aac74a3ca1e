"""The files that a task needs: to send them to another machine, and to notice a change."""

import ast
import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..core.algorithm import digest
from .loading import Loaded
from .naming import is_python
from .slicing import imported_modules

_NOT_DATA = ("pyvenv.cfg", "conda-meta", "run.sqlite")
"""What marks a folder as an environment or a run."""
_MOST_HASHED_BYTES = 10**7


def inventory(loaded: Loaded) -> list[Path]:
    """Its file, what loading read, the declared `files`, and the neighbours that its code names.

    A simulator is of the last kind: loading does not read it, and candidates must not.
    """
    found = {*loaded.sources, *loaded.read}
    for root in declared_paths(loaded):
        inside = (path for path in root.rglob("*") if "__pycache__" not in path.parts)
        found |= {root, *filter(_is_plain, inside)}
    folders = {source.parent for source in loaded.sources}
    pending = list(filter(is_python, found))
    while pending:
        for path in _named_in(pending.pop(), folders):
            new = set(_contents(path)) - found
            found |= new
            pending += filter(is_python, new)
    return sorted(found)


def neighbours_digest(loaded: Loaded) -> str:
    """Of the files that its code names, and that loading did not read."""
    files = {path for path in inventory(loaded) if path.is_file() and os.access(path, os.R_OK)}
    states = sorted(map(_state, files - {*loaded.sources, *loaded.read}))
    return digest(states) if states else ""


def _state(path: Path) -> str:
    status = path.stat()
    if status.st_size > _MOST_HASHED_BYTES:
        return f"{status.st_size} {status.st_mtime_ns}"
    return hashlib.sha256(path.read_bytes()).hexdigest()


def declared_paths(loaded: Loaded) -> list[Path]:
    """`Task.files` as absolute paths, with their links unresolved."""
    entries = (loaded.folder / Path(entry).expanduser() for entry in loaded.task.files)
    return [Path(os.path.normpath(entry)) for entry in entries]


def _named_in(file: Path, folders: set[Path]) -> Iterator[Path]:
    """The paths inside `folders` that its strings and imports may stand for."""
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError, OSError):
        return
    for name in set(_names(tree)):
        for base in {file.parent, *folders}:
            path = Path(os.path.normpath(base / name))
            homes = (folder for folder in folders if folder in path.parents)
            if any(not _is_private(path.relative_to(home).parts) for home in homes):
                yield path


def _names(tree: ast.AST) -> Iterator[str]:
    for module in imported_modules(tree):
        top = module.partition(".")[0]
        yield from (top, f"{top}.py")
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            # Also the words of "./simulate --fast", and the folder of f"cases/case{number}.txt".
            for text in {node.value, *node.value.split()[:2]}:
                yield text.removeprefix("/")
        elif isinstance(node, ast.JoinedStr):
            parts = (part.value for part in node.values if isinstance(part, ast.Constant))
            yield from (str(part).rpartition("/")[0].removeprefix("/") for part in parts)


def _contents(path: Path) -> Iterator[Path]:
    if not _is_plain(path) or any(os.path.lexists(path / mark) for mark in _NOT_DATA):
        return
    yield path
    for inner in path.glob("*"):
        if not _is_private([inner.name]) and not (inner.is_symlink() and inner.is_dir()):
            yield from _contents(inner)


def _is_plain(path: Path) -> bool:
    """Not a device or a broken link. Unlike pathlib's tests, these take any text as a path."""
    return os.path.isfile(path) or os.path.isdir(path)  # noqa: PTH112, PTH113


def _is_private(parts: Iterable[str]) -> bool:
    return any(part.startswith(".") or part == "__pycache__" for part in parts)
