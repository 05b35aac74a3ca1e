"""Finding the mistakes in a `Task`, and saying them in its author's terms."""

import importlib.util
import inspect
import keyword
import math
import numbers
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence, Set
from pathlib import Path
from typing import Any

from ..core.errors import UsageError, missing_file
from ..sandbox.confine.access import is_hidden
from ..tasks.task import ComponentSpec, Oracle, Task

_SIGNATURE = re.compile(r"\s*(?:def\s+)?(\w+)\s*\(.*\)", re.DOTALL)


def component_name(spec: ComponentSpec) -> str:
    found = _SIGNATURE.match(spec.signature) if isinstance(spec.signature, str) else None
    if not found or not found[1].isidentifier() or keyword.iskeyword(found[1]):
        raise UsageError(
            f"The signature {spec.signature!r} must look like `priority(item, bins) -> scores`."
        )
    return found[1]


def check_task(task: Task) -> None:
    _require(_is_text(task.description), "`description` must be text that explains the problem.")
    _check_components(task.components)
    for field in ("train", "holdout", "trial"):
        value = getattr(task, field)
        _require(
            isinstance(value, Collection) and not isinstance(value, str | bytes | Set),
            f"`{field}` must be a list or a dict of instances, not a {type(value).__name__}.",
        )
    _require(len(task.train) > 0, "`train` is empty. A task needs at least one instance.")
    _require(isinstance(task.maximize, bool), "`maximize` must be True or False.")
    _require(isinstance(task.score_name, str), "`score_name` must be text.")
    limit = task.time_limit
    _require(
        limit is None or (isinstance(limit, numbers.Real) and 0 < float(limit) < math.inf),
        f"`time_limit` must be a positive number of seconds, not {limit!r}.",
    )
    _require(_is_list(task.files, str | Path), "`files` must be a list of paths.")
    _require(
        task.context is None or _is_list(task.context, (str, Path, Callable)),
        "`context` must be a list of paths, functions and classes.",
    )
    _require(_is_list(task.preload, str), "`preload` must be a list of module names.")
    for field in ("starters", "named"):
        value = getattr(task, field)
        _require(
            isinstance(value, Mapping)
            and all(_is_text(name) and isinstance(parts, Mapping) for name, parts in value.items()),
            f"`{field}` must look like {{'name': {{'component': code}}}}.",
        )
    _check_functions(task)


def _check_components(components: Any) -> None:
    _require(
        _is_list(components, ComponentSpec) and len(components) > 0,
        "`components` must be a list of at least one ComponentSpec(signature, purpose).",
    )
    seen = set()
    for spec in components:
        name = component_name(spec)
        # Each becomes a file, and some file systems ignore letter case.
        _require(name.lower() not in seen, f"Two components are named `{name}`.")
        _require(_is_text(spec.purpose), f"The purpose of `{name}` must be text.")
        seen.add(name.lower())


def _check_functions(task: Task) -> None:
    solve, score = ["algorithm", "instance", "rng"], ["instance", "solution"]
    if task.oracle is not None:
        _require(isinstance(task.oracle, Oracle), "`oracle` must be an Oracle(function, budget).")
        budget = task.oracle.budget
        _require(
            isinstance(budget, numbers.Integral) and int(budget) > 0,
            f"The oracle's budget must be a positive whole number, not {budget!r}.",
        )
        check_call("oracle", task.oracle.function, ["instance", "query"])
        solve, score = [*solve, "oracle"], [*score, "history"]
    check_call("solve", task.solve, solve)
    check_call("score", task.score, score, more=task.calibrate is not None)
    optional = {
        "prepare": ["instance", "seed"],
        "reveal": ["instance"],
        "calibrate": ["instance"],
        "sketch": score,
    }
    for name, arguments in optional.items():
        if (function := getattr(task, name)) is not None:
            more = name == "sketch" and task.calibrate is not None
            check_call(name, function, arguments, more=more)


def check_call(name: str, function: Any, arguments: list[str], *, more: bool = False) -> None:
    """With `more`, it may need keyword arguments too."""
    wanted = f"`{name}` is called as {name}({', '.join(arguments)})"
    _require(callable(function), f"{wanted}, so it must be a function.")
    _require(not inspect.iscoroutinefunction(function), f"{wanted}, and cannot be async.")
    try:
        signature = inspect.signature(function)
    except ValueError:  # some functions that are written in C do not say
        return
    try:
        (signature.bind_partial if more else signature.bind)(*arguments)
    except TypeError:
        raise UsageError(f"{wanted}, but it takes ({', '.join(signature.parameters)}).") from None


def check_preload(task: Task, folder: Path) -> None:
    for name in task.preload:
        _require(not is_hidden(name), f"`preload` cannot have {name}: candidates may not use it.")
        top = name.partition(".")[0]
        neighbour = (folder / f"{top}.py").is_file() or (folder / top / "__init__.py").is_file()
        try:
            installed = not neighbour and importlib.util.find_spec(name) is not None
        except (ImportError, ValueError):
            installed = False
        _require(installed, f"`preload` has {name!r}, which is not an installed library.")


def declared_files(task: Task, folder: Path, sources: Sequence[Path]) -> dict[str, Path]:
    """The real path of each of `Task.files`, by the path that it gets in working folders."""
    files: dict[str, Path] = {}
    for entry in task.files:
        path = Path(os.path.normpath(folder / Path(entry).expanduser()))
        if not path.exists():
            raise missing_file("path in `files`", entry, path)
        _check_private(str(entry), path.resolve(), [folder, *sources])
        name = path.relative_to(folder).as_posix() if path.is_relative_to(folder) else path.name
        clash = files.setdefault(name, path.resolve()) != path.resolve()
        _require(not clash, f"Two paths in `files` would both be called {name!r}.")
    return {
        name: path
        for name, path in files.items()
        if not any(str(parent) in files for parent in Path(name).parents)
    }


def _check_private(entry: str, path: Path, own: list[Path]) -> None:
    refusal = f"`files` cannot have {entry!r}: candidates could then read"
    cure = "List only the data and modules that they need."
    _require(not any(file.is_relative_to(path) for file in own), f"{refusal} the task. {cure}")
    _require(not Path.cwd().is_relative_to(path), f"{refusal} your working folder. {cure}")
    for file in [path, *path.rglob("*")]:
        _require(not is_env_file(file), f"{refusal} {file.name}. {cure}")


def is_env_file(path: Path) -> bool:
    return path.name.lower() == ".env" or path.name.lower().startswith(".env.")


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_list(value: Any, kind: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(item, kind) for item in value)


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise UsageError(message)
