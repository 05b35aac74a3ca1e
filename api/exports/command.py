"""`export`: an algorithm as a package that needs nothing from us, or as a patch."""

import logging
import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from ...checkpoints.files import RECORD
from ...checkpoints.store import Header, RunStore
from ...core.algorithm import Value
from ...core.errors import UsageError, unknown
from ...core.task_info import TaskInfo, TaskRef
from ...evaluation.validation import component_name
from ...sandbox.workers.pool import LocalPool
from ...tasks.registry import BUILT_IN, PROBLEM_OPTIONS, PROTOCOLS, factory_of, task_ref
from ..algorithms import resolve, split_run
from ..loop import BackgroundLoop
from ..resources import locate_task
from .patch import SUFFIXES, ExportedPatch, write_patch

log = logging.getLogger(__name__)


class Exported(Value):
    folder: Path
    task: str
    components: list[str]
    requirements: list[str]
    import_line: str


def export(
    algorithm: str | Path, out: str | Path, *, task: str | Path | None = None
) -> Exported | ExportedPatch:
    """Write a package in a new or empty folder, or a program's patch. No component is run."""
    folder = Path(out).expanduser()
    run, header = _run_of(algorithm)
    if header and header.task_info.program and task is None:  # the run has all that a patch needs
        return write_patch(resolve(algorithm, header.task_info), header.task_info, folder)
    if task is not None:
        ref = task_ref(task)
    else:
        ref = locate_task(header, run) if run and header else task_ref(_built_in_task(algorithm))
    if ref.source in BUILT_IN:  # the package holds no problem, so their files may have gone
        options = {k: v for k, v in ref.options.items() if k not in PROBLEM_OPTIONS}
        ref, header = TaskRef(source=ref.source, options=options), None
    pool = LocalPool(f"{__package__}.package:Packager", {"ref": ref.model_dump(mode="json")}, 1)
    with BackgroundLoop() as background, TemporaryDirectory() as temporary:
        staged = Path(temporary, folder.resolve().name).resolve()
        try:
            task_info = TaskInfo.model_validate(background.wait(pool.run({})))
            code = resolve(algorithm, task_info)
            if task_info.program:
                return write_patch(code, task_info, folder)
            _require_usable(folder)
            job = {"folder": str(staged), "algorithm": code.model_dump(mode="json")}
            made = background.wait(pool.run(job))
        finally:
            background.wait(pool.close())
        _move(staged, folder.resolve())
    if header and header.task_info.fingerprint != task_info.fingerprint:
        log.warning("The task has changed since the run. The package has its loop as it is now.")
    for notice in made.pop("notices"):
        log.warning("%s", notice)
    return Exported(folder=folder, task=task_info.name, components=list(task_info.names), **made)


def _require_usable(folder: Path) -> None:
    real = folder.resolve()
    if os.path.lexists(folder) and (not real.is_dir() or any(real.iterdir())):
        raise UsageError(f"{folder} already exists. Choose a new or empty folder.")
    if real == Path.cwd():
        raise UsageError("A package is imported from outside it. Name a folder inside this one.")
    if real.suffix.lower() in SUFFIXES:
        raise UsageError(
            "Only a ProgramTask exports a patch. Name a folder for this one's package."
        )
    if "." in real.name:
        raise UsageError(f"Python cannot import {real.name!r}. Choose a name without a dot.")
    if real.name in sys.stdlib_module_names:
        raise UsageError(f"{folder} would hide Python's module {real.name}. Choose another name.")


def _move(staged: Path, folder: Path) -> None:
    """All at once. The rename fails if something has been put in the folder meanwhile."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".export-", dir=folder.parent) as beside:
        Path(shutil.move(staged, beside)).rename(folder)


def _run_of(algorithm: str | Path) -> tuple[Path, Header] | tuple[None, None]:
    run = found[0] if (found := split_run(algorithm)) else None
    if run is None and Path(algorithm).is_dir():  # perhaps a champion's folder, inside its run
        parent = Path(algorithm).resolve().parent
        run = parent if (parent / RECORD).is_file() else None
    if run is None:
        return None, None
    with RunStore.open(run) as store:
        return run, store.header()


def _built_in_task(algorithm: str | Path) -> str:
    """The one that has an algorithm of this name, or the components in this folder.

    It is never routing, since users' tasks have a `start` too, and often a `ruin`.
    """
    files = {path.name.lower() for path in Path(algorithm).glob("*")}
    known, fitting = set(), []
    for name in PROTOCOLS:
        task = factory_of(name)()
        known |= (own := {*task.starters, *task.named})
        wanted = {f"{component_name(spec)}.py" for spec in task.components}
        if str(algorithm).lower() in own or wanted <= files:
            fitting.append(name)
    if len(fitting) == 1:
        return fitting[0]
    if fitting or Path(algorithm).is_dir():
        choices = " or ".join(fitting or ["routing", "your task's file"])
        raise UsageError(f"Say with --task which task {algorithm} is for: {choices}.")
    raise UsageError(
        f"{unknown('algorithm', str(algorithm), sorted(known))} It can also be a run, RUN:ID, a"
        " folder of components, or with --task an algorithm of another task."
    )
