"""The candidate's process. Once it has said `ready`, nothing that it says is trusted."""

import errno
import importlib
import os
import pickle
import sys
import threading
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any, NoReturn

from .. import codec
from ..channel import Channel
from ..confine.access import is_hidden
from ..seeding import candidate_rng, seed_everything
from . import kernels, limits
from .profile import Profile
from .unpacking import declared_values, unpack

# Spares each child these imports: the first reads what is shipped, and components use the rest.
_COMMON = ("cloudpickle", "bisect", "heapq", "statistics", "numpy.ma", "numpy.typing")
_OUT_OF_MEMORY = codec.encode(("failed", "memory", "MemoryError", []))


class _Unusable(Exception):
    """The candidate broke a rule that needs no traceback to explain."""


@dataclass(frozen=True)
class _Setup:
    program: bytes
    """A pickle of `solve` and of the exception type by which it rejects a candidate."""
    code: dict[str, str]
    seed: int
    oracle: bool
    cpu_seconds: float
    instance_seconds: float
    memory_mb: int
    recursion_limit: int


class _HiddenModules:
    """Gives a clear message, confined or not. The file rules are what enforces it."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> None:
        if is_hidden(name):
            raise ImportError(f"{name} is not available to components")


def warm_up(preload: list[str]) -> None:
    for name in _COMMON:
        importlib.import_module(name)
    sys.meta_path[:0] = [_HiddenModules, kernels.NumbaHook]
    for name in preload:
        importlib.import_module(name)
    warnings.simplefilter("ignore")


def serve(channel: Channel, confine: Callable[[], None] = lambda: None) -> NoReturn:
    try:
        setup = _Setup(**pickle.loads(channel.receive()))
        os.register_at_fork(after_in_child=channel.close)
        sys.path.insert(0, str(Path.cwd()))
        sys.dont_write_bytecode = True
        sys.setrecursionlimit(setup.recursion_limit)
        limits.limit_resources(setup.memory_mb)
        confine()
        _solve_all(channel, setup)
    except BaseException as error:
        try:
            _flush()
            channel.send(_report(error))
        except MemoryError:
            channel.send(_OUT_OF_MEMORY)
    finally:
        os._exit(1)


def _solve_all(channel: Channel, setup: _Setup) -> NoReturn:
    """Until the worker, which has all the solutions that it wants, kills this process."""
    lock = threading.Lock()

    def exchange(kind: str, *values: Any) -> bytes:
        try:
            message = codec.encode((kind, *values))
        except codec.NotPlain as error:
            raise _Unusable(f"The {kind} must be plain data or arrays, but has {error}.") from None
        with lock:
            _flush()
            channel.send(message)
            return channel.receive()

    def oracle(query: Any) -> Any:
        return codec.decode(exchange("query", query))

    (solve, rejection), instance = unpack(setup.program, channel.receive())
    started, profile = limits.start_clock(setup.cpu_seconds), Profile(setup.code)
    channel.send(codec.encode(("ready", started)))
    compiled = {
        name: compile(code, f"{name}.py", "exec", dont_inherit=True)
        for name, code in setup.code.items()
    }
    while True:
        limits.set_timer(started + setup.cpu_seconds, setup.instance_seconds)
        seed_everything(f"candidate {setup.seed}")
        kernels.follow_seeding()
        algorithm = SimpleNamespace(**{name: _load(name, code) for name, code in compiled.items()})
        rng = candidate_rng(setup.seed)
        try:
            solution = solve(algorithm, instance, rng, *([oracle] if setup.oracle else []))
        except rejection as error:
            raise _Unusable(str(error)).with_traceback(error.__traceback__) from None
        following = exchange("solution", solution, profile.seconds)
        del solve, instance, solution, algorithm  # or two sets of globals would be in memory
        kernels.forget(declared_values())
        (solve, rejection), instance = unpack(setup.program, following)


def _flush() -> None:
    with suppress(ValueError, AttributeError, OSError):  # closed or replaced by the candidate
        sys.stdout.flush()


def _load(name: str, code: CodeType) -> Callable[..., Any]:
    module = ModuleType(f"component_{name}")
    module.__file__ = code.co_filename
    sys.modules[module.__name__] = module  # dataclasses look their module up
    exec(code, vars(module))
    function = vars(module).get(name)
    if not callable(function):
        raise _Unusable(f"{name}.py does not define the function `{name}`.")
    return function


def _report(error: BaseException) -> bytes:
    frames = [
        (frame.f_code.co_filename, line or 0, frame.f_code.co_name)
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    traceback.clear_frames(error.__traceback__)
    kind, message = "exception", f"{type(error).__name__}: {error}".removesuffix(": ")
    if isinstance(error, _Unusable):
        kind, message = "invalid", str(error) or "The solution is not valid."
    elif isinstance(error, SystemExit):
        kind, message = "crash", f"The code called sys.exit({error.code!r}) instead of returning."
    elif isinstance(error, MemoryError):
        kind, message = "memory", f"MemoryError: {error}".removesuffix(": ")
    elif isinstance(error, SyntaxError) and error.filename:
        frames.append((error.filename, error.lineno or 0, "<module>"))
        message = f"{type(error).__name__}: {error.msg}"
    elif isinstance(error, OSError) and error.errno in (errno.EPERM, errno.EACCES, errno.ENOSYS):
        kind = "refused"
    return codec.encode(("failed", kind, message[:10_000], frames[-2000:]))


if __name__ == "__main__":
    warm_up(sys.argv[3:])
    serve(Channel(int(sys.argv[1]), int(sys.argv[2])))
