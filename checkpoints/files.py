"""A run's folder: its files, and connections to them that work on a cluster's disks too."""

import fcntl
import os
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ..core.errors import StableError, UsageError
from . import disks

RECORD = "run.sqlite"
CHECKPOINTS = "checkpoints.sqlite"
UNFINISHED = "unfinished.sqlite"
"""The record's name until it is complete, so that a crash never leaves half a run."""
WAIT_SECONDS = 30
"""For another program that has a file open."""
_DISK_ERRORS = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN")


def connect(path: Path, *, write: bool) -> sqlite3.Connection:
    return _writer(path) if write else _reader(path)


def _open(path: Path, options: str) -> sqlite3.Connection:
    address = f"{path.absolute().as_uri()}?{options}"
    return sqlite3.connect(address, uri=True, timeout=WAIT_SECONDS, check_same_thread=False)


def _writer(path: Path) -> sqlite3.Connection:
    # Without SQLite's locks, the folder's own lock still keeps a second writer out.
    locks = disks.has_record_locks(path.parent)
    connection = _open(path, "mode=rwc" if locks else "mode=rwc&vfs=unix-none")
    if not (locks and disks.shares_memory(path.parent)):
        # Only in this mode can a write-ahead log from another disk be folded without shared memory.
        with suppress(sqlite3.DatabaseError):  # the caller's first statement reports it
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            connection.execute("PRAGMA journal_mode = DELETE")
        connection.execute("PRAGMA locking_mode = NORMAL")
        connection.set_authorizer(_without_write_ahead_log)
    return connection


def _without_write_ahead_log(action: int, _: str | None, value: str | None, *rest: object) -> int:
    """LangGraph's saver asks for one, and has no switch."""
    asked = action == sqlite3.SQLITE_PRAGMA and str(value).lower() == "wal"
    return sqlite3.SQLITE_IGNORE if asked else sqlite3.SQLITE_OK


def _reader(path: Path) -> sqlite3.Connection:
    connection = _open(path, "mode=ro")
    try:
        connection.executescript("PRAGMA busy_timeout = 0; PRAGMA user_version")
    except sqlite3.DatabaseError as error:
        # The disk lacks locks or shared memory, or a crash has left a journal to roll back.
        name = error.sqlite_errorname
        no_locks = name == "SQLITE_BUSY" and not disks.has_record_locks(path.parent)
        if no_locks or name.startswith(_DISK_ERRORS):
            connection.close()
            return _copy_in_memory(path)
    connection.execute(f"PRAGMA busy_timeout = {1000 * WAIT_SECONDS:.0f}")
    return connection


def _copy_in_memory(path: Path) -> sqlite3.Connection:
    """Files that read the same twice are as a crash would leave them, which SQLite can mend."""

    def read() -> dict[str, bytes]:
        contents = {}
        for name in (path.name, f"{path.name}-journal", f"{path.name}-wal"):
            with suppress(FileNotFoundError):
                contents[name] = path.with_name(name).read_bytes()
        return contents

    end = time.monotonic() + WAIT_SECONDS
    while (contents := read()) != read():
        if time.monotonic() > end:
            raise StableError(f"{path} is in use, and changes too fast to be read. Try again.")
    with tempfile.TemporaryDirectory() as folder:
        for name, data in contents.items():
            Path(folder, name).write_bytes(data)
        with closing(_writer(Path(folder, path.name))) as copy:
            copy.backup(memory := sqlite3.connect(":memory:", check_same_thread=False))
    return memory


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


@contextmanager
def storage_errors(folder: Path) -> Iterator[None]:
    """Report a file in use, a full disk or a damaged file as such."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_PROTOCOL")):
            cure = (
                "Its files are in use by another program, such as a notebook or a database"
                " viewer. Close that, and try again; what was stored is intact."
            )
        elif name.startswith(_DISK_ERRORS):
            cure = "Check the disk's free space and permissions; what was stored is intact."
        else:
            cure = "Its files are damaged, and were left as they are."
        raise StableError(f"Cannot use the run in {folder}: {error}. {cure}") from error
