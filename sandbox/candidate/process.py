"""One candidate's child process, as its worker sees it."""

import math
import pickle
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any, NoReturn, Self

from ...core.errors import TaskError
from .. import codec
from ..channel import Closed, Oversized, WatchedChannel
from . import failures, folders, limits, usage
from .failures import Failure
from .launcher import Launcher
from .shipping import Shipper

_INSPECT_SECONDS = 0.05
_TICKS_SECONDS = 0.03
"""By how much the kernel's count of CPU time may be off."""


class Program:
    """The trusted code that runs beside each candidate."""

    def __init__(
        self, shipper: Shipper, solve: Callable[..., Any], rejection: type[Exception], oracle: bool
    ) -> None:
        self.shipper = shipper
        self.pickled = shipper.dumps((solve, rejection))
        self.oracle = oracle


class Received:
    """A query or a solution. It is kept as bytes, which nothing can edit."""

    def __init__(self, message: bytes, value: Any) -> None:
        self._message = message
        self._unused = [value]

    def copy(self) -> Any:
        return self._unused.pop() if self._unused else codec.decode(self._message)[1]


class CandidateProcess:
    """Raises `Failure` when the candidate is to blame. Leaving the block kills the child."""

    def __init__(
        self,
        launcher: Launcher,
        program: Program,
        code: Mapping[str, str],
        *,
        seed: int,
        cpu_seconds: float,
        memory_mb: int,
        instance_seconds: float | None = None,
    ) -> None:
        self._launcher = launcher
        self._program = program
        self._code = dict(code)
        self._seed = seed
        self._cpu_limit = cpu_seconds
        self._instance_limit = instance_seconds
        self._instance_end = math.inf
        """The child's CPU time at which the present instance's is spent."""
        self._memory_mb = memory_mb
        self._patience: float = limits.START_SECONDS
        """Wall seconds left. Only the time spent waiting for the child counts."""
        self._started: float | None = None
        """The child's CPU time when it was ready, and the candidate's code began."""
        self._deadline = self._next_inspection = 0.0
        self._sent = self._sent_tokens = 0
        self._exit_code: int | None = None
        self.cpu_seconds = 0.0
        self.component_seconds: dict[str, float] = {}
        """By the child's own word."""

    @property
    def printed(self) -> str:
        """The end of what the child has printed on the present instance."""
        return self._channel.tail.decode(errors="replace")

    def __enter__(self) -> Self:
        self._pid, pipes = self._launcher.start()
        self._channel = WatchedChannel(*pipes, watch=self._watch)
        self._next_inspection = time.monotonic() + _INSPECT_SECONDS
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._end()
        self._channel.drain()
        self._channel.close()
        blamed = error is None or isinstance(error, Failure)
        if blamed and self.cpu_seconds > self._cpu_limit:
            raise failures.out_of_time()

    def solve(self, instance: Any, answer: Callable[[Received], bytes] | None = None) -> Received:
        """The solution. `answer` gives the encoded answer to each query on the way."""
        self._sent = self._sent_tokens = 0
        outgoing = [self._program.shipper.dumps(instance)]
        if self._started is None:
            self._start(outgoing.pop())
        else:
            self._channel.tail = b""
        if self._instance_limit:
            used = usage.of_process(self._pid).cpu_seconds
            self._instance_end = used + self._instance_limit + _TICKS_SECONDS
        while True:
            message = self._exchange(*outgoing)
            match self._read(message):
                case ("solution", solution, dict(seconds)):
                    self._channel.drain()
                    self._inspect_files()
                    self._inspect_time()
                    self._note_profile(seconds)
                    return Received(message, solution)
                case ("query", query) if answer:
                    outgoing = [answer(Received(message, query))]
                case other:
                    self._fail(other)

    def _start(self, instance: bytes) -> None:
        setup = {
            "program": self._program.pickled,
            "code": self._code,
            "seed": self._seed,
            "oracle": self._program.oracle,
            "cpu_seconds": self._cpu_limit,
            "instance_seconds": self._instance_limit or self._cpu_limit,
            "memory_mb": self._memory_mb,
            "recursion_limit": sys.getrecursionlimit(),
        }
        try:
            match self._read(self._exchange(pickle.dumps(setup), instance)):
                case ("ready", float(started)):
                    self._started = started
                    self._patience = limits.wall_seconds(self._cpu_limit)
                case other:
                    self._fail(other)
        except Failure as failure:
            raise TaskError(
                "A candidate's process failed while it was set up with `solve` and an instance, "
                "before any of the candidate's code ran.\n"
                + f"{failure.message}\n{self.printed}".strip()
            ) from None

    def _exchange(self, *messages: bytes) -> bytes:
        self._deadline = time.monotonic() + self._patience
        try:
            for message in messages:
                self._channel.send(message)
            return self._channel.receive(limits.SENT_BYTES - self._sent)
        except Oversized:
            raise failures.sent_too_much() from None
        except Closed:
            code = self._end()
            self._channel.drain()
            raise failures.from_exit(code, self._channel.tail, self._memory_mb) from None
        finally:
            self._patience = self._deadline - time.monotonic()

    def _read(self, message: bytes) -> Any:
        self._sent += len(message)
        self._sent_tokens += min(codec.token_bytes(message), len(message))
        if self._sent_tokens > limits.SENT_TOKEN_BYTES:
            raise failures.sent_too_much()
        try:
            value = codec.decode(message)
        except codec.NotPlain:
            raise failures.garbled() from None
        if type(value) is not tuple or not value or type(value[0]) is not str:
            raise failures.garbled()
        return value

    def _fail(self, report: Any) -> NoReturn:
        match report:
            case ("failed", str(kind), str(message), list(frames)):
                # A rejection's message says all that the loop has to say.
                shipped = self._program.shipper.has_line if kind != "invalid" else lambda *_: False
                trace = failures.format_trace(frames, self._code, shipped)
                raise failures.from_report(kind, message[:10_000], trace, self._memory_mb)
        raise failures.garbled()

    def _watch(self) -> None:
        now = time.monotonic()
        if self._channel.printed > limits.OUTPUT_BYTES:
            raise failures.printed_too_much()
        if now > self._deadline and now > self._deadline + usage.queued_seconds(self._pid):
            raise failures.stalled()
        if now > self._next_inspection:
            self._inspect_files()
            self._inspect_time()
            if usage.threads(self._pid) > limits.THREADS:
                raise failures.too_many_threads()
            if usage.unlimited_memory_bytes(self._pid) > self._memory_mb * limits.MB:
                raise failures.out_of_memory(self._memory_mb)
            self._next_inspection = time.monotonic() + _INSPECT_SECONDS

    def _inspect_time(self) -> None:
        """The child has a timer for each instance too, but could switch it off."""
        if self._instance_limit and usage.of_process(self._pid).cpu_seconds > self._instance_end:
            raise failures.out_of_time()

    def _note_profile(self, seconds: dict[Any, Any]) -> None:
        claimed = ((name, seconds.get(name)) for name in self._code)
        self.component_seconds = {
            name: round(value, 3)
            for name, value in claimed
            if type(value) is float and 0 <= value <= self._cpu_limit
        }

    def _inspect_files(self) -> None:
        links = sum(name.count("/") + 1 for name in self._launcher.files)
        room = limits.SCRATCH_BYTES - usage.deleted_bytes(self._pid)
        if folders.overfull(self._launcher.scratch, limits.SCRATCH_FILES + links, room):
            raise failures.wrote_too_much()

    def _end(self) -> int:
        if self._exit_code is None:
            self._exit_code, total = self._launcher.end()
            if self._started is not None:
                self.cpu_seconds = max(total - self._started, 0.0)
        return self._exit_code
