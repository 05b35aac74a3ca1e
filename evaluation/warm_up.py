"""Compiling a task's numba kernels once, in a confined run of its own starting algorithm."""

import copy
import pickle
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..core.errors import TaskError
from ..sandbox.candidate import kernels
from ..sandbox.candidate.failures import Failure
from ..sandbox.candidate.launcher import Launcher
from ..sandbox.candidate.process import CandidateProcess, Program, Received
from ..sandbox.seeding import seed_everything
from .changes.inputs import Watch
from .description import describe
from .loading import Loaded
from .scoring import InstanceRun

_LEAST_SECONDS = 300.0
"""Compiling may well take longer than a candidate is allowed."""
_EXPLORING_SECONDS = 10.0
"""For how long it goes on to further instances, though the last one compiled nothing."""
_SPARE_RUNS = 8
"""A solver that stops on the clock may reach only one more kernel in each run."""


class WarmUp:
    """Only a task that uses numba has one."""

    def __init__(self, loaded: Loaded, program: Program, memory_mb: int) -> None:
        self._loaded, self._program, self._memory_mb = loaded, program, memory_mb
        named = {name.partition(".")[0] for name in loaded.task.preload}
        self._due = "numba" in named or bool(sys.modules.get("numba"))
        self.preload = [*loaded.task.preload, *(["numba"] if self._due else [])]

    def program(self, launcher: Launcher, time_limit: float, watch: Watch) -> Program:
        """What to send to candidates. The kernels in it are bytes, which only they unpickle."""
        if self._due:
            self._due = False
            with watch.measurement():  # `prepare` may read a file only the first time
                stock = self._compile(launcher, max(2 * time_limit, _LEAST_SECONDS))
            if stock:
                self._program = _through(kernels.stocked, self._program, stock)
        return self._program

    def _compile(self, launcher: Launcher, seconds: float) -> dict[str, bytes]:
        start = next(iter(describe(self._loaded).starters.values()), None)
        if start is None:
            return {}
        program, train = _through(kernels.collecting, self._program), self._loaded.splits["train"]
        process = _Collector(
            launcher, program, start.code, seed=0, cpu_seconds=seconds, memory_mb=self._memory_mb
        )
        stock: dict[str, bytes] = {}
        began = time.monotonic()
        with suppress(Failure, TaskError), process:  # a measurement will meet it too, and say so
            for run in range(len(train) + _SPARE_RUNS):
                seed_everything(f"task 0 {run % len(train)}")
                InstanceRun(self._loaded.task, *train[run % len(train)]).play(process, 0)
                stock |= process.compiled
                enough = run + 1 >= len(train) or time.monotonic() - began > _EXPLORING_SECONDS
                if enough and not process.compiled:
                    break
        return stock


class _Collector(CandidateProcess):
    compiled: dict[str, bytes]
    """On the last instance."""

    def solve(self, instance: Any, answer: Callable[[Received], bytes] | None = None) -> Received:
        received = super().solve(instance, answer)
        self.compiled = received.copy()
        return received


def _through(function: Callable[..., Any], program: Program, *arguments: Any) -> Program:
    """The program, which a child unpickles by calling that function."""

    class Call:
        def __reduce__(self) -> tuple[Any, ...]:
            return function, (program.pickled, *arguments)

    wrapped = copy.copy(program)
    wrapped.pickled = pickle.dumps(Call())
    return wrapped
