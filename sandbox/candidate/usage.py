"""What a running child uses, where the kernel sets no limit for us."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple


def threads(pid: int) -> int:
    """Linux only; elsewhere 0."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/task").stat().st_nlink - 2
    return 0


def queued_seconds(pid: int) -> float:
    """How long it has waited for a core. Linux only."""
    with suppress(OSError):
        return int(Path(f"/proc/{pid}/schedstat").read_bytes().split()[1]) / 1e9
    return 0.0


class ProcessUse(NamedTuple):
    cpu_seconds: float = 0.0
    """To the kernel's tick, with that of the children that it has waited for."""
    threads: int = 0
    resident_bytes: int = 0


def of_process(pid: int) -> ProcessUse:
    """Linux only; elsewhere nothing."""
    with suppress(OSError, IndexError):
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        seconds = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
        return ProcessUse(seconds, int(fields[17]), int(fields[21]) * os.sysconf("SC_PAGESIZE"))
    return ProcessUse()


def session(leader: int) -> list[int]:
    """The processes in its session. Linux only; elsewhere none."""
    members = []
    with suppress(OSError):
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):  # noqa: PTH208
            with suppress(OSError):
                members += [pid] if os.getsid(pid) == leader else []
    return members


def deleted_bytes(pid: int) -> int:
    """The size of the open files that have no name, such as temporary ones. Linux only."""
    sizes = {}
    with suppress(OSError):
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                file = descriptor.stat()
                if S_ISREG(file.st_mode) and file.st_nlink == 0:
                    sizes[file.st_ino] = file.st_size
    return sum(sizes.values())


def unlimited_memory_bytes(pid: int) -> int:
    """Resident memory on macOS, which does not enforce RLIMIT_AS; elsewhere 0."""
    if sys.platform != "darwin":
        return 0
    listing = subprocess.run(["/bin/ps", "-o", "rss=", "-p", str(pid)], capture_output=True)
    return int(listing.stdout.strip() or 0) * 1024
