"""One candidate program's pass over the instances. It stands where a `CandidateProcess` would."""

import re
import signal
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Self

from ...sandbox import codec
from ...sandbox.candidate import failures
from ...sandbox.candidate.failures import Failure
from ...sandbox.candidate.process import Received
from ...sandbox.program.tree import Ended
from .builds import Builds

_ERROR_CHARS = 2000
_REFUSED = re.compile(r"Permission denied|Operation not permitted|Function not implemented")
_RULES = "A program has no network or shared memory, and no files outside its own folder."


class ProgramProcess:
    """Raises `Failure` when the candidate is to blame. Leaving the block removes its files."""

    def __init__(
        self,
        builds: Builds,
        code: Mapping[str, str],
        *,
        seed: int,
        cpu_seconds: float,
        instance_seconds: float | None,
    ) -> None:
        self._builds, self._code, self._seed = builds, code, seed
        self._cpu_limit, self._instance_limit = cpu_seconds, instance_seconds or cpu_seconds
        self.cpu_seconds = 0.0
        self.component_seconds: dict[str, float] = {}
        self.printed = ""
        """The end of the last run's standard error."""

    def __enter__(self) -> Self:
        self._builds.check_out(self._code)
        return self

    def __exit__(self, *details: object) -> None:
        self._builds.clear()

    def solve(self, instance: Path | str, answer: Callable[..., bytes] | None = None) -> Received:
        """Its standard output."""
        self.printed = ""
        left = min(self._cpu_limit - self.cpu_seconds, self._instance_limit)
        ended = self._builds.run(instance, self._seed, left)
        self.cpu_seconds += ended.cpu_seconds
        stderr = self._builds.relative(ended.stderr[-2 * _ERROR_CHARS :])[-_ERROR_CHARS:]
        if ended.failure or ended.code:
            raise ended.failure or self._failure(ended, stderr.strip())
        self.printed, stdout = stderr, ended.stdout.replace("\r\n", "\n")
        return Received(codec.encode(("solution", stdout)), stdout)

    def _failure(self, ended: Ended, stderr: str) -> Failure:
        memory_mb, trace = self._builds.sandbox.memory_mb, stderr and f"{stderr}\n"
        if ended.code == -signal.SIGXCPU:
            return failures.out_of_time()
        if failures.NO_MEMORY.search(stderr) or "MemoryError" in stderr:
            return failures.out_of_memory(memory_mb)
        if ended.code < 0:
            crash = failures.from_exit(ended.code, b"", memory_mb)
            return Failure(crash.cause, crash.message, trace, printed=True)
        last = failures.cut(stderr.rpartition("\n")[2], 300)
        rules = f"{_RULES} " if _REFUSED.search(stderr) else ""
        ending = f"{rules}The program ended with the exit code {ended.code}{last and f': {last}'}"
        return Failure("exception", ending, trace, printed=True)
