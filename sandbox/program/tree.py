"""One command's tree of processes, from its start until none of it is left."""

import ctypes
import math
import os
import resource
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING

from ..candidate import failures, folders, limits, usage
from ..candidate.failures import Failure
from ..confine.access import OWN_ENTRIES, Unconfinable, access_to
from . import tools

if TYPE_CHECKING:
    from .jail import ProgramJail

PROCESSES = 128
OUTPUT_BYTES = 16 * limits.MB
SCRATCH_BYTES = 512 * limits.MB
SCRATCH_FILES = 20_000
_OPEN_FILES = 256
_TICK_SECONDS = 0.02
_PR_SET_CHILD_SUBREAPER = 36
_JAVA_NOTICE = b"Picked up JAVA_TOOL_OPTIONS"


@dataclass(frozen=True)
class Ended:
    code: int
    stdout: str
    stderr: str
    cpu_seconds: float
    """Of all its processes."""
    failure: Failure | None
    """If it passed a limit."""


class ProgramSandbox:
    """Runs one command at a time. It can write only within `scratch`."""

    def __init__(
        self,
        scratch: Path,
        *,
        confined: bool,
        memory_mb: int,
        programs: Iterable[str] = (),
        files: Iterable[Path] = (),
        private: Iterable[Path] = (),
    ) -> None:
        scratch.mkdir()
        self.scratch, self.memory_mb = scratch, memory_mb
        self.environment = tools.environment(scratch / "tmp", memory_mb)
        self.jail: ProgramJail | None = None
        if confined and sys.platform != "linux":
            raise Unconfinable("Only Linux can confine a program. Use it, or pass --unconfined.")
        if confined:
            from . import jail  # its libraries are installed on Linux only

            readable = [*tools.installations(programs), *files]
            self.jail = jail.ProgramJail(access_to(readable, private), scratch)

    def run(
        self, command: Sequence[str], folder: Path, cpu_seconds: float, stdin: Path | None = None
    ) -> Ended:
        """Raises `OSError` if the command cannot be started."""
        with suppress(OSError):  # an earlier command may have left anything there
            (self.scratch / "tmp").mkdir()
        ours, theirs = socket.socketpair()

        def confine() -> None:
            if self.jail:
                self.jail.enter_asking(theirs)
            _limit_resources(cpu_seconds, self.memory_mb)

        if self.jail:
            self.jail.prepare()
        with ours, theirs, _adopting_orphans(), (stdin or Path(os.devnull)).open("rb") as given:
            leader = subprocess.Popen(
                command,
                cwd=folder,
                env=self.environment,
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
                preexec_fn=confine,
            )
            with leader:
                return _Tree(self, leader, cpu_seconds).follow(_received(ours))


class _Tree:
    def __init__(self, box: ProgramSandbox, leader: subprocess.Popen, cpu_seconds: float) -> None:
        self._box, self._leader, self._cpu_limit = box, leader, cpu_seconds
        pipes: list[IO[bytes]] = [pipe for pipe in (leader.stdout, leader.stderr) if pipe]
        self._printed = {pipe.fileno(): bytearray() for pipe in pipes}
        self._deadline = time.monotonic() + limits.wall_seconds(cpu_seconds)
        self._next_inspection = self._next_count_of_files = time.monotonic() + _TICK_SECONDS
        self._reaped_seconds = self._seen_seconds = self._queued_seconds = 0.0
        for fd in self._printed:
            os.set_blocking(fd, False)

    def follow(self, listeners: list[int]) -> Ended:
        failure = None
        try:
            with ExitStack() as stack:
                for fd in listeners:
                    stack.callback(os.close, fd)
                for name in OWN_ENTRIES:  # or /proc may forget their rules
                    with suppress(OSError, AttributeError):
                        entry = os.open(f"/proc/{self._leader.pid}/{name}", os.O_PATH)
                        stack.callback(os.close, entry)
                stack.callback(self._end)
                self._wait(listeners)
            for fd in self._printed:
                while self._read(fd):
                    pass
            self._count_files([])
        except Failure as limit:
            failure = limit
        seconds = max(self._reaped_seconds, self._seen_seconds)
        failure = failure or (failures.out_of_time() if seconds > self._cpu_limit else None)
        stdout, stderr = self._printed.values()
        lines = (line for line in stderr.splitlines(True) if not line.startswith(_JAVA_NOTICE))
        out, err = (text.decode(errors="replace") for text in (stdout, b"".join(lines)))
        return Ended(self._leader.returncode, out, err, seconds, failure)

    def _wait(self, listeners: list[int]) -> None:
        """Until the first process ends, whatever it has left running."""
        poll, open_pipes = select.poll(), set(self._printed)
        for fd in [*open_pipes, *listeners]:
            poll.register(fd, select.POLLIN)
        while not self._reap(self._leader.pid, os.WNOHANG):
            for fd, events in poll.poll(1000 * _TICK_SECONDS if open_pipes else 2):
                if not events & select.POLLIN or (fd in open_pipes and not self._read(fd)):
                    poll.unregister(fd)
                    open_pipes.discard(fd)
                elif fd in listeners and self._box.jail:
                    self._box.jail.answer(fd)
            if time.monotonic() > self._next_inspection:
                self._inspect()

    def _read(self, fd: int) -> bool:
        with suppress(BlockingIOError):
            chunk = os.read(fd, 1 << 16)
            self._printed[fd] += chunk
            if len(self._printed[fd]) > OUTPUT_BYTES:
                raise failures.printed_too_much(OUTPUT_BYTES)
            return bool(chunk)
        return False

    def _inspect(self) -> None:
        members = usage.session(self._leader.pid)
        if len(members) > PROCESSES:
            raise Failure("memory", f"The code started more than {PROCESSES} processes.")
        uses = [usage.of_process(pid) for pid in members]
        if sum(use.threads for use in uses) > limits.THREADS:
            raise failures.too_many_threads()
        if sum(use.resident_bytes for use in uses) > self._box.memory_mb * limits.MB:
            raise failures.out_of_memory(self._box.memory_mb)
        self._seen_seconds = sum(use.cpu_seconds for use in uses)
        if self._seen_seconds > self._cpu_limit:
            raise failures.out_of_time()
        self._queued_seconds = max([self._queued_seconds, *map(usage.queued_seconds, members)])
        if time.monotonic() > self._deadline + self._queued_seconds:
            raise failures.stalled()
        if time.monotonic() > self._next_count_of_files:
            self._count_files(members)
        self._next_inspection = time.monotonic() + _TICK_SECONDS

    def _count_files(self, members: Sequence[int]) -> None:
        """A large folder takes long, so this gets a tenth of the time at most."""
        began, room = time.monotonic(), SCRATCH_BYTES - sum(map(usage.deleted_bytes, members))
        if folders.overfull(self._box.scratch, SCRATCH_FILES, room - 1):
            raise failures.wrote_too_much(SCRATCH_BYTES, SCRATCH_FILES)
        self._next_count_of_files = began + 10 * (time.monotonic() - began)

    def _reap(self, whom: int, options: int) -> bool:
        pid, status, used = os.wait4(whom, options)
        self._reaped_seconds += used.ru_utime + used.ru_stime if pid else 0
        if pid == self._leader.pid:
            self._leader.returncode = os.waitstatus_to_exitcode(status)
        return bool(pid)

    def _end(self) -> None:
        """The kernel lets no fork slip past a signal to its group."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._leader.pid, signal.SIGKILL)
        with suppress(ChildProcessError):
            while self._reap(-self._leader.pid, 0):
                pass


def _received(channel: socket.socket) -> list[int]:
    channel.setblocking(False)
    with suppress(BlockingIOError):
        return socket.recv_fds(channel, 1, 1)[1]
    return []


def _limit_resources(cpu_seconds: float, memory_mb: int) -> None:
    limits.lower(resource.RLIMIT_CORE, 1)
    limits.lower(resource.RLIMIT_NOFILE, _OPEN_FILES)
    limits.lower(resource.RLIMIT_FSIZE, SCRATCH_BYTES)
    limits.lower(resource.RLIMIT_CPU, math.ceil(min(cpu_seconds, 1e8)) + 1)
    # Not the address space, of which Java and Go reserve far more than they use.
    limits.lower(resource.RLIMIT_DATA, memory_mb * limits.MB)


@contextmanager
def _adopting_orphans() -> Iterator[None]:
    """So that their time is counted, and their end can be waited for. Linux only."""
    prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else lambda *_: None
    prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    try:
        yield
    finally:
        prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(0))
