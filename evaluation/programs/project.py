"""A `ProgramTask`, checked and resolved: its files, regions, commands and instances."""

import math
import os
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...core.errors import UsageError, missing_file, unknown
from ...core.program import ProgramInfo
from ...tasks.program import ProgramTask
from ...tasks.task import ComponentSpec, InvalidSolution, Task
from ..validation import check_call
from .folder import listing
from .regions import find_regions

INSTANCE, SEED = "{instance}", "{seed}"


@dataclass(frozen=True)
class Project:
    folder: Path
    files: list[str]
    """Those that a candidate gets."""
    program: ProgramInfo
    build: list[str]
    run: list[str]
    instances: list[Path] = field(default_factory=list)
    added: Mapping[str, bytes] = field(default_factory=dict)
    """Further files for each copy."""
    written_to: Mapping[str, str] = field(default_factory=dict)
    """For a file with regions, another that gets the candidate in its place."""

    @property
    def paths(self) -> list[Path]:
        """All that a score may depend on."""
        return [*(self.folder / file for file in self.files), *self.instances]


def resolve_program(given: ProgramTask, source: Path) -> tuple[Task, Project]:
    """`source` is the task's file, which holds the score and is never copied."""
    folder = Path(os.path.normpath(source.parent / Path(given.folder).expanduser()))
    if not folder.is_dir():
        raise unknown("`folder`", str(given.folder), (p.name for p in folder.parent.glob("*/")))
    if isinstance(given.components, str) or not all(isinstance(c, str) for c in given.components):
        raise UsageError("`components` must be a list such as ['solver.py::construct'].")
    check_call("score", given.score, ["instance_path", "stdout"])
    build, run = _command("build", given.build, folder), _command("run", given.run, folder)
    if not run:
        raise UsageError("`run` is empty. It must be a command such as ['./main', '{instance}'].")
    splits = {
        name: _instances(name, getattr(given, name), source)
        for name in ("train", "holdout", "trial")
    }
    files = listing(folder, is_private=lambda path: path == source.resolve())
    commands = tuple(_shown(command) for command in (build, run) if command)
    program = find_regions(folder, files, given.components).model_copy(
        update={"commands": commands}
    )
    instances = [path for split in splits.values() for path in split.values()]
    task = as_task(
        program,
        description=given.description,
        score=_blaming(given.score),
        maximize=given.maximize,
        score_name=given.score_name,
        time_limit=given.time_limit,
        context=given.context,
        files=given.files,
        **splits,
    )
    return task, Project(folder, files, program, build, run, instances)


def as_task(program: ProgramInfo, **fields: Any) -> Task:
    """What the rest of a worker knows: an instance is a file, and a solution is the output."""
    specs = [ComponentSpec(f"{name}()", region.file) for name, region in program.regions.items()]
    return Task(components=specs, solve=lambda algorithm, instance, rng: None, **fields)


def _command(name: str, words: object, folder: Path) -> list[str]:
    """A path into the folder is made relative, so that it means the candidate's copy."""
    if not isinstance(words, list | tuple | None):
        example = shlex.split(words) if isinstance(words, str) else ["make"]
        raise UsageError(f"`{name}` runs with no shell, so it is a list of words: {example}.")
    command = [str(word).replace(f"{folder}/", "./") for word in words or ()]
    if operator := next((word for word in command if word in ("&&", "|", "<", ">", ";")), None):
        raise UsageError(f"`{name}` runs with no shell. For {operator}, write ['sh', '-c', '...'].")
    known = (INSTANCE, SEED) if name == "run" else ()
    for word in command:
        if (stranger := re.fullmatch(r"(?:[\w-]+=)?(\{\w+\})", word)) and stranger[1] not in known:
            raise unknown(f"placeholder in `{name}`:", stranger[1], known)
    return command


def _shown(command: Sequence[str]) -> str:
    return " ".join(Path(word).name if word.startswith("/") else word for word in command)


def _instances(name: str, entries: object, source: Path) -> dict[str, Path]:
    if isinstance(entries, str | Path) or not isinstance(entries, Iterable):
        raise UsageError(f"`{name}` must be a list of instance files.")
    named = dict(entries) if isinstance(entries, Mapping) else None
    paths = []
    for entry in named.values() if named else entries:
        path = Path(os.path.normpath(source.parent / Path(str(entry)).expanduser()))
        if not path.is_file():
            raise missing_file(f"instance file in `{name}`:", str(entry), path)
        paths.append(path)
    stems = [path.stem for path in paths]
    numbered = (f"{stem} ({number})" for number, stem in enumerate(stems, 1))
    names = named or (stems if len(set(stems)) == len(stems) else numbered)
    return dict(zip(map(str, names), paths, strict=True))


def _blaming(score: Callable[[Path, str], float]) -> Callable[[Path, str], float]:
    """Output is text, and what fails to parse it fails in these ways."""

    def blaming(instance: Path, stdout: str) -> float:
        try:
            value = score(instance, stdout)
        except (
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            ArithmeticError,
            AssertionError,
            StopIteration,
        ) as error:
            raise InvalidSolution(
                f"The output could not be scored ({type(error).__name__}: {str(error)[:300]}). It"
                f" begins {stdout[:200]!r}."
            ) from None
        if isinstance(value, float) and not math.isfinite(value):
            raise InvalidSolution(f"The output scores {value}. It begins {stdout[:200]!r}.")
        return value

    return blaming
