"""Running a task's file. Only workers do this."""

import inspect
import sys
import traceback
from collections.abc import Mapping, Sequence
from contextlib import chdir
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..core.errors import UsageError, unknown
from ..core.task_info import Split, TaskRef
from ..sandbox.seeding import seed_everything
from ..sandbox.workers.user_modules import prepare_for_pools, run_file
from ..tasks.program import ProgramTask
from ..tasks.registry import (
    BUILT_IN,
    factory_of,
    folder_of,
    foreign_program,
    is_python,
    name_of,
    task_files,
)
from ..tasks.task import Task
from .changes.fingerprint import fingerprint
from .changes.reads import Reads
from .changes.wording import wording_names
from .programs.foreign import resolve_foreign
from .programs.project import Project, resolve_program
from .validation import check_task, declared_files

_MODULE = "stable_task"
_CALLERS = {__file__, str(Path(__file__).with_name("scoring.py")), run_file.__code__.co_filename}


@dataclass(frozen=True)
class Loaded:
    task: Task
    name: str
    folder: Path
    """What the task's relative paths start from."""
    files: dict[str, Path]
    """What candidates may read, by its path in their working folder."""
    sources: list[Path]
    """The task's file, or a built-in task's problem files."""
    read: frozenset[Path]
    """The other files that loading read, imported or ran, wherever they lie."""
    neighbours: list[Path]
    """Those of them that lie in the folders of the sources."""
    reads: Reads
    """It can go on listening."""
    wording: frozenset[str]
    fingerprint: str
    made_files: bool
    """Whether loading made new files."""
    splits: dict[Split, list[tuple[str, Any]]]
    """Each instance, with its name."""
    project: Project | None
    """If its algorithm is a program."""


def load(ref: TaskRef, temporary: Path, declared: Sequence[str] | None = None) -> Loaded:
    """On a cluster's worker, `declared` says where the paths in `Task.files` are here."""
    built_in = ref.source in BUILT_IN
    sources = task_files(ref)
    for source in sources:
        if not source.is_file():
            raise UsageError(f"The task's file {source} does not exist.")
    folder = folder_of(ref.source) if built_in else sources[0].parent
    foreign = None if built_in else foreign_program(sources[0])
    make = _built_in(ref) if built_in else lambda: None if foreign else _run_file(sources[0])
    prepare_for_pools()  # it draws random numbers
    seed_everything("loading")
    # A neighbour's cached bytecode would hide an edit that was made in the same second.
    sys.dont_write_bytecode = bool(sources)
    with Reads([source.parent for source in sources], temporary, sys.modules) as reads:
        try:
            with chdir(sources[0].parent if sources else temporary):
                task = make()
        except UsageError:
            raise
        except BaseException as error:
            raise UsageError(f"The task could not be loaded.\n{user_traceback(error)}") from None
    project = None
    if isinstance(task, ProgramTask):
        task, project = resolve_program(task, sources[0])
    elif task is None:
        assert foreign
        task, project = resolve_foreign(sources[0], foreign)
    check_task(task)
    here = task if declared is None else replace(task, files=declared)
    files = declared_files(here, folder, sources)
    read = frozenset(reads.read - set(sources))
    wording = wording_names([*sources, *filter(is_python, read)])
    return Loaded(
        task=task,
        name=name_of(ref),
        folder=folder,
        files=files,
        sources=sources,
        read=read,
        neighbours=[path for path in reads.files if path in read],
        reads=reads,
        wording=wording,
        fingerprint=fingerprint(ref, wording),
        made_files=reads.made_files,
        splits=_splits(task),
        project=project,
    )


def user_traceback(error: BaseException) -> str:
    """The traceback from the first frame that is not ours."""
    frame = error.__traceback__
    while frame and frame.tb_frame.f_code.co_filename in _CALLERS:
        frame = frame.tb_next
    lines = traceback.format_exception(type(error), error, frame, limit=-20)
    return "".join(lines).strip()[-8000:]


def _built_in(ref: TaskRef) -> Any:
    make_task = factory_of(ref.source)
    valid = inspect.signature(make_task).parameters
    for name in ref.options:
        if name not in valid:
            raise unknown(f"option of the {ref.source} task", name, valid)
    return lambda: make_task(**ref.options)


def _run_file(path: Path) -> Task | ProgramTask:
    sys.argv = [str(path)]
    task = vars(run_file(path, _MODULE)).get("task")
    if not isinstance(task, Task | ProgramTask):
        found = "" if task is None else f", but its `task` is a {type(task).__name__}"
        raise UsageError(f"{path.name} must define `task = Task(...)` at its top level{found}.")
    return task


def _splits(task: Task) -> dict[Split, list[tuple[str, Any]]]:
    train = _named(task.train)
    trial = _named(task.trial) or train[:1]
    return {"train": train, "holdout": _named(task.holdout), "trial": trial}


def _named(instances: Any) -> list[tuple[str, Any]]:
    pairs = instances.items() if isinstance(instances, Mapping) else enumerate(instances, 1)
    return [(str(name), instance) for name, instance in pairs]
