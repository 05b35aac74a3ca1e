"""Noting the files that a task's own code reads, runs and writes, wherever they lie."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, Self

from ...sandbox.confine.access import access_to

_CACHES = ("__pycache__", ".egg-info", ".dist-info", ".git")
_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/run", "/bin", "/sbin", "/usr/bin", "/usr/share")
_WORD = re.compile(r"""[^\s=<>|;&'"]+""")


class Reads:
    """It listens inside each `with` block. With no `folders`, the task has no files of its own."""

    def __init__(
        self, folders: Sequence[Path], temporary: Path, known_modules: Iterable[str] = ()
    ) -> None:
        self._folders = folders
        ours = (file.parent for file in Path(__file__).parents[2].glob("*/__init__.py"))
        self._others = [temporary, *ours]
        self._libraries = access_to(private=folders)
        self._listening = False
        self._modules = set(known_modules)
        self.read: set[Path] = set()
        """In the last block, with the modules and programs. None of them was also written."""
        self.written: set[Path] = set()
        self.opened: set[str] = set()
        """Those that Python itself has ever opened to read."""
        self.made_files = False
        if folders:
            sys.addaudithook(self._hear)

    def __enter__(self) -> Self:
        self._read, self._written, self._new = set[str](), set[str](), set[str]()
        self._listening = True
        return self

    def __exit__(self, *details: object) -> None:
        self._listening = False
        if not self._folders:
            return
        for name in sys.modules.keys() - self._modules:
            if isinstance(module := sys.modules[name], ModuleType):
                self._read.add(vars(module).get("__file__") or "")
        self._modules = set(sys.modules)
        self.read, self.written = self.own(self._read - self._written), self.own(self._written)
        self.made_files = bool(self.own(self._new))

    @property
    def files(self) -> dict[Path, str]:
        """Those read that lie in the folders, each with its path from there."""
        return {
            path: path.relative_to(folder).as_posix()
            for folder in reversed(self._folders)
            for path in self.read
            if path.is_relative_to(folder)
        }

    def own(self, paths: Iterable[str | Path]) -> set[Path]:
        """The files among these that are no library's, the system's, a cache or a secret."""
        return {path for path in map(Path, paths) if self._is_own(path) and os.path.isfile(path)}  # noqa: PTH113

    def is_library(self, file: str) -> bool:
        return self._libraries.allows(Path(file))

    def _is_own(self, path: Path) -> bool:
        if not path.is_absolute() or self._libraries.allows(path):
            return False
        if path.name.startswith(".") or any(part.endswith(_CACHES) for part in path.parts):
            return False
        inside = any(map(path.is_relative_to, self._folders))
        others = [*self._others, *([] if inside else [*_SYSTEM, sys.executable])]
        return not any(map(path.is_relative_to, others))

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._listening:
            return
        if event == "open" and not isinstance(arguments[0], int):
            self._opened(_absolute(arguments[0]), arguments[2])
        elif event == "os.rename":
            self._written.add(_absolute(arguments[1]))
        elif event in ("sqlite3.connect", "ctypes.dlopen") and isinstance(arguments[0], str | Path):
            self._read.add(_absolute(str(arguments[0]).removeprefix("file:").split("?")[0]))
        elif event == "subprocess.Popen":
            self._read.update(_named_by_command(arguments[1], arguments[2]))
        elif event == "os.system":
            self._read.update(_named_by_command(arguments[:1], None))

    def _opened(self, path: str, flags: int) -> None:
        if flags & os.O_ACCMODE == os.O_RDONLY:
            if path not in self._read and not self._library_is_loading(sys._getframe()):
                self._read.add(path)
                self.opened.add(path)
        elif not os.path.lexists(path):
            self._new.add(path)
            self._written.add(path)
        elif flags & (os.O_TRUNC | os.O_APPEND):
            self._written.add(path)

    def _library_is_loading(self, frame: FrameType | None) -> bool:
        """What it reads then, such as a cache of fonts, is not the task's."""
        while frame and frame.f_code.co_name != "<module>":
            frame = frame.f_back
        if frame is None or frame.f_globals.get("__name__") == "__main__":
            return False
        return self.is_library(frame.f_code.co_filename)


def _absolute(path: Any, start: Any = None) -> str:
    return os.path.abspath(os.path.join(os.fsdecode(start or ""), os.fsdecode(path)))  # noqa: PTH100, PTH118


def _named_by_command(arguments: Any, folder: Any) -> Iterator[str]:
    """Any argument or word may be a file, and any first word a program on the PATH."""
    for argument in map(os.fsdecode, arguments):
        words = _WORD.findall(argument[:10_000])
        yield from (_absolute(word, folder) for word in (argument, *words))
        if words and words[0][0].isalpha() and (program := shutil.which(words[0])):
            yield _absolute(program)
