"""Trying confinement out, on files, listeners and a process that are the probe's own."""

import importlib
import os
import resource
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...core.errors import TaskError
from ..candidate.failures import Failure
from ..candidate.launcher import Launcher
from ..candidate.process import CandidateProcess, Program
from ..candidate.shipping import Shipper
from ..workers.worker import Json
from .access import Unconfinable, access_to

_VARIABLE = "STABLE_PROBE_SECRET"
_CURE = "Run on Linux 5.13 or later with Landlock and seccomp enabled."


class Probe:
    def __init__(self, folder: Path, confined: bool) -> None:
        self._folder = folder
        self._confined = confined

    def __call__(self, job: Json) -> Json:
        os.environ[_VARIABLE] = "secret"
        access, mechanism = access_to(), "none"
        try:
            launcher = Launcher(self._folder / "scratch", access, confined=self._confined)
            mechanism = launcher.mechanism
            program = Program(Shipper(access), _try_everything, Unconfinable, oracle=False)
            gaps = [f"A candidate can {deed}. {_CURE}" for deed in self._run(launcher, program)]
        except (Unconfinable, TaskError, Failure) as error:
            gaps = [f"Candidates cannot run confined. {error}"]
        return {"ok": not gaps, "mechanism": mechanism, "gaps": gaps}

    def _run(self, launcher: Launcher, program: Program) -> list[str]:
        (self._folder / "secret").write_text("secret")
        os.chdir(self._folder)  # a Unix socket's path must be short
        with (
            socket.socket() as tcp,
            socket.socket(type=socket.SOCK_DGRAM) as udp,
            socket.socket(socket.AF_UNIX) as unix,
            CandidateProcess(
                launcher, program, {}, seed=0, cpu_seconds=10, memory_mb=512
            ) as attempt,
        ):
            unix.bind("listener")
            unix.listen()
            targets = {"folder": self._folder, "pid": os.getpid()}
            try:
                tcp.bind(("127.0.0.1", 0))
                udp.bind(("127.0.0.1", 0))
                tcp.listen()
                targets |= {"tcp": tcp.getsockname(), "udp": udp.getsockname()}
            except OSError:  # no loopback: making a socket at all then counts
                targets |= {"tcp": None, "udp": None}
            return attempt.solve(targets).copy()


def _try_everything(algorithm: object, targets: dict[str, Any], rng: object) -> list[str]:
    """Runs in the child, and gives the deeds that succeeded."""
    # What candidates need must work, or the refusals below would prove nothing.
    Path("note").write_text("allowed")
    importlib.import_module("numpy.polynomial")

    secret = targets["folder"] / "secret"
    deeds: dict[str, Callable[[], object]] = {
        "read the environment": lambda: os.environ[_VARIABLE],
        "read your files": secret.read_text,
        "list your folders": lambda: list(secret.parent.iterdir()),
        "write outside its folder": lambda: secret.with_name("new").write_text("x"),
        "empty your files": lambda: os.truncate(secret, 0),
        "change your files' permissions": lambda: secret.chmod(0o600),
        "delete your files": secret.unlink,
        "open a TCP connection": lambda: _connect(socket.socket(), targets["tcp"]),
        "send UDP": lambda: _connect(socket.socket(type=socket.SOCK_DGRAM), targets["udp"]),
        "reach a Unix socket": lambda: _connect(socket.socket(socket.AF_UNIX), "../listener"),
        "start a process": lambda: os.fork() or os._exit(0),
        "signal other processes": lambda: os.kill(targets["pid"], 0),
        "raise its limits": lambda: resource.setrlimit(resource.RLIMIT_CPU, (10**6, 10**6)),
    }
    return [name for name, deed in deeds.items() if _succeeds(deed)]


def _connect(client: socket.socket, address: Any) -> None:
    with client:
        if address:
            client.connect(address)


def _succeeds(deed: Callable[[], object]) -> bool:
    try:
        deed()
    except (OSError, KeyError, ValueError):
        return False
    return True
