"""The lock that admits one writer to a folder.

It is a `flock`, which ends with its process. Where the disk has none, each writer leaves a claim:
an empty file that is named after its process and its machine.
"""

import fcntl
import os
import re
import secrets
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from ..core.errors import StableError
from .disks import NO_LOCKS

LOCK = "lock"
_CLAIM = re.compile(rf"{LOCK}\.(?P<pid>\d{{1,9}})\.\w+@(?P<host>.*)")
_IN_USE = "{} is in use by another process. `stable show` can still read it."


@contextmanager
def lock(folder: Path) -> Iterator[None]:
    with (folder / LOCK).open("a") as file:
        for _ in range(5):  # `is_locked` holds the lock for an instant
            if (got := _flock(file, fcntl.LOCK_EX)) is not False:
                break
            time.sleep(0.02)
        else:
            raise StableError(_IN_USE.format(folder))
        if got:
            yield
        else:
            with _claim(folder):
                yield


def is_locked(folder: Path) -> bool:
    with suppress(FileNotFoundError), (folder / LOCK).open() as file:
        got = _flock(file, fcntl.LOCK_SH)
        return any(map(_may_live, _claims(folder))) if got is None else not got
    return False


def _flock(file: IO[str], kind: int) -> bool | None:
    """Whether the lock was taken. None if the disk has no such locks."""
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError as error:
        if error.errno in NO_LOCKS:
            return None
        raise
    return True


@contextmanager
def _claim(folder: Path) -> Iterator[None]:
    """It claims before it looks, so that of two at once, at least one sees the other."""
    own = f"{LOCK}.{os.getpid()}.{secrets.token_hex(4)}@{socket.gethostname()}"
    (folder / own).touch()
    handle = os.open(folder, os.O_RDONLY)  # the folder may be renamed
    try:
        for other in (claim for claim in _claims(folder) if claim[0] != own):
            if _may_live(other):
                raise StableError(
                    f"{_IN_USE.format(folder)} This disk has no locks, so if process"
                    f" {other['pid']} on {other['host']} has ended, delete {folder / other[0]}."
                )
            (folder / other[0]).unlink(missing_ok=True)
        yield
    finally:
        with suppress(FileNotFoundError):
            os.unlink(own, dir_fd=handle)
        os.close(handle)


def _claims(folder: Path) -> list[re.Match[str]]:
    return [claim for path in folder.iterdir() if (claim := _CLAIM.fullmatch(path.name))]


def _may_live(claim: re.Match[str]) -> bool:
    """Of a process on another machine, nothing is known."""
    if claim["host"] == socket.gethostname():
        try:
            os.kill(int(claim["pid"]), 0)
        except OSError as error:
            return not isinstance(error, ProcessLookupError)
    return True
