"""A name for everything that decides a task's scores, wherever its folder lies."""

import ast
import hashlib
import itertools
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from ..core.algorithm import digest
from ..core.brief import TaskRef
from ..core.errors import UsageError
from ..sandbox.access import access_to
from .naming import BUILT_IN, PROBLEM_OPTIONS, is_python
from .slicing import imported_modules

_CACHES = ("__pycache__", ".egg-info", ".dist-info")


class Reads:
    """Notes the files in `folders` that are read or imported inside the block."""

    def __init__(self, folders: Sequence[Path], temporary: Path) -> None:
        self._folders = folders
        self._temporary = temporary
        self._read: set[Path] = set()
        self._written: set[Path] = set()
        self._new: set[Path] = set()
        self._listening = False
        self.files: dict[Path, str] = {}
        """Each file, with its path from its folder."""
        self.made_files = False

    def __enter__(self) -> Self:
        if self._folders:
            self._listening = True
            sys.addaudithook(self._hear)
        return self

    def __exit__(self, *details: object) -> None:
        self._listening = False
        if not self._folders:
            return
        for module in list(sys.modules.values()):
            if isinstance(module, ModuleType) and (file := vars(module).get("__file__")):
                self._read.add(Path(file))
        read = self._own(self._read - self._written)
        self.files = {path: name for path, name in read.items() if path.is_file()}
        self.made_files = bool(self._own(self._new))

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._listening or event != "open" or isinstance(arguments[0], int):
            return
        path = Path(os.path.normpath(Path(os.fsdecode(arguments[0])).absolute()))
        if arguments[2] & os.O_ACCMODE == os.O_RDONLY:
            self._read.add(path)
        elif not os.path.lexists(path):
            self._new.add(path)
            self._written.add(path)
        elif arguments[2] & (os.O_TRUNC | os.O_APPEND):
            self._written.add(path)

    def _own(self, paths: set[Path]) -> dict[Path, str]:
        """Not the libraries, caches or checkout of this package that lie in the same folder."""
        libraries, here = access_to(private=self._folders), Path(__file__).parent
        others = [self._temporary, here, here.with_name("core"), here.with_name("sandbox")]
        own: dict[Path, str] = {}
        for folder, path in itertools.product(self._folders, paths):
            if not str(path).startswith(str(folder)) or not path.is_relative_to(folder):
                continue
            parts = path.relative_to(folder).parts
            cache = any(part[0] == "." or part.endswith(_CACHES) for part in parts)
            if not (cache or libraries.allows(path) or any(map(path.is_relative_to, others))):
                own.setdefault(path, "/".join(parts))
        return own


def fingerprint(
    ref: TaskRef, sources: Sequence[Path], reads: Reads, declared: Mapping[str, Path]
) -> str:
    files = _with_late_imports(reads.files, sources)
    contents = [(name, _content(path)) for path, name in files.items() if path not in sources]
    for name, root in declared.items():
        contents += [
            (f"{name}/{path.relative_to(root).as_posix()}", _content(path))
            for path in [root, *root.rglob("*")]
            if path.is_file() and not {"__pycache__", ".DS_Store"} & set(path.parts)
        ]
    if ref.source not in BUILT_IN:
        return digest([_content(sources[0]), sorted(contents)])
    options = dict(ref.options)
    for name in PROBLEM_OPTIONS:
        if isinstance(entries := options.get(name), list):
            options[name] = [
                _content(Path(str(entry))) if is_python(entry) else str(entry).lower()
                for entry in entries
            ]
    return digest([ref.source, BUILT_IN[ref.source], options, sorted(contents)])


def _with_late_imports(files: Mapping[Path, str], sources: Sequence[Path]) -> dict[Path, str]:
    """Adds the neighbours that are imported inside functions, which loading did not run."""
    files, pending = dict(files), [*sources, *filter(is_python, files)]
    while pending:
        tree = _tree(pending.pop())
        for name in imported_modules(tree) if tree else ():
            for file in _module_files(name):
                for folder in {source.parent for source in sources}:
                    if folder / file not in files and (folder / file).is_file():
                        files[folder / file] = file
                        pending.append(folder / file)
    return files


def _module_files(name: str) -> Iterator[str]:
    parts = name.split(".")
    for end in range(1, len(parts) + 1):
        yield "/".join(parts[:end]) + ".py"
        yield "/".join(parts[:end]) + "/__init__.py"


def _content(path: Path) -> str:
    try:
        if is_python(path) and (tree := _tree(path)):
            return digest(list(_tokens(tree)))
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise UsageError(f"The task's file {path} cannot be read: {error.strerror}.") from None


def _tree(path: Path) -> ast.Module | None:
    with suppress(SyntaxError, ValueError):
        return ast.parse(path.read_bytes())
    return None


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
