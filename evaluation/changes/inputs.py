"""What a task's scores depend on beside its own file, and whether any of that has changed.

An *input* is a file that the task reads, imports, runs or names. One that changes while the task
itself is at work is its *output*, such as a log or a cache, and never counts.
"""

import ast
import dataclasses
import hashlib
import importlib.util
import inspect
import numbers
import os
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from ...core.algorithm import digest
from ...core.task_info import Inputs
from ...sandbox.confine.access import is_hidden
from ...tasks.registry import is_python
from ..files import declared_contents, named_files
from ..loading import Loaded
from ..source import imported_modules
from .fingerprint import GONE, begins_with, content
from .wording import without_wording

_PROSE = (".md", ".rst", ".log")
_MOST_VALUES = 200_000
_CLOCK_TICK = 0.01
"""Seconds by which a file's time can lag."""

_Stamp = tuple[int, float] | None
"""A file's size and time, if it exists."""
News = dict[str, str | None]
"""Additions to `Inputs.digests`."""


class Watch:
    def __init__(self, loaded: Loaded) -> None:
        self._loaded, self._reads = loaded, loaded.reads
        self._folder = loaded.sources[0].parent if loaded.sources else Path("/")
        self._outputs = set(loaded.reads.written)
        program = loaded.project.paths if loaded.project else []
        self._program = set(map(str, program))
        certain = self._inputs([*loaded.read, *declared_contents(loaded), *program])
        self._at_load = {str(path): self._digest(path) for path in certain}
        self._news: News = {**self._at_load, **dict.fromkeys(map(str, self._outputs))}
        names_files = loaded.sources and not loaded.project  # a project lists its own
        self._pending = self._named([*loaded.sources, *certain]) if names_files else {}
        """Files that may yet prove to be outputs. True for those that a measurement may read."""
        self._pending |= {path: path not in loaded.read for path in certain}
        self._settled: dict[Path, tuple[_Stamp, str]] = {}
        """Inputs that a whole measurement has left alone, each with its stamp and digest."""

    def survey(self, stored: Inputs | None) -> tuple[Inputs, list[str]]:
        """The inputs now, and those that differ from `stored`."""
        facts = self._libraries() | {"the instances": _numbers(self._loaded.splits)}
        now: News = {str(path): self._digest(path) for path in self._pending} | self._news | facts
        before = (
            {self._moved(name, stored, now): state for name, state in stored.digests.items()}
            if stored
            else {}
        )
        if stored:  # no score depends on a file that has only appeared, until a measurement runs
            fresh = {
                str(path) for path, is_read in self._pending.items() if is_read
            } - before.keys()
            now = {name: state for name, state in now.items() if name not in fresh} | self._news
        for name, state in before.items():
            if state is None or name not in now:
                now[name] = state and self._digest(Path(name))
        changed = [name for name, old in before.items() if old and now[name] not in (old, None)]
        # People keep other files in a program's folder, and it uses a new one only once edited.
        new = self._at_load.keys() - before.keys() - self._program
        changed += sorted(new) if stored else []
        files = [os.path.relpath(name, self._folder) for name in changed if name.startswith("/")]
        kept = {name: state for name, state in now.items() if state != GONE}
        return Inputs(folder=str(self._folder), digests=kept), files or changed

    @contextmanager
    def measurement(self) -> Iterator[None]:
        before, began = {path: _stamp(path) for path in self._pending}, time.time() - _CLOCK_TICK
        with self._reads:
            yield
        read = self._inputs(self._reads.read) - self._settled.keys()
        for path, is_read in (
            self._named(read - self._pending.keys()) | dict.fromkeys(read, True)
        ).items():
            if path not in self._settled:
                self._pending[path] = self._pending.get(path, False) or is_read
        for path in [*self._pending, *self._reads.written]:
            stamp = _stamp(path)
            fresh = stamp is None or began <= stamp[1] <= time.time()
            if path in self._reads.written or (stamp != before[path] if path in before else fresh):
                self._mark_output(path)

    def news(self, whole: bool) -> News:
        """What was learnt since the last time. `whole` says that every instance was just scored."""
        for path in [path for path, is_read in self._pending.items() if is_read and whole]:
            del self._pending[path]
            self._settle(path)
        for path, (stamp, known) in list(self._settled.items()):
            if _stamp(path) == stamp:
                continue
            # Another program's log, which it writes to only now and then, grows at its end.
            if stamp and str(path) not in self._reads.opened and begins_with(path, stamp[0], known):
                self._mark_output(path)
            else:
                self._settle(path)
        news, self._news = self._news, {}
        return news

    def _settle(self, path: Path) -> None:
        self._settled[path] = _stamp(path), self._digest(path)
        self._news[str(path)] = self._settled[path][1]

    def _mark_output(self, path: Path) -> None:
        self._outputs.add(path)
        self._pending.pop(path, None)
        self._settled.pop(path, None)
        self._news[str(path)] = None

    def _digest(self, path: Path) -> str:
        return content(path, self._loaded.wording) if path.is_absolute() else GONE

    def _inputs(self, paths: Iterable[Path]) -> set[Path]:
        files = self._reads.own(paths) - self._outputs - set(self._loaded.sources)
        return {path for path in files if not self._is_prose(path)}

    def _is_prose(self, path: Path) -> bool:
        description = self._loaded.task.description
        with suppress(OSError, UnicodeError):
            if path.stat().st_size < 4 * len(description) + 100:
                words = path.read_text(encoding="utf-8-sig").split()
                quoted = len(words) > 4 and " ".join(words) in " ".join(description.split())
                if quoted or words == description.split():
                    return True
        return path.suffix.lower() in _PROSE

    def _named(self, files: Iterable[Path]) -> dict[Path, bool]:
        """Other programs and C libraries read files unseen, so those count that the task names."""
        if not (files := list(files)):
            return {}
        homes = {source.parent for source in self._loaded.sources}
        names = set(map(str, files))
        own = [module for module in list(sys.modules.values()) if _file_of(module) in names]
        constants = [value for m in own for name, value in vars(m).items() if name[:2] != "__"]
        texts = (v for v in _values([constants, self._loaded.splits]) if isinstance(v, str | Path))
        given = {Path(os.path.normpath(self._folder / text)) for text in texts}
        folders = {path for path in given if os.path.isdir(path)}  # noqa: PTH112

        def accept(path: Path) -> bool:
            return bool(homes & set(path.parents)) or os.path.isfile(path)  # noqa: PTH113

        found = named_files(files, homes | folders, accept, self._loaded.wording)
        found |= dict.fromkeys(given, True)
        return {path: found[path] for path in self._inputs(found)}

    def _moved(self, name: str, stored: Inputs, now: News) -> str:
        """Where a file is, if it was moved or copied along with the task's folder."""
        if not name.startswith("/") or not stored.folder:
            return name
        moved = os.path.normpath(self._folder / os.path.relpath(name, stored.folder))
        inside = Path(name).is_relative_to(stored.folder)
        along = moved in now or (name not in now and (inside or Path(moved).exists()))
        return moved if along else name

    def _libraries(self) -> dict[str, str]:
        """The installed ones that the task's own files import."""
        files = filter(is_python, [*self._loaded.sources, *self._loaded.read])
        trees = (without_wording(file) or ast.Module([], []) for file in files)
        names = {name.partition(".")[0] for tree in trees for name in imported_modules(tree)}
        found = {}
        for name in sorted(name for name in names - sys.stdlib_module_names if not is_hidden(name)):
            with suppress(ImportError, ValueError):
                spec = importlib.util.find_spec(name)
                if spec and spec.origin and self._reads.is_library(spec.origin):
                    found[f"the library {name}"] = _version(name, Path(spec.origin))
        return found


def _version(name: str, origin: Path) -> str:
    if isinstance(version := getattr(sys.modules.get(name), "__version__", None), str):
        return version
    files = sorted(origin.parent.rglob("*.py")) if origin.stem == "__init__" else [origin]
    return digest([hashlib.sha256(file.read_bytes()).hexdigest() for file in files])


def _file_of(module: object) -> object:
    return vars(module).get("__file__") if inspect.ismodule(module) else None


def _stamp(path: Path) -> _Stamp:
    with suppress(OSError):
        status = path.stat()
        return status.st_size, status.st_mtime
    return None


def _values(data: object) -> Iterator[Any]:
    """What plain containers and dataclasses hold, up to a limit."""
    pending = [iter([data])]
    for _ in range(_MOST_VALUES):
        if not pending:
            return
        value = next(pending[-1], pending)
        if value is pending:
            pending.pop()
        elif isinstance(value, list | tuple):
            pending.append(iter(value))
        elif isinstance(value, dict):
            pending.append(iter(list(value.values())))
        elif dataclasses.is_dataclass(value) and not isinstance(value, type):
            pending.append(iter([getattr(value, f.name, None) for f in dataclasses.fields(value)]))
        else:
            yield value


def _numbers(splits: Mapping[Any, Any]) -> str:
    """Of the numbers in the instances, which may come from a database or the environment."""
    summary = hashlib.sha256()
    for value in _values(splits):
        if type(value) is np.ndarray and value.dtype.kind in "biufc":
            summary.update(np.ascontiguousarray(value).data)
        elif isinstance(value, numbers.Number):
            summary.update((hex(value) if isinstance(value, int) else str(value)).encode() + b",")
    return summary.hexdigest()[:16]
