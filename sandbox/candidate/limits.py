"""What one candidate may use, and the limits that its process puts on itself."""

import math
import resource
import signal
import sys
import time
from pathlib import Path

MB = 1 << 20
OUTPUT_BYTES = 1 * MB
SCRATCH_BYTES = 64 * MB
SCRATCH_FILES = 1000
OPEN_FILES = 64
THREADS = 256
SENT_BYTES = 256 * MB
"""For each instance, the queries and the solution together."""
SENT_TOKEN_BYTES = 16 * MB
"""The part of them that is not in arrays or texts."""
START_SECONDS = 120
"""For a child to get ready, before any of the candidate's code runs."""
_LONGEST = 1e8


def wall_seconds(cpu_seconds: float) -> float:
    """Wide, so that a busy machine does not fail a candidate."""
    return 5 * cpu_seconds + 2


def limit_resources(memory_mb: int) -> None:
    # At 1, unlike at 0, Linux also keeps a core dump from a handler such as systemd-coredump.
    lower(resource.RLIMIT_CORE, 1)
    lower(resource.RLIMIT_NOFILE, OPEN_FILES)
    lower(resource.RLIMIT_FSIZE, SCRATCH_BYTES)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    if sys.platform == "linux":
        pages = int(Path("/proc/self/statm").read_bytes().split()[0])
        lower(resource.RLIMIT_AS, pages * resource.getpagesize() + memory_mb * MB)


def start_clock(cpu_seconds: float) -> float:
    """Have the kernel end this process after that much more CPU time. Gives the time so far."""
    used = time.process_time()
    # The timer is exact but can be switched off; the limit is in whole seconds and cannot.
    lower(resource.RLIMIT_CPU, math.ceil(used + min(cpu_seconds, _LONGEST) + 0.5))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    set_timer(used + cpu_seconds, cpu_seconds)
    return used


def set_timer(end: float, most: float) -> None:
    """Until the process has used `end` seconds in all, or `most` more, whichever comes first."""
    signal.setitimer(signal.ITIMER_PROF, max(1e-6, min(end - time.process_time(), most, _LONGEST)))


def lower(kind: int, value: int) -> None:
    hard = resource.getrlimit(kind)[1]
    value = value if hard == resource.RLIM_INFINITY else min(value, hard)
    resource.setrlimit(kind, (value, value))
