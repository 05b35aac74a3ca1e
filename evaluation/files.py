"""The files that a task names: to send them to another machine, and to notice a change."""

import ast
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ..tasks.registry import is_python
from .changes.wording import without_wording
from .loading import Loaded
from .source import imported_modules

_NOT_DATA = ("pyvenv.cfg", "conda-meta", "run.sqlite")
"""What marks a folder as an environment or a run."""


def inventory(loaded: Loaded) -> list[Path]:
    """What a cluster is sent: its file, the declared `files`, and the neighbours that it uses.

    Loading does not read a simulator and candidates must not, so it is found by its name.
    """
    folders = {source.parent for source in loaded.sources}

    def is_neighbour(path: Path) -> bool:
        homes = (folder for folder in folders if folder in path.parents)
        return any(not _is_private(path.relative_to(home).parts) for home in homes)

    found = {*loaded.sources, *filter(is_neighbour, loaded.neighbours), *declared_contents(loaded)}
    program = loaded.project.paths if loaded.project else ()
    return sorted({*found, *named_files(found, folders, is_neighbour), *program})


def named_files(
    files: Iterable[Path],
    folders: Iterable[Path],
    accept: Callable[[Path], bool],
    wording: frozenset[str] = frozenset(),
) -> dict[Path, bool]:
    """What the strings and imports of the Python files, and of those that they name, may stand for.

    True for a path that is itself named, and False for one that only lies in a named folder.
    """
    found: dict[Path, bool] = {}
    pending = list(filter(is_python, files))
    while pending:
        tree = without_wording(file := pending.pop(), wording)
        names = set(_names(tree)) if tree else ()
        paths = {
            os.path.normpath(base / name) for base in {file.parent, *folders} for name in names
        }
        for path in filter(accept, map(Path, paths)):
            for inner in _contents(path):
                pending += [inner] if is_python(inner) and inner not in found else []
                found[inner] = found.get(inner, False) or inner == path
    return found


def declared_contents(loaded: Loaded) -> Iterator[Path]:
    for root in declared_paths(loaded):
        inside = (p for p in root.rglob("*") if not {"__pycache__", ".DS_Store"} & set(p.parts))
        yield from (root, *filter(_is_plain, inside))


def declared_paths(loaded: Loaded) -> list[Path]:
    """`Task.files` as absolute paths, with their links unresolved."""
    entries = (loaded.folder / Path(entry).expanduser() for entry in loaded.task.files)
    return [Path(os.path.normpath(entry)) for entry in entries]


def _names(tree: ast.AST) -> Iterator[str]:
    for module in imported_modules(tree):
        top = module.partition(".")[0]
        yield from (top, f"{top}.py")
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            # Also the words of "./simulate --fast", and the folder of f"cases/case{number}.txt".
            for text in {node.value, *node.value.split()[:2]}:
                yield from (text, text.removeprefix("/"))
        elif isinstance(node, ast.JoinedStr):
            parts = (part.value for part in node.values if isinstance(part, ast.Constant))
            yield from (str(part).rpartition("/")[0].removeprefix("/") for part in parts)
        elif isinstance(node, ast.BinOp | ast.Call) and (joined := "/".join(_joined(node))):
            yield from (f"{'../' * up}{joined}" for up in range(3))


def _joined(node: ast.AST) -> list[str]:
    """The texts in `HERE.parent / "data" / "mesh.h5"`, or in a call of `os.path.join`."""
    match node:
        case ast.BinOp(left, ast.Div(), ast.Constant(str(name))):
            return [*_joined(left), name]
        case ast.Call(ast.Attribute(ast.Attribute(attr="path"), "join"), parts):
            return [str(part.value) for part in parts if isinstance(part, ast.Constant)]
    return []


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
