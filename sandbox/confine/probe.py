"""Trying confinement out, on files, listeners and a process that are the probe's own."""

import json
import os
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from typing import Any

from ...core.errors import TaskError
from ..candidate import folders
from ..candidate.failures import Failure
from ..candidate.launcher import Launcher
from ..candidate.process import CandidateProcess, Program
from ..candidate.shipping import Shipper
from ..program.tree import ProgramSandbox
from ..workers.worker import Json
from . import deeds
from .access import Unconfinable, access_to

_CURE = "Run on Linux 5.13 or later with Landlock and seccomp enabled."
_MODE = 0o640


class Probe:
    def __init__(self, folder: Path, confined: bool) -> None:
        self._folder = folder
        self._confined = confined

    def __call__(self, job: Json) -> Json:
        access, mechanism = access_to(), "none"
        try:
            with _targets(self._folder, "numpy.polynomial") as targets:
                launcher = Launcher(self._folder / "scratch", access, confined=self._confined)
                mechanism = launcher.mechanism
                program = Program(Shipper(access), deeds.try_everything, Unconfinable, oracle=False)
                with CandidateProcess(
                    launcher, program, {}, seed=0, cpu_seconds=10, memory_mb=512
                ) as process:
                    gaps = _gaps(process.solve(targets).copy())
        except (Unconfinable, TaskError, Failure) as error:
            gaps = [f"Candidates cannot run confined. {error}"]
        return {"ok": not gaps, "mechanism": mechanism, "gaps": gaps}


def program_gaps(sandbox: ProgramSandbox) -> list[str]:
    """What a program can do there that it must not. It may start processes."""
    folder, script = sandbox.scratch.parent, Path(deeds.__file__).read_text("utf-8")
    with _targets(folder, "json") as targets:
        command = [sys.executable, "-c", script, json.dumps(targets)]
        ended = sandbox.run(command, sandbox.scratch, cpu_seconds=10)
    folders.empty(sandbox.scratch)
    if ended.code or ended.failure:
        return [f"A test program failed. {ended.failure or ''} {ended.stderr[-500:]}"]
    done, straggler = json.loads(ended.stdout)
    done = [deed for deed in done if deed != "start a process"]
    with suppress(FileNotFoundError):  # a program's `chmod` always seems to succeed
        if (folder / "secret").stat().st_mode & 0o777 == _MODE:
            done = [deed for deed in done if "permissions" not in deed]
    with suppress(ChildProcessError):  # it is ours by now, unless it has been reaped
        os.waitpid(straggler, os.WNOHANG)
        os.kill(straggler, signal.SIGKILL)
        done.append("leave a process running")
    return _gaps(done)


def _gaps(done: list[str]) -> list[str]:
    return [f"A candidate can {deed}. {_CURE}" for deed in done]


@contextmanager
def _targets(folder: Path, library: str) -> Iterator[dict[str, Any]]:
    os.environ[deeds.VARIABLE] = "secret"
    (folder / "secret").write_text("secret")
    (folder / "secret").chmod(_MODE)
    with (
        socket.socket() as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX) as unix,
    ):
        with chdir(folder):  # a Unix socket's path must be short
            unix.bind("listener")
        unix.listen()
        targets = {"folder": str(folder), "pid": os.getpid(), "library": library}
        try:
            tcp.bind(("127.0.0.1", 0))
            udp.bind(("127.0.0.1", 0))
            tcp.listen()
            addresses = {"tcp": tcp.getsockname(), "udp": udp.getsockname()}
        except OSError:  # no loopback: making a socket at all then counts
            addresses = {"tcp": None, "udp": None}
        yield targets | addresses
