"""numba in a child: a cache in memory, which starts with what the worker's warm-up compiled.

It rests on numba's internals. Wherever those are not as expected, the kernel is compiled as usual.
"""

import functools
import importlib.machinery
import itertools
import pickle
import random
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from types import ModuleType
from typing import Any

from .frozen import Frozen, Opaque, findable

_DECORATORS = ("jit", "njit", "vectorize", "guvectorize", "cfunc")
_WARM_UP_IDS = 10**9

_stock: dict[str, bytes] = {}
"""This process's own copy of the warm-up's kernels."""
_compiled: dict[tuple[Any, ...], Any] = {}
"""This process's kernels, for its later instances."""
_collected: dict[str, bytes] | None = None
"""In a warm-up, the kernels that have not been handed over yet."""
_python_seed = random.seed
"""The one that numba knows."""


class NumbaHook:
    """An import hook, so that it costs nothing until numba is imported, whoever does that."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = importlib.machinery.PathFinder.find_spec(name) if name == "numba" else None
        if spec and spec.loader:
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (execute(module), _adapt(module))
        return spec


def forget(lasting: Iterable[Any]) -> None:
    """Between instances, so that kernels freeze their globals afresh. `lasting` may hold some."""
    numba: Any = sys.modules.get("numba")
    if not numba:
        return
    with suppress(Exception):
        dispatcher = numba.core.dispatcher.Dispatcher
        dispatcher._memo.clear()  # or unpickling would give the last instance's kernels
        dispatcher._recent.clear()
        for kernel in lasting:
            if isinstance(kernel, dispatcher) and kernel._can_compile and kernel.overloads:
                kernel._make_finalizer()()
                kernel._reset_overloads()
                kernel._cache.states.clear()


def follow_seeding() -> None:
    """Seeding replaces `random.seed`, and numba knows a function by its identity."""
    if (numba := sys.modules.get("numba")) and random.seed is not _python_seed:
        with suppress(Exception):
            numba.extending.overload(random.seed)(lambda a: lambda a: _python_seed(a))


def stocked(program: bytes, stock: dict[str, bytes]) -> Any:
    """The program, with the warm-up's kernels at hand."""
    _stock.update(stock)
    return pickle.loads(program)


def collecting(program: bytes) -> Any:
    """The program for a warm-up. Its solution is the kernels that were compiled on the way."""
    global _collected
    if _collected is None:
        # Symbols are named by this counter. A candidate's must not clash with those that it loads.
        identity = sys.modules["numba"].core.bytecode.FunctionIdentity
        identity._unique_ids = itertools.count(next(identity._unique_ids) + _WARM_UP_IDS)
    _collected = collected = {}
    solve, rejection = pickle.loads(program)

    def collect(*arguments: Any) -> dict[str, bytes]:
        solve(*arguments)
        return collected

    return collect, rejection


def _adapt(numba: ModuleType) -> None:
    global _python_seed
    _python_seed = random.seed
    for name in _DECORATORS:
        with suppress(Exception):
            decorator = _without_files(getattr(numba, name))
            setattr(numba, name, decorator)
            setattr(sys.modules[decorator.__module__], name, decorator)  # where a pickle looks
    with suppress(Exception):
        _give_caches(numba)


def _without_files(decorator: Callable[..., Any]) -> Callable[..., Any]:
    """`cache=True` needs a source file, which a component lacks."""

    @functools.wraps(decorator)
    def uncached(*arguments: Any, cache: bool = False, **options: Any) -> Any:
        return decorator(*arguments, **options)

    return uncached


def _give_caches(numba: Any) -> None:
    class KernelCache(_MemoryCache, numba.core.caching.NullCache):
        pass

    dispatcher = numba.core.dispatcher.Dispatcher
    initialize = dispatcher.__init__

    @functools.wraps(initialize)
    def with_cache(kernel: Any, *arguments: Any, **options: Any) -> None:
        initialize(kernel, *arguments, **options)
        with suppress(Exception):
            if kernel.targetoptions["nopython"] and not kernel.__module__.startswith("numba."):
                kernel._cache = KernelCache(numba, kernel)

    dispatcher.__init__ = with_cache
    try:
        _rehearse(numba)
    except Exception:
        dispatcher.__init__ = initialize


def _rehearse(numba: Any) -> None:
    """Raises if this numba cannot use the cache. It also does the loading that numba puts off."""
    global _collected

    def double(x: int) -> int:
        return 2 * x

    outer, _collected = _collected, _stock
    try:
        for _ in range(2):  # compiled and reused, then loaded and reused
            assert numba.njit(double)(1) == numba.njit(double)(1) == 2
            _compiled.clear()
    finally:
        _collected = outer


class _MemoryCache:
    """One kernel's. numba calls `load_overload`, and after a miss compiles and saves."""

    def __init__(self, numba: Any, kernel: Any) -> None:
        self._numba, self._kernel = numba, kernel
        self.states: set[str | None] = set()
        """The digests of its globals at each compilation. They may have changed since."""

    def load_overload(self, *arguments: Any) -> Any:
        with suppress(Exception):
            return self._load(*arguments)
        return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):
            self._save(*arguments)

    def _load(self, signature: Any, context: Any) -> Any:
        self.states.add(self._state())
        types, frozen = self._identify(signature)
        context.refresh()
        if known := _compiled.get(key := (frozen.digest, *frozen.classes)):
            # An entry point of its own, since a kernel's end withdraws those that it has.
            entry = context.get_executable(known.library, known.fndesc, known.environment)
            return known._replace(entry_point=entry, metadata=None)
        if frozen.digest in _stock and all(map(findable, frozen.classes)):
            parts = pickle.loads(_stock[frozen.digest])
            result = self._numba.core.compiler.CompileResult._rebuild(context, *parts)
            if result.signature.args == types:
                _compiled[key] = result
                return result
        return None

    def _save(self, signature: Any, result: Any) -> None:
        _, frozen = self._identify(signature)
        # Dynamic globals are addresses, such as that of a large array, which may yet change.
        if result.objectmode or result.lifted or result.library.has_dynamic_globals:
            return
        _compiled[frozen.digest, *frozen.classes] = result
        if _collected is not None and all(map(findable, frozen.classes)):
            _collected[frozen.digest] = self._numba.core.serialize.dumps(result._reduce())

    def _identify(self, signature: Any) -> tuple[tuple[Any, ...], Frozen]:
        types, returned = self._numba.core.sigutils.normalize_signature(signature)
        frozen = Frozen(self._numba, (self._kernel, tuple(types), returned))
        for callee in frozen.kernels[1:]:  # one that is compiled already is linked as it is
            if callee._cache.states - {callee._cache._state()}:
                raise Opaque
        return tuple(types), frozen

    def _state(self) -> str | None:
        with suppress(Exception):
            return Frozen(self._numba, self._kernel).digest
        return None
