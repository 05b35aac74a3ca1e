"""From what a user calls a task to how it is loaded. No file of theirs is run here."""

import pkgutil
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

from ..core.code.languages import TEXT, language_of
from ..core.errors import UsageError, unknown
from ..core.task_info import TaskRef
from . import constrained, surrogate
from .task import Task

BUILT_IN = ("constrained", "surrogate", "routing")
"""Each is a folder here, with `make_task` in its task.py."""
PROTOCOLS = {"constrained": constrained.PROTOCOL, "surrogate": surrogate.PROTOCOL}
"""Of those that `stable compare` can run."""
PROBLEM_OPTIONS = ("train", "holdout")
FOREIGN = {"evaluator.py": "initial_program", "evaluate.py": "initial"}
"""The task folders of OpenEvolve and ShinkaEvolve: the evaluator's name, and the program's stem."""


def folder_of(built_in: str) -> Path:
    return Path(__file__).with_name(built_in)


def factory_of(built_in: str) -> Callable[..., Task]:
    return pkgutil.resolve_name(f"{__package__}.{built_in}.task:make_task")


def task_ref(task: str | Path, options: dict[str, Any] | None = None) -> TaskRef:
    if not isinstance(task, str | PathLike):
        raise UsageError(
            f"A task is a built-in one's name or the path of a Python file, not a"
            f" {type(task).__name__}: workers load it in processes of their own. In a notebook,"
            " begin the cell that defines `task` with `%%writefile my_task.py`, and pass that name."
        )
    options = {name: value for name, value in (options or {}).items() if value is not None}
    if isinstance(task, str) and task.lower() in BUILT_IN:
        for name in options.keys() & PROBLEM_OPTIONS:
            entries = options[name]
            entries = [entries] if isinstance(entries, str | Path) else entries
            options[name] = [
                str(_existing(each, "problem file")) if _is_problem_file(each) else str(each)
                for entry in entries
                for each in _instance_files(entry, task.lower()) or [entry]
            ]
        return TaskRef(source=str(task).lower(), options=options)
    if Path(task).expanduser().is_dir():
        task = _evaluator_in(Path(task).expanduser())
    if not is_python(task):
        if Path(task).is_file():
            raise UsageError(f"A task's file must be a Python file, and {str(task)!r} is not.")
        nearby = [str(file) for file in Path(task).parent.glob("*.py")]
        raise unknown("task", str(task), [*BUILT_IN, *sorted(nearby)])
    file = _existing(task, "task file")
    if options:
        raise UsageError(
            f"Only built-in tasks take options ({', '.join(options)}). Set them in {file.name}."
        )
    return TaskRef(source=str(file))


def foreign_program(evaluator: Path) -> Path | None:
    """The program beside this file, if the two make another tool's task folder."""
    stem = FOREIGN.get(evaluator.name.lower())
    found = [p for p in evaluator.parent.glob("*.*") if p.stem.lower() == stem and p.is_file()]
    return min(
        found, key=lambda p: (language_of(p.name) == TEXT, not is_python(p), p), default=None
    )


def name_of(ref: TaskRef) -> str:
    source = Path(ref.source)
    return source.parent.name if foreign_program(source) else source.stem


def _evaluator_in(folder: Path) -> Path:
    if found := next(filter(foreign_program, sorted(folder.glob("*.*"))), None):
        return found
    raise UsageError(
        f"{folder} is a folder, but no task of OpenEvolve (initial_program.* and evaluator.py) or"
        " of ShinkaEvolve (initial.* and evaluate.py). For your own task, name its file."
    )


def is_python(entry: object) -> bool:
    return str(entry).lower().endswith(".py")


def _is_problem_file(entry: object) -> bool:
    return is_python(entry) or str(entry).lower().endswith(".vrp")


def _instance_files(entry: str | Path, built_in: str) -> list[Path]:
    """For the routing task, a folder stands for the CVRPLIB files in it."""
    inside = Path(entry).expanduser().glob("*.[vV][rR][pP]") if built_in == "routing" else ()
    return sorted(file for file in inside if not file.name.startswith("."))


def _existing(entry: str | Path, kind: str) -> Path:
    path = Path(entry).expanduser()
    if not path.is_file():
        raise unknown(kind, str(entry), sorted(map(str, path.parent.glob(f"*{path.suffix}"))))
    return path.resolve()


def task_files(ref: TaskRef) -> list[Path]:
    """The task's file, or a built-in task's problem files."""
    if ref.source not in BUILT_IN:
        return [Path(ref.source)]
    groups = [ref.options.get(name) for name in PROBLEM_OPTIONS]
    entries = [entry for group in groups if isinstance(group, list) for entry in group]
    return [Path(str(entry)) for entry in entries if _is_problem_file(entry)]


def with_files(ref: TaskRef, change: Callable[[str], str]) -> TaskRef:
    """The same task, with the path of each of those files changed."""
    if ref.source not in BUILT_IN:
        return TaskRef(source=change(ref.source))
    options = dict(ref.options)
    for name in PROBLEM_OPTIONS:
        if isinstance(entries := options.get(name), list):
            options[name] = [change(str(e)) if _is_problem_file(e) else e for e in entries]
    return TaskRef(source=ref.source, options=options)
