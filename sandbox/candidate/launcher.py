"""A worker's handle on its fork server."""

import os
import site
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...core.errors import TaskError, UsageError
from ..channel import Channel, Closed
from ..confine.access import Access, Unconfinable
from ..workers.worker import ONE_THREAD
from . import folders

_NEEDED_BY_PYTHON = ("PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_CHOICE_OF_KERNELS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
"""They decide how sums are rounded, which must be the same in a search and in its export."""


class Launcher:
    """Starts one child at a time, each in an empty scratch folder with links to `files`."""

    def __init__(
        self,
        scratch: Path,
        access: Access,
        *,
        confined: bool,
        files: Mapping[str, Path] | None = None,
        preload: Sequence[str] = (),
    ) -> None:
        self.scratch = scratch
        self.files = files or {}
        scratch.mkdir()
        self._control, theirs = socket.socketpair()
        self._channel = Channel(self._control.fileno(), self._control.fileno())
        with theirs:
            self._server = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.fork_server", str(theirs.fileno())],
                cwd=scratch,
                env=clean_environment(scratch),
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                # It outlives the worker's process group, to kill the last child.
                start_new_session=True,
            )
        setup = {"access": asdict(access), "confined": confined, "preload": list(preload)}
        self._channel.send_json(setup)
        reply = self._reply()
        if "unconfinable" in reply:
            raise Unconfinable(reply["unconfinable"])
        if "unimportable" in reply:
            raise UsageError(f"`preload` must name installed libraries. {reply['unimportable']}")
        self.mechanism: str = reply["mechanism"]

    def start(self) -> tuple[int, tuple[int, int, int]]:
        """The child's id, and our ends of its pipes: messages from it, to it, and its output."""
        folders.link(self.scratch, self.files)
        (incoming, its_outgoing), (its_incoming, outgoing) = os.pipe(), os.pipe()
        output, its_output = os.pipe()
        theirs = [its_incoming, its_outgoing, its_output]
        socket.send_fds(self._control, [b"!"], theirs)
        pid = self._reply()
        for fd in theirs:
            os.close(fd)
        return pid, (incoming, outgoing, output)

    def end(self) -> tuple[int, float]:
        """Kill the child. Gives its exit code and the CPU seconds that the system counted."""
        self._channel.send(b"")
        reply = self._reply()
        folders.empty(self.scratch)
        return reply["code"], reply["cpu"]

    def _reply(self) -> Any:
        try:
            return self._channel.receive_json()
        except Closed:
            code = self._server.wait()
            raise TaskError(f"The process that starts candidates ended (code {code}).") from None


def clean_environment(scratch: Path) -> dict[str, str]:
    kept = (*_NEEDED_BY_PYTHON, *_CHOICE_OF_KERNELS)
    return {
        **{name: os.environ[name] for name in kept if name in os.environ},
        **ONE_THREAD,
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "HOME": str(scratch),
        "TMPDIR": str(scratch),
        "JOBLIB_MULTIPROCESSING": "0",
        # Or each thread would reserve 64 MB of the memory limit.
        "MALLOC_ARENA_MAX": "1",
        # Or glibc would hand NumPy's temporary arrays back to the system, and fault them in again.
        # These are the most that it would raise them to by itself.
        "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
        "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    }
