"""Which files of a program's folder a candidate gets."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from ...core.errors import UsageError

MOST_BYTES = 200_000_000
MOST_FILES = 5000

_LEFT_OUT = re.compile(
    r"\..*|__pycache__|CMakeCache.txt|CMakeFiles|.*\.(env|pem|key|log|patch|diff|orig|rej)", re.I
)
_NOT_THE_PROGRAM = ("pyvenv.cfg", "conda-meta", "run.sqlite*", "CACHEDIR.TAG", "CMakeCache.txt")
"""What marks a folder as an environment, a run, a cache, or a build that cannot move."""


def listing(folder: Path, is_private: Callable[[Path], bool]) -> list[str]:
    """Paths within the folder. It stops as soon as they are too many or too large."""
    sizes: dict[str, int] = {}
    total = 0
    for file in _files(folder, folder.resolve(), is_private, set()):
        sizes[file.relative_to(folder).as_posix()] = size = file.stat().st_size
        if (total := total + size) > MOST_BYTES or len(sizes) > MOST_FILES:
            raise UsageError(
                f"The folder {folder.name} is over the limit of {MOST_BYTES // 10**6} MB or"
                f" {MOST_FILES:,} files, and each candidate gets a copy. The largest so far is"
                f" {max(sizes, key=sizes.__getitem__)}. Move data out of it: instances can lie"
                " anywhere, and so can what the task lists in `files`."
            )
    return sorted(sizes)


def _files(
    folder: Path, root: Path, is_private: Callable[[Path], bool], above: set[Path]
) -> Iterator[Path]:
    """A link counts as its target, if that would itself be copied."""
    for path in folder.iterdir():
        real = Path(os.path.realpath(path))
        if not real.is_relative_to(root) or real in above or is_private(real):
            continue
        if any(map(_LEFT_OUT.fullmatch, [path.name, *real.relative_to(root).parts])):
            continue
        if real.is_file():
            yield path
        elif real.is_dir() and not any(any(real.glob(mark)) for mark in _NOT_THE_PROGRAM):
            yield from _files(path, root, is_private, above | {folder.resolve(), real})
