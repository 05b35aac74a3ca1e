"""A run's folder: its SQLite connections, and the lock that admits one writer."""

import fcntl
import os
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from ..core.errors import StableError, UsageError

RECORD = "run.sqlite"
CHECKPOINTS = "checkpoints.sqlite"
LOCK = "lock"
UNFINISHED = "unfinished.sqlite"
"""The record's name until it is complete, so that a crash never leaves half a run."""


def connect(path: Path, *, write: bool) -> sqlite3.Connection:
    address = f"{path.absolute().as_uri()}?mode={'rwc' if write else 'ro'}"
    return sqlite3.connect(address, uri=True, timeout=30, check_same_thread=False)


def fold_journal(connection: sqlite3.Connection) -> None:
    """Leave one plain file that can be copied, or read from a read-only disk."""
    with suppress(sqlite3.OperationalError):  # a reader has it open: the journal stays, unharmed
        connection.execute("PRAGMA busy_timeout = 0")
        connection.execute("PRAGMA journal_mode = DELETE")


def damage(connection: sqlite3.Connection) -> str | None:
    """What SQLite finds wrong with a file, if anything."""
    try:
        verdict = connection.execute("PRAGMA quick_check(1)").fetchone()[0]
    except sqlite3.OperationalError:  # a busy file or a full disk is no damage
        raise
    except sqlite3.DatabaseError as error:
        return str(error)
    return None if verdict == "ok" else verdict.splitlines()[-1]


def require_unused(folder: Path) -> None:
    """Refuse a folder for a new run if anything in it could be overwritten."""
    if (folder / RECORD).exists():
        raise UsageError(f"{folder} already holds a run. Resume it, or choose another --out.")
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Choose another --out.")
    if any(folder.glob("*")) and not (folder / UNFINISHED).exists():
        raise UsageError(f"{folder} is not empty. Choose another --out.")


@contextmanager
def follow(folder: Path) -> Iterator[Callable[[], Path]]:
    """A function that gives the folder's path, also after it has been renamed."""
    handle = os.open(folder, os.O_RDONLY)

    def find() -> Path:
        if folder.exists() and os.path.samestat(folder.stat(), os.fstat(handle)):
            return folder
        if sys.platform == "darwin":
            return Path(
                os.fsdecode(fcntl.fcntl(handle, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
            )
        if not (moved := Path(f"/proc/self/fd/{handle}").readlink()).is_dir():
            raise StableError(
                f"{folder} was deleted, or moved to another disk, while it was in use."
            )
        return moved

    try:
        yield find
    finally:
        os.close(handle)


def lock(folder: Path) -> IO[str]:
    """Become the run's writer, until the returned file is closed or this process ends."""
    file = (folder / LOCK).open("a")
    for _ in range(5):  # `is_locked` holds the lock for an instant
        with suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return file
        time.sleep(0.02)
    file.close()
    raise StableError(f"{folder} is in use by another process. `stable show` can still read it.")


def is_locked(folder: Path) -> bool:
    try:
        with (folder / LOCK).open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


@contextmanager
def storage_errors(folder: Path) -> Iterator[None]:
    """Report a full disk or a damaged file as such."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN")):
            cure = "Check the disk's free space and permissions; what was stored is intact."
        else:
            cure = "Its files are damaged, and were left as they are."
        raise StableError(f"Cannot use the run in {folder}: {error}. {cure}") from error
