"""Exporting an algorithm of a program: a patch for the user's own folder."""

from pathlib import Path

from ...core.algorithm import Algorithm, Value
from ...core.errors import UsageError
from ...core.task_info import TaskInfo

SUFFIXES = (".patch", ".diff")


class ExportedPatch(Value):
    file: Path
    task: str
    changed: list[str]
    """The program's files that it edits."""


def write_patch(algorithm: Algorithm, task_info: TaskInfo, file: Path) -> ExportedPatch:
    assert task_info.program
    if not (patch := task_info.program.patch(algorithm.code)):
        raise UsageError(
            "That algorithm is the program as it was, so there is nothing to patch. For another"
            " of a run's candidates, give RUN:ID."
        )
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with file.open("xb") as out:
            out.write(patch.encode())
    except FileExistsError:
        raise UsageError(f"{file} already exists. Choose a new file, such as best.patch.") from None
    changed = list(task_info.program.spliced(algorithm.code))
    return ExportedPatch(file=file, task=task_info.name, changed=changed)
