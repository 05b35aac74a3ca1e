"""A worker's two processes: one runs the jobs, and its parent clears up after it.

The supervisor runs none of the task's code, so it can act while a simulator or a C library blocks
the worker. It acts when the worker ends or the lifeline closes, as when the main process dies.
"""

import ctypes
import faulthandler
import os
import pkgutil
import signal
import sys
import tempfile
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from ...core.errors import StableError, UsageError
from ..candidate import folders
from ..channel import Channel, Closed

_PR_SET_CHILD_SUBREAPER = 36
_GRACE_SECONDS = 1


def main(lifeline: int, incoming: int, outgoing: int) -> None:
    if sys.platform == "linux":  # orphans then come to us, even from sessions of their own
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    folder = Path(tempfile.mkdtemp(prefix="stable-aad-")).resolve()
    try:
        worker = os.fork()
        if worker == 0:
            os.close(lifeline)
            _work(incoming, outgoing, folder)
        _keep(worker, lifeline)
    finally:
        _kill_descendants()
        folders.empty(folder)
        folder.rmdir()


def _keep(worker: int, lifeline: int) -> None:
    running = True

    def kill(*_: object) -> None:
        if running:
            with suppress(ProcessLookupError):
                os.kill(worker, signal.SIGKILL)

    def await_lifeline() -> None:
        os.read(lifeline, 1)
        kill()

    with suppress(ProcessLookupError, PermissionError):
        os.setpgid(worker, worker)
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, kill)
    threading.Thread(target=await_lifeline, daemon=True).start()
    while (ended := os.wait())[0] != worker:
        pass
    running = False
    _end_group(worker)
    code = os.waitstatus_to_exitcode(ended[1])
    with suppress(OSError):  # nobody may be reading any more
        os.set_blocking(2, False)
        os.write(2, f"[{signal.strsignal(-code) if code < 0 else f'Exit code {code}'}]".encode())


def _end_group(group: int) -> None:
    """A pool's resource tracker ignores SIGTERM, and frees shared memory once the rest has gone."""
    deadline = time.monotonic() + _GRACE_SECONDS
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGTERM)
        while time.monotonic() < deadline:
            time.sleep(0.002)
            with suppress(ChildProcessError):
                os.waitpid(-group, os.WNOHANG)
            os.killpg(group, 0)
        os.killpg(group, signal.SIGKILL)


def _kill_descendants() -> None:
    """On Linux. Each one that dies hands us its own children."""
    while children := _children():
        for pid in children:
            if (
                group := os.getpgid(pid)
            ) != os.getpgrp():  # at once, or a fork loop would outrun us
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(group, signal.SIGKILL)
            os.kill(pid, signal.SIGKILL)
        for pid in children:
            os.waitpid(pid, 0)


def _children() -> list[int]:
    found = []
    for file in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            if int((file / "stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(file.name))
    return found


def _work(incoming: int, outgoing: int, folder: Path) -> NoReturn:
    try:
        os.setpgid(0, 0)
        os.set_inheritable(incoming, False)
        os.set_inheritable(outgoing, False)
        faulthandler.enable()
        (folder / "tmp").mkdir()
        tempfile.tempdir = os.environ["TMPDIR"] = str(folder / "tmp")
        _serve(Channel(incoming, outgoing), folder)
    except Closed:
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _serve(channel: Channel, folder: Path) -> None:
    """Until the first error, after which the task's state is not to be relied on."""
    name, setup = channel.receive_json()
    try:
        handle = pkgutil.resolve_name(name)(folder, **setup)
        while True:
            channel.send_json({"result": handle(channel.receive_json())})
    except StableError as error:
        channel.send_json({"error": str(error), "usage": isinstance(error, UsageError)})
        while True:
            channel.receive()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
