"""From what a user calls a task to how it is loaded. Nothing is imported or run here."""

from pathlib import Path
from typing import Any

from ..core.brief import TaskRef
from ..core.errors import UsageError, unknown

BUILT_IN = {"constrained": 1, "surrogate": 1}
"""With each task's revision. Raise it when a change to the task alters any algorithm's score."""
PROBLEM_OPTIONS = ("train", "holdout")


def task_ref(task: str | Path, options: dict[str, Any] | None = None) -> TaskRef:
    options = {name: value for name, value in (options or {}).items() if value is not None}
    if isinstance(task, str) and task.lower() in BUILT_IN:
        for name in options.keys() & PROBLEM_OPTIONS:
            entries = options[name]
            entries = [entries] if isinstance(entries, str | Path) else entries
            options[name] = [
                str(_existing(entry, "problem file")) if is_python(entry) else str(entry)
                for entry in entries
            ]
        return TaskRef(source=str(task).lower(), options=options)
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


def is_python(entry: object) -> bool:
    return str(entry).lower().endswith(".py")


def _existing(entry: str | Path, kind: str) -> Path:
    path = Path(entry).expanduser()
    if not path.is_file():
        raise unknown(kind, str(entry), sorted(map(str, path.parent.glob("*.py"))))
    return path.resolve()


def under(root: str, ref: TaskRef) -> TaskRef:
    """The same task, once its files lie under `root`."""
    if ref.source not in BUILT_IN:
        return TaskRef(source=root + ref.source)
    options = dict(ref.options)
    for name in PROBLEM_OPTIONS:
        if isinstance(entries := options.get(name), list):
            options[name] = [f"{root}{entry}" if is_python(entry) else entry for entry in entries]
    return TaskRef(source=ref.source, options=options)
