"""A copy of an instance that a task's function may change at will.

`copy.deepcopy` would fail on a lock or a deep graph, read a memory map into memory, and lose what
`__getstate__` leaves out, such as the pool of a pymoo runner. Here the data is copied, and the
resources among it are shared.
"""

import copy
import functools
import io
import mmap
import random
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType, MemberDescriptorType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

_ATOMS = {type(None), bool, int, float, complex, str, bytes, object, *np.sctypeDict.values()}
_ATOMS.remove(np.void)  # a row of a structured array
_CONTAINERS = (dict, list, set, deque)
_GLOBAL_GENERATORS = (vars(np.random.mtrand)["_rand"], vars(random)["_inst"])
"""They follow the seed. SciPy's distributions hold one."""


def fresh(value: Any) -> Any:
    return _Copier().run(value)


class _Copier:
    """Copies an object shallowly when it is met, and its contents later, so nothing recurses."""

    def __init__(self) -> None:
        self._memo: dict[int, Any] = {id(each): each for each in _GLOBAL_GENERATORS}
        self._unfilled: list[tuple[Any, Any]] = []
        self._hashing: list[Callable[[], None]] = []
        """Dicts and sets are filled last, when the hashes of their keys are final."""

    def run(self, value: Any) -> Any:
        result = self._copy(value)
        while self._unfilled:
            self._fill(*self._unfilled.pop())
        for step in self._hashing:
            step()
        return result

    def _copy(self, value: Any) -> Any:
        if type(value) in _ATOMS or (type(value) is tuple and _are_atoms(value)):
            return value
        if id(value) not in self._memo:
            self._memo[id(value)] = value
            try:
                self._memo[id(value)] = self._begin(value)
            except MemoryError:
                raise
            except Exception:  # it cannot be copied
                return value
        return self._memo[id(value)]

    def _begin(self, value: Any) -> Any:
        kind = type(value)
        if kind in _CONTAINERS:
            new = value.copy()
            if _are_atoms(value) and (kind is not dict or _are_atoms(value.values())):
                return new
        elif isinstance(value, type | FunctionType | ModuleType):
            return value
        elif isinstance(value, tuple | frozenset):
            base: Any = tuple if isinstance(value, tuple) else frozenset
            if _are_atoms(value):
                return value
            new = base.__new__(kind, map(self._copy, value))
        elif isinstance(value, np.ndarray):
            return _copy_array(value) if value.dtype != object else self._later(value, value.copy())
        elif isinstance(value, MethodType):
            return MethodType(value.__func__, self._copy(value.__self__))
        elif _is_resource(value, set()):
            return value
        elif isinstance(value, (*_CONTAINERS, SimpleNamespace)):
            new = copy.copy(value)
        elif _is_plain(kind):
            new = object.__new__(kind)
            _set_attributes(new, _attributes(value))
        else:
            return copy.deepcopy(value)
        return self._later(value, new)

    def _later(self, value: Any, new: Any) -> Any:
        self._unfilled.append((value, new))
        return new

    def _fill(self, value: Any, new: Any) -> None:
        if type(value) not in _CONTAINERS:
            _set_attributes(new, {k: self._copy(v) for k, v in _attributes(value).items()})
        if isinstance(value, dict):
            pairs = [(self._copy(key), self._copy(item)) for key, item in value.items()]
            self._hashing.append(lambda: new.clear() or new.update(dict(pairs)))
        elif isinstance(value, set):
            items = list(map(self._copy, value))
            self._hashing.append(lambda: new.clear() or new.update(items))
        elif isinstance(value, list | deque):
            new.clear()
            new.extend(map(self._copy, value))
        elif isinstance(value, np.ndarray):
            for index, item in np.ndenumerate(value):
                new[index] = self._copy(item)


def _are_atoms(items: Any) -> bool:
    return _ATOMS.issuperset(map(type, items))


class _PrivateMap(np.memmap):
    """A file's contents, copied as they are written to. Later copies share it."""


def _copy_array(array: np.ndarray) -> np.ndarray:
    root: Any = array
    while isinstance(root.base, np.ndarray):
        root = root.base
    if not array.flags.writeable or isinstance(root, _PrivateMap):
        return array
    if not isinstance(root.base, mmap.mmap) or getattr(root, "mode", "") == "c":
        return copy.deepcopy(array)
    if not isinstance(root, np.memmap) or root.filename is None:
        return array  # memory that is shared with other processes
    private = _PrivateMap(root.filename, np.uint8, "c", root.offset, root.nbytes)
    start = array.ctypes.data - root.ctypes.data
    return np.ndarray(array.shape, array.dtype, private, start, array.strides)


def _is_resource(value: Any, seen: set[int]) -> bool:
    """Something that is closed or cannot be copied, or a library's object that is built on one."""
    kind = type(value)
    if isinstance(value, io.StringIO | io.BytesIO) or id(value) in seen:
        return False
    if hasattr(kind, "__del__"):
        return True
    seen.add(id(value))
    if kind.__module__ in ("_thread", "_queue", "_multiprocessing"):
        return True
    return _is_from_library(kind) and any(
        _is_resource(part, seen) for part in _attributes(value).values()
    )


@functools.cache
def _is_from_library(kind: type) -> bool:
    if kind.__module__ in ("builtins", "types"):
        return False
    file = getattr(sys.modules.get(kind.__module__), "__file__", None) or ""
    standard = kind.__module__.partition(".")[0] in sys.stdlib_module_names
    return standard or "site-packages" in file or "dist-packages" in file


@functools.cache
def _is_plain(kind: type) -> bool:
    """Whether its attributes are all of an object's state, and it has no way of its own to copy."""
    own_ways = ("__deepcopy__", "__reduce__", "__reduce_ex__")
    immutable_type = 1 << 8  # the flag of a class that is written in C
    return not any(
        base.__flags__ & immutable_type or any(name in vars(base) for name in own_ways)
        for base in kind.__mro__[:-1]
    )


@functools.cache
def _slots(kind: type) -> list[Any]:
    bases = (vars(base) for base in kind.__mro__ if "__slots__" in vars(base))
    return [slot for base in bases for slot in base.values() if type(slot) is MemberDescriptorType]


def _attributes(value: Any) -> dict[Any, Any]:
    """By name, or for a slot by its descriptor."""
    found = dict(vars(value)) if type(value).__dictoffset__ else {}
    for slot in _slots(type(value)):
        with suppress(AttributeError):
            found[slot] = slot.__get__(value)
    return found


def _set_attributes(value: Any, attributes: dict[Any, Any]) -> None:
    for key, item in attributes.items():
        if type(key) is MemberDescriptorType:
            key.__set__(value, item)
        else:
            vars(value)[key] = item
