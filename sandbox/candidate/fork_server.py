"""The fork server. It holds the libraries, and never a task, an instance or a candidate."""

import gc
import os
import signal
import socket
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from ..channel import Channel, Closed
from ..confine import macos
from ..confine.access import Access, Unconfinable
from . import child


def main(control: socket.socket) -> None:
    channel = Channel(control.fileno(), control.fileno())
    setup = channel.receive_json()
    try:
        jail = _make_jail(Access(**setup["access"])) if setup["confined"] else None
    except Unconfinable as error:
        return channel.send_json({"unconfinable": str(error)})
    try:
        child.warm_up(setup["preload"])
    except Exception as error:
        return channel.send_json({"unimportable": f"{type(error).__name__}: {error}"})
    channel.send_json({"mechanism": jail.mechanism if jail else "none"})
    sys.stdout.flush()
    gc.freeze()  # or a child's first collection would copy every page
    while pipes := socket.recv_fds(control, 1, 3)[1]:
        if jail and not isinstance(jail, macos.MacJail):
            jail.prepare()
        pid = os.fork()
        if pid == 0:
            control.close()
            _become_child(pipes, jail, setup["preload"])
        for fd in pipes:
            os.close(fd)
        try:
            channel.send_json(pid)
            channel.receive()
        finally:
            ending = _end(pid)
        channel.send_json(ending)


def _make_jail(access: Access) -> Any:
    if sys.platform == "darwin":
        return macos.MacJail(access, Path.cwd())
    if sys.platform == "linux":
        from ..confine import linux  # its libraries are installed on Linux only

        return linux.LinuxJail(access, Path.cwd())
    raise Unconfinable("Only Linux and macOS can confine candidates.")


def _become_child(pipes: list[int], jail: Any, preload: list[str]) -> NoReturn:
    try:
        incoming, outgoing, output = pipes
        os.setsid()
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.close(output)
        if isinstance(jail, macos.MacJail):
            jail.execute(incoming, outgoing, preload)
        child.serve(Channel(incoming, outgoing), jail.enter if jail else lambda: None)
    except OSError:
        traceback.print_exc()
    finally:
        os._exit(1)


def _end(pid: int) -> dict[str, float]:
    """The child is reaped only here, so until now its id cannot have gone to another process."""
    os.kill(pid, signal.SIGKILL)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)
    _, status, usage = os.wait4(pid, 0)
    return {"code": os.waitstatus_to_exitcode(status), "cpu": usage.ru_utime + usage.ru_stime}


if __name__ == "__main__":
    with suppress(Closed, ConnectionError):
        main(socket.socket(fileno=int(sys.argv[1])))
