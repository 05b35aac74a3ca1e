"""Running a command as a user would, and counting what it costs."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from tests.support.scripted import flags

STABLE = Path(sys.executable).with_name("stable")

_RSS_BYTES = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    """Of the process and of all the descendants that were waited for."""
    memory_mb: float
    """The peak of the largest of those processes."""


def cost_of(folder: Path, *command: object) -> Cost:
    """It sees none of the user's settings, keys or proxies."""
    words = [str(word) for word in command]
    environment = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        process = subprocess.Popen(words, cwd=folder, env=environment, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            raise RuntimeError(f"{shlex.join(words)} failed:\n{output.read()[-3000:]}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * _RSS_BYTES / 1e6)


def search(task: object, run: Path, **settings: object) -> Cost:
    """One whole `stable run`, from the interpreter's start to the report."""
    return cost_of(run.parent, STABLE, "run", task, *flags(out=run, **settings))


def megabytes(folder: Path) -> float:
    total = 0
    for path in folder.rglob("*"):
        try:
            total += path.stat().st_size
        except FileNotFoundError:  # a journal of a run at work
            continue
    return total / 1e6
