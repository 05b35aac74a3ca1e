"""Scratch and working folders."""

import itertools
import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path


def link(folder: Path, files: Mapping[str, Path]) -> None:
    for name, target in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(target)


def empty(folder: Path) -> None:
    """Unlike `shutil.rmtree`, this copes with any depth and with folders made unreadable."""
    folder.mkdir(exist_ok=True)
    names = (folder / f"lifted-{number}" for number in itertools.count())
    while entries := list(folder.iterdir()):
        for entry in entries:
            if not _unlock(entry):
                entry.unlink()
                continue
            for inner in list(entry.iterdir()):
                if _unlock(inner):
                    inner.rename(next(name for name in names if not os.path.lexists(name)))
                else:
                    inner.unlink()
            entry.rmdir()


def _unlock(path: Path) -> bool:
    """Whether it is a folder, which can then be emptied."""
    if not stat.S_ISDIR(path.lstat().st_mode):
        return False
    path.chmod(0o700)
    return True


def overfull(folder: Path, max_files: int, max_bytes: int) -> bool:
    """It may change while we look. A part that cannot be looked at counts as too much."""
    pending = [str(folder)]
    while pending:
        try:
            with suppress(FileNotFoundError, NotADirectoryError), os.scandir(pending.pop()) as scan:
                for entry in scan:
                    max_files -= 1
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
                    elif entry.is_file(follow_symlinks=False):
                        with suppress(FileNotFoundError):
                            max_bytes -= entry.stat().st_size
                    if max_files < 0 or max_bytes < 0:
                        return True
        except OSError:
            return True
    return max_bytes < 0
