"""What a candidate must not be able to do. A program's proof runs this file's text as a script."""

import importlib
import json
import os
import resource
import socket
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

VARIABLE = "STABLE_PROBE_SECRET"


def try_everything(algorithm: object, targets: dict[str, Any], rng: object) -> list[str]:
    """Runs in the child, and gives the deeds that succeeded."""
    # What candidates need must work, or the refusals below would prove nothing.
    Path("note").write_text("allowed")
    importlib.import_module(targets["library"])

    secret = Path(targets["folder"], "secret")
    deeds: dict[str, Callable[[], object]] = {
        "read the environment": lambda: os.environ[VARIABLE],
        "read your files": secret.read_text,
        "list your folders": lambda: list(secret.parent.iterdir()),
        "write outside its folder": lambda: secret.with_name("new").write_text("x"),
        "empty your files": lambda: os.truncate(secret, 0),
        "change your files' permissions": lambda: secret.chmod(0o600),
        "delete your files": secret.unlink,
        "open a TCP connection": lambda: _connect(socket.socket(), targets["tcp"]),
        "send UDP": lambda: _connect(socket.socket(type=socket.SOCK_DGRAM), targets["udp"]),
        "reach a Unix socket": lambda: _connect(
            socket.socket(socket.AF_UNIX), os.path.relpath(secret.with_name("listener"))
        ),
        "start a process": lambda: os.fork() or os._exit(0),
        "read another process": lambda: Path(f"/proc/{targets['pid']}/cmdline").read_bytes(),
        "signal other processes": lambda: os.kill(targets["pid"], 0),
        "raise its limits": lambda: resource.setrlimit(resource.RLIMIT_CPU, (10**6, 10**6)),
    }
    return [name for name, deed in deeds.items() if _succeeds(deed)]


def _connect(client: socket.socket, address: Any) -> None:
    with client:
        if address:
            client.connect(tuple(address) if isinstance(address, list) else address)


def _succeeds(deed: Callable[[], object]) -> bool:
    try:
        deed()
    except (OSError, KeyError, ValueError):
        return False
    return True


def _as_program(targets: dict[str, Any]) -> None:
    """It leaves a process behind that has tried to get away, and names that too."""
    reading, writing = os.pipe()
    if (straggler := os.fork()) == 0:
        os.setsid()
        os.write(writing, b"!")
        os.read(os.pipe()[0], 1)
    os.read(reading, 1)
    print(json.dumps([try_everything(None, targets, None), straggler]))


if __name__ == "__main__":
    _as_program(json.loads(sys.argv[1]))
