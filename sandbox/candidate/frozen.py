"""What numba freezes into a kernel when it compiles it. Its own cache looks at the code alone."""

import enum
import hashlib
import inspect
import marshal
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from .unpacking import rebuild

_LIBRARIES = {*sys.stdlib_module_names, "numpy", "numba", __name__.partition(".")[0]}
"""numba has its own versions of their functions. Ours is here for its `random.seed`."""


class Opaque(Exception):
    """There is no telling what numba makes of a value, so its kernel is never reused."""


class Frozen:
    """Two values with the same `digest` and `classes` compile to the same code."""

    def __init__(self, numba: Any, value: Any) -> None:
        self._numba = numba
        self.kernels: list[Any] = []
        self._modules: set[tuple[ModuleType, tuple[str, ...]]] = set()
        self.classes: list[type] = []
        """The user's, whose instances the code may take, return or raise."""
        self.digest = hashlib.sha256(repr(self._describe(value, ())).encode()).hexdigest()

    def _describe(self, value: Any, names: tuple[str, ...]) -> Any:
        """`names` are the attributes that the code may ask of a module."""
        kind = type(value)
        if value is None or kind in (bool, int, float, complex, str, bytes):
            return value
        if isinstance(value, np.dtype):
            return repr(value)
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            data = hashlib.sha256(value.tobytes()).digest()
            return kind.__name__, repr(value.dtype), value.shape, value.strides, data
        if isinstance(value, tuple):
            return [self._describe(part, names) for part in (kind, *value)]
        if isinstance(value, enum.Enum):
            return self._class(kind), value.name
        if isinstance(value, ModuleType):
            return self._module(value, names)
        if isinstance(value, self._numba.core.dispatcher.Dispatcher):
            return self._kernel(value)
        if isinstance(value, self._numba.types.Type):
            return self._type(value)
        if isinstance(value, type) and issubclass(value, tuple | enum.Enum | BaseException):
            return self._class(value)
        if inspect.isroutine(value) or isinstance(value, type | np.ufunc):
            home = getattr(value, "__module__", None) or kind.__module__
            if home.partition(".")[0] in _LIBRARIES:
                return home, getattr(value, "__qualname__", value.__name__)
        raise Opaque

    def _kernel(self, kernel: Any) -> Any:
        if kernel in self.kernels:
            return self.kernels.index(kernel)
        self.kernels.append(kernel)
        function: FunctionType = kernel.py_func
        names = tuple(sorted(set(_names(function.__code__))))
        values = (
            tuple((n, function.__globals__[n]) for n in names if n in function.__globals__),
            tuple(cell.cell_contents for cell in function.__closure__ or ()),
            function.__defaults__,
            tuple(kernel.locals.items()),
            # A kernel with signatures of its own converts its arguments to those.
            () if kernel._can_compile else tuple(map(str, kernel.nopython_signatures)),
        )
        if kernel._compiler.pipeline_class is not self._numba.core.compiler.Compiler:
            raise Opaque
        code = marshal.dumps(function.__code__, 2)  # later versions depend on reference counts
        options = sorted(kernel.targetoptions.items())
        return function.__module__, code, options, self._describe(values, names)

    def _type(self, value: Any) -> Any:
        if "#" in value.name:  # a jitclass, which numba knows by its address
            raise Opaque
        parts = value.value if isinstance(value, self._numba.types.Omitted) else value.key
        return value.name, self._describe((type(value), parts), ())

    def _module(self, module: ModuleType, names: tuple[str, ...]) -> Any:
        if (module, names) in self._modules:
            return module.__name__
        self._modules.add((module, names))
        used = tuple((name, getattr(module, name)) for name in names if hasattr(module, name))
        return module.__name__, self._describe(used, names)

    def _class(self, kind: type) -> Any:
        if kind.__module__ != "builtins":
            self.classes.append(kind)
        members = tuple((m.name, m.value) for m in kind) if issubclass(kind, enum.Enum) else None
        defaults = tuple(getattr(kind, "_field_defaults", {}).items()) or None
        lineage = [(base.__module__, base.__qualname__) for base in kind.__mro__]
        details = [self._describe(part, ()) for part in (members, defaults)]
        return lineage, getattr(kind, "_fields", None), details


def findable(kind: type) -> bool:
    """By its name, which is how compiled code must refer to it to work in another process."""
    # A class that was shipped by value arrives without its module.
    module = sys.modules.get(kind.__module__) or rebuild(kind.__module__, None, {})
    return (
        kind.__module__ in sys.modules and vars(module).setdefault(kind.__qualname__, kind) is kind
    )


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
        elif isinstance(constant, str) and constant.isidentifier():  # as in getattr(settings, "n")
            yield constant
