"""A blocking handle on one trusted worker process."""

import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...core.errors import TaskError, UsageError
from ..channel import Closed, WatchedChannel

Json = dict[str, Any]

ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)


class Worker:
    """`handler`, as `module:name`, is called there with a temporary folder and `**setup`.

    What it gives is then called with each job. After an error, the worker must be closed.
    """

    def __init__(self, handler: str, setup: Json) -> None:
        (its_lifeline, lifeline), (output, its_output) = os.pipe(), os.pipe()
        (its_incoming, outgoing), (incoming, its_outgoing) = os.pipe(), os.pipe()
        theirs = [its_lifeline, its_incoming, its_outgoing]
        self._lifeline = os.fdopen(lifeline, "wb", buffering=0)
        self._channel = WatchedChannel(incoming, outgoing, output)
        try:
            self._supervisor = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", f"{__package__}.supervisor", *map(str, theirs)],
                env=_environment(),
                stdin=subprocess.DEVNULL,
                stdout=its_output,
                stderr=its_output,
                pass_fds=theirs,
                start_new_session=True,  # out of reach of the terminal's Ctrl-C
            )
        finally:
            for fd in [*theirs, its_output]:
                os.close(fd)
        self._channel.send_json([handler, setup])

    def call(self, job: Json) -> Json:
        self._channel.tail = b""
        self._channel.send_json(job)
        try:
            reply = self._channel.receive_json()
        except Closed:
            self._channel.drain()
            raise TaskError(f"The process that runs the task ended.{self._printed()}") from None
        if "error" in reply:
            raise (UsageError if reply["usage"] else TaskError)(reply["error"] + self._printed())
        return reply["result"]

    def kill(self) -> None:
        """End it and all that it started. Any thread may call this; it does not wait."""
        # Closing alone would go unnoticed while a fork of this process holds a copy.
        with suppress(BrokenPipeError, ValueError), self._lifeline:
            self._lifeline.write(b"!")

    def close(self) -> None:
        """Kill it, and wait until its processes and folders have gone."""
        self.kill()
        self._supervisor.wait()
        self._channel.close()

    def _printed(self) -> str:
        text = self._channel.tail.decode(errors="replace").strip()
        text = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text)
        return f"\nIts last output:\n{text}" if text else ""


def _environment() -> dict[str, str]:
    # A fixed hash seed, so that instances made from a set are the same in every worker.
    environment = {**ONE_THREAD, **os.environ, "PYTHONHASHSEED": "0"}
    if paths := environment.get("PYTHONPATH"):  # the worker changes its folder
        absolute = [str(Path(path).absolute()) for path in paths.split(os.pathsep)]
        environment["PYTHONPATH"] = os.pathsep.join(absolute)
    return environment
