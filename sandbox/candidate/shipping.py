"""Pickling trusted code and data for a child, which cannot read the files that they come from."""

import dis
import functools
import io
import marshal
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from ..confine.access import Access, is_hidden
from .unpacking import rebuild

_CACHED_FUNCTION = type(functools.cache(len))


class Unshippable(Exception):
    """A value cannot, or must not, be sent to a child."""


class Shipper:
    """Sends functions and classes by value, with only the globals that they refer to."""

    def __init__(self, access: Access, secret: object = None) -> None:
        self.secret = secret
        """An object that must never be sent."""
        self.by_value: set[str] = set()
        self.names: set[str] = set()
        """Every name that the shipped code mentions."""
        self.looked_up: set[str] = set()
        """The modules that it may import late, or name in a text such as "helpers.distance"."""
        self._lines: set[tuple[str, int | None]] = set()
        self._access = access
        self._seen: set[str] = set()

    def dumps(self, value: object) -> bytes:
        self._register_modules()
        while True:
            known, file = len(self.names) + len(self.looked_up), io.BytesIO()
            pickler = _Pickler(file, self)
            try:
                pickler.dump(value)
            except Exception as error:
                raise Unshippable(str(error)) from error
            # Code that was met late may name more of a module that was met early.
            if not pickler.has_modules or len(self.names) + len(self.looked_up) == known:
                return file.getvalue()

    def note(self, code: CodeType) -> None:
        self.names.update(code.co_names)
        for module in _imports(code):
            self._note_path(f"{module}.")
        self._lines.update((code.co_filename, line) for _, _, line in code.co_lines())
        for constant in code.co_consts:
            if isinstance(constant, str):  # as in getattr(helpers, "distance")
                self._note_path(constant)
            elif isinstance(constant, CodeType):
                self.note(constant)

    def has_line(self, file: str, line: int) -> bool:
        return (file, line) in self._lines

    def _note_path(self, text: str) -> None:
        parts = text.split(".")
        self.names.update(parts)
        self.looked_up.update(".".join(parts[:end]) for end in range(1, len(parts)))

    def _register_modules(self) -> None:
        if len(sys.modules) == len(self._seen):
            return
        readable = functools.cache(lambda folder: self._access.allows(folder.resolve()))
        for name in sys.modules.keys() - self._seen:
            self._seen.add(name)
            module = sys.modules[name]
            if not isinstance(module, ModuleType) or vars(module).get("__name__") != name:
                continue
            file = vars(module).get("__file__")
            if not (isinstance(file, str) and file.endswith(".py")):
                continue
            path = Path(file)
            if is_hidden(name) or not (
                readable(path.parent) or self._access.allows(path.resolve())
            ):
                self.by_value.add(name)
                cloudpickle.register_pickle_by_value(module)


@dataclass(eq=False)
class _Reduced:
    reduction: tuple[Any, ...]


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, shipper: Shipper) -> None:
        super().__init__(file)
        self._shipper = shipper
        self._holders: dict[ModuleType, _Reduced] = {}
        self.has_modules = False

    def reducer_override(self, obj: Any) -> Any:
        shipper = self._shipper
        if obj is shipper.secret:
            raise Unshippable("it refers to the task itself, which holds the score")
        if isinstance(obj, CodeType):
            shipper.note(obj)
            return marshal.loads, (marshal.dumps(obj),)  # cloudpickle would drop the file's name
        if isinstance(obj, ModuleType) and self._goes_by_value(obj):
            return self._module(obj, named=True)
        if isinstance(obj, _Reduced):
            return obj.reduction
        if obj is rebuild:
            return NotImplemented  # the child has it
        if isinstance(obj, FunctionType):
            self._share_globals(obj)
        if isinstance(obj, _CACHED_FUNCTION) and obj.__module__ in shipper.by_value:
            return _cache_again, (obj.__wrapped__, obj.cache_parameters())
        if str(type(obj).__module__).startswith("numba.") and (reduction := self._of_numba(obj)):
            return reduction
        if isinstance(obj, functools.cached_property):  # in Python 3.11 it holds a lock
            return functools.cached_property, (obj.func,), {"attrname": obj.attrname}
        return super().reducer_override(obj)

    def _of_numba(self, obj: Any) -> tuple[Any, ...] | None:
        """numba's own pickler gives a kernel a copy of its globals, which `solve` cannot reach."""
        kind, home = type(obj).__name__, sys.modules.get(obj.__module__)
        if kind == "JitClassType" and obj.__module__ in self._shipper.by_value:
            raise Unshippable(f"{obj.__name__} is a jitclass, so its module must be in `files`")
        with suppress(AttributeError):
            if kind == "_CustomPickled":  # without `cache`, which would read the kernel's file
                states = {name: name != "cache" and value for name, value in obj.states.items()}
                return type(obj), (obj.ctor, states)
            name = obj.py_func.__name__
            if home and vars(home).get(name) is obj and not self._goes_by_value(home):
                return getattr, (home, name)
        return None

    def _share_globals(self, function: FunctionType) -> None:
        """cloudpickle would give it a dict that is not its module's."""
        home = sys.modules.get(function.__globals__.get("__name__", ""))
        if not (home and vars(home) is function.__globals__ and self._goes_by_value(home)):
            return
        if id(vars(home)) not in self.globals_ref:
            self.globals_ref[id(vars(home))] = _Reduced((vars, (self._holder(home),)))

    def _holder(self, module: ModuleType) -> object:
        """A module that is sent for the sake of something inside it."""
        if not self._goes_by_value(module):
            return module
        if module not in self._holders:
            named = module.__name__ in self._shipper.looked_up
            self._holders[module] = _Reduced(self._module(module, named))
        return self._holders[module]

    def _module(self, module: ModuleType, named: bool) -> tuple[Any, ...]:
        """cloudpickle would send all of `helpers` for the sake of `helpers.distance`."""
        self.has_modules = True
        contents, names = vars(module), self._shipper.names if named else ()
        parent = sys.modules.get(module.__name__.rpartition(".")[0])
        details = {name: contents[name] for name in ("__package__", "__file__") if name in contents}
        if "__path__" in contents:
            details["__path__"] = []
        used = {name: value for name, value in contents.items() if name in names}
        return rebuild, (module.__name__, parent and self._holder(parent), details), used

    def _goes_by_value(self, module: ModuleType) -> bool:
        name, by_value = module.__name__, self._shipper.by_value
        if "__path__" in vars(module) and not vars(module).get("__file__"):  # a namespace package
            return any(other.startswith(f"{name}.") for other in by_value)
        return name in by_value or name not in sys.modules


@functools.cache
def _imports(code: CodeType) -> list[str]:
    return [step.argval for step in dis.get_instructions(code) if step.opname == "IMPORT_NAME"]


def _cache_again(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
