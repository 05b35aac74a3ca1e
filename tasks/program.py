"""The public interface of a task whose algorithm is a program that already exists."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Files = Sequence[str | Path] | Mapping[str, str | Path]


@dataclass(frozen=True, kw_only=True)
class ProgramTask:
    """Paths are relative to the task's file. Commands are lists of words, and run with no shell."""

    description: str
    """For the model: the problem, and what is scored."""
    folder: str | Path
    """The program. Each candidate gets a copy, and it is never written."""
    components: Sequence[str] = ()
    """Such as `solver.py::construct`, `solver.py::Search.choose` or a file's name.

    By default they are the regions between `EVOLVE-BLOCK-START` and `EVOLVE-BLOCK-END`.
    """
    build: Sequence[str | Path] = ()
    run: Sequence[str | Path]
    """`{instance}` and `{seed}` are filled in. With no `{instance}`, it is the standard input."""
    train: Files
    holdout: Files = ()
    score: Callable[[Path, str], float]
    """`score(instance_path, stdout)`, run outside the candidate. It may return a `Score`."""
    maximize: bool = False
    score_name: str = ""
    """For reports: what a score is, with its unit."""
    trial: Files = ()
    """Instances for the quick run that finds broken code; by default the first of `train`."""
    time_limit: float | None = None
    """CPU seconds for one pass over the training instances, without the build."""
    context: Sequence[str | Path | Callable[..., Any]] | None = None
    """What the model reads beside the files that have regions. By default, those that they use."""
    files: Sequence[str | Path] = ()
    """Files and folders elsewhere that the program may read and run, such as a library."""
