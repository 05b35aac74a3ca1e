"""Pickling trusted code and data for a child, which cannot read the files that they come from."""

import functools
import io
import marshal
import sys
from collections.abc import Callable
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from .access import Access, is_hidden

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
        self._lines: set[tuple[str, int | None]] = set()
        self._access = access
        self._seen: set[str] = set()

    def dumps(self, value: object) -> bytes:
        self._register_modules()
        while True:
            known, file = len(self.names), io.BytesIO()
            pickler = _Pickler(file, self)
            try:
                pickler.dump(value)
            except Exception as error:
                raise Unshippable(str(error)) from error
            # Code that was met late may name more of a module that was met early.
            if not pickler.has_modules or len(self.names) == known:
                return file.getvalue()

    def note(self, code: CodeType) -> None:
        self.names.update(code.co_names)
        self._lines.update((code.co_filename, line) for _, _, line in code.co_lines())
        for constant in code.co_consts:
            if isinstance(constant, str):  # as in getattr(helpers, "distance")
                self.names.add(constant)
            elif isinstance(constant, CodeType):
                self.note(constant)

    def has_line(self, file: str, line: int) -> bool:
        return (file, line) in self._lines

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


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, shipper: Shipper) -> None:
        super().__init__(file)
        self._shipper = shipper
        self.has_modules = False

    def reducer_override(self, obj: Any) -> Any:
        shipper = self._shipper
        if obj is shipper.secret:
            raise Unshippable("it refers to the task itself, which holds the score")
        if isinstance(obj, CodeType):
            shipper.note(obj)
            return marshal.loads, (marshal.dumps(obj),)  # cloudpickle would drop the file's name
        if isinstance(obj, ModuleType) and self._goes_by_value(obj):
            # cloudpickle would send all of `helpers` for the sake of `helpers.distance`.
            self.has_modules = True
            used = {name: value for name, value in vars(obj).items() if name in shipper.names}
            return ModuleType, (obj.__name__,), used
        if isinstance(obj, _CACHED_FUNCTION) and obj.__module__ in shipper.by_value:
            return _cache_again, (obj.__wrapped__, obj.cache_parameters())
        if isinstance(obj, functools.cached_property):  # in Python 3.11 it holds a lock
            return functools.cached_property, (obj.func,), {"attrname": obj.attrname}
        return super().reducer_override(obj)

    def _goes_by_value(self, module: ModuleType) -> bool:
        name, by_value = module.__name__, self._shipper.by_value
        if "__path__" in vars(module) and not vars(module).get("__file__"):  # a namespace package
            return any(other.startswith(f"{name}.") for other in by_value)
        return name in by_value or name not in sys.modules


def _cache_again(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
