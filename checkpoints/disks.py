"""What a folder's file system can do. A cluster's often lacks what SQLite takes for granted."""

import errno
import fcntl
import mmap
import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path

NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, errno.EINVAL, 524)
"""524 is the kernel's own ENOTSUPP, which Cray's DVS lets out."""

_MOUNTS = Path("/proc/self/mountinfo")
_NETWORK = re.compile(r"nfs4?|lustre|gpfs|beegfs|ceph|cifs|smb3|panfs|wekafs|afs|9p|fuse\..*")


def has_record_locks(folder: Path) -> bool:
    """The kind that SQLite takes."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno not in NO_LOCKS
    return True


def shares_memory(folder: Path) -> bool:
    """Whether all who open a file there can map the same pages, as a write-ahead log needs."""
    if _NETWORK.fullmatch(_file_system(folder)):  # a reader may be on another machine
        return False
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.truncate(mmap.PAGESIZE)
            mmap.mmap(file.fileno(), mmap.PAGESIZE).close()
    except OSError:
        return False
    return True


def _file_system(folder: Path) -> str:
    """Its type on Linux. Elsewhere, nothing."""
    device = folder.stat().st_dev
    with suppress(OSError):
        for line in _MOUNTS.read_text(errors="replace").splitlines():
            if line.split()[2] == f"{os.major(device)}:{os.minor(device)}":
                return line.partition(" - ")[2].split()[0]
    return ""
