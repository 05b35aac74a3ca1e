"""Reading what was shipped, in the child. Its modules are rebuilt, so patching one works."""

import gc
import pickle
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from ..confine.access import is_hidden

_rebuilt: dict[str, ModuleType] = {}
_declared: dict[ModuleType, dict[str, Any]] = {}
"""The modules that were imported from `Task.files`, with their globals before `solve` ran."""


def unpack(program: bytes, instance: bytes) -> tuple[Any, Any]:
    """Both afresh, so that what one instance's run changed does not reach the next."""
    if _rebuilt:
        _forget()
    known = set(sys.modules)
    unpacked = pickle.loads(program)
    own = {module: dict(vars(module)) for module in _rebuilt.values()}
    value = pickle.loads(instance)
    for module, names in own.items():  # the instance's methods bring second copies of some
        vars(module).update(names)
    for name in sys.modules.keys() - known - _rebuilt.keys():
        module = sys.modules[name]
        if Path(getattr(module, "__file__", None) or "/").is_relative_to(Path.cwd()):
            _declared[module] = dict(vars(module))
    return unpacked, value


def rebuild(name: str, parent: ModuleType | None, details: dict[str, Any]) -> ModuleType:
    """The one module of this name, which its functions have as their globals."""
    if name not in _rebuilt:
        module = _rebuilt[name] = ModuleType(name)
        vars(module).update(details)
        if "__path__" in details:  # where those of its submodules are that `Task.files` lists
            module.__path__ = [str(Path.cwd().joinpath(*name.split(".")))]
        if not is_hidden(name):
            sys.modules.setdefault(name, module)
        if parent:
            setattr(parent, name.rpartition(".")[2], module)
    return _rebuilt[name]


def declared_values() -> Iterator[Any]:
    """The globals of the modules that last from one instance to the next."""
    return (value for names in _declared.values() for value in names.values())


def _forget() -> None:
    for name in [name for name in _rebuilt if sys.modules.get(name) is _rebuilt[name]]:
        del sys.modules[name]
    _rebuilt.clear()
    for module, names in _declared.items():  # importing them again could take long
        vars(module).update(names)
    gc.collect()
