"""Finding the algorithm that a user names, and writing one as a folder of modules."""

import ast
import itertools
import textwrap
import tokenize
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..checkpoints.files import RECORD
from ..checkpoints.run_view import RunView
from ..checkpoints.store import RunStore
from ..core.algorithm import Algorithm, Candidate, Component
from ..core.code.syntax import MAX_CODE_CHARS, parse
from ..core.errors import UsageError, unknown
from ..core.program import ProgramInfo
from ..core.task_info import TaskInfo

_HEADING = "# Component: "
_IDEA = "Idea: "


def resolve(spec: str | Path, task_info: TaskInfo) -> Algorithm:
    """A starting or named algorithm, a run's champion, `RUN:ID`, or a folder of modules."""
    known = _by_name(task_info)
    if isinstance(spec, str) and spec.lower() in known:
        require_unambiguous(spec, task_info)
        return known[spec.lower()]
    if in_run := split_run(spec):
        algorithm = run_candidate(*in_run).algorithm
        languages = {name: part.language for name, part in algorithm.components.items()}
        if languages != {name: task_info.language(name) for name in task_info.names}:
            raise UsageError(
                f"{spec} has the components {', '.join(algorithm.components) or '(none)'}, and"
                f" the task {task_info.name} needs {', '.join(task_info.names)}."
            )
        return Algorithm(components={name: algorithm.components[name] for name in task_info.names})
    if Path(spec).is_dir():
        return read_folder(Path(spec), task_info.names, task_info.program)
    hint = unknown("algorithm", str(spec), known)
    raise UsageError(f"{hint} It can also be a run, RUN:ID, or a folder of components.")


def require_unambiguous(name: str, task_info: TaskInfo) -> None:
    """Refuse an algorithm's name that is also a folder with other code, as an edited export is."""
    try:
        local = resolve(Path(name), task_info)
    except UsageError:
        return
    named = _by_name(task_info).get(name.lower())
    if named is None or named.code_hash != local.code_hash:
        raise UsageError(
            f"{name} is both an algorithm's name and a folder here with other code. Write ./{name}"
            " for the folder, or rename the folder to use the algorithm."
        )


def resolve_all(specs: Iterable[str | Path], task_info: TaskInfo) -> dict[str, Algorithm]:
    """To join a search, by a short name for each, which is made unique."""
    found: dict[str, Algorithm] = {}
    for spec in specs:
        name = Path(spec).absolute().name
        parts = {
            component: part.changed(code=part.code.lstrip("\n"))
            for component, part in resolve(spec, task_info).components.items()
        }
        found[f"{name} ({len(found) + 1})" if name in found else name] = Algorithm(components=parts)
    return found


def split_run(spec: str | Path) -> tuple[Path, str | None] | None:
    """The run's folder and the candidate's id, if `spec` is `RUN` or `RUN:ID`."""
    folder, _, name = str(spec).rpartition(":")
    if (Path(spec) / RECORD).is_file():
        return Path(spec), None
    return (Path(folder), name) if folder and (Path(folder) / RECORD).is_file() else None


def run_candidate(folder: Path, name: str | None) -> Candidate:
    with RunStore.open(folder) as store:
        run = RunView(store)
        if name is not None or run.audit:
            return run.find("champion" if name is None else name)
    hint = f" Its best so far is {folder}:{run.best.id}." if run.best else ""
    raise UsageError(f"{folder} has not finished, so it has no champion.{hint}")


def read_folder(
    folder: Path, names: Iterable[str], program: ProgramInfo | None = None
) -> Algorithm:
    files = {path.name.lower(): path for path in folder.iterdir()}
    components = {}
    for name in names:
        file = _file_name(name, program)
        if (path := files.get(file.lower())) is None:
            raise UsageError(f"{folder} has no {file}. It needs one file for each component.")
        try:
            with path.open(encoding="utf-8-sig") if program else tokenize.open(path) as source:
                text = source.read(2 * MAX_CODE_CHARS)
        except (OSError, SyntaxError, UnicodeDecodeError) as error:
            raise UsageError(f"Cannot read {path}: {error}") from None
        language = program and program.regions[name].language
        components[name] = Component(code=text, language=language) if language else _component(text)
        if len(components[name].code) > MAX_CODE_CHARS:
            raise UsageError(f"{path} is over the limit of {MAX_CODE_CHARS:,} characters.")
    return Algorithm(components=components)


def write_folder(
    components: Mapping[str, Component], folder: Path, program: ProgramInfo | None = None
) -> None:
    """One module per component, headed by its idea. A program's regions are written as they are."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, component in components.items():
        text = component.code if program else _module(name, component)
        (folder / _file_name(name, program)).write_text(text, encoding="utf-8")


def _file_name(name: str, program: ProgramInfo | None) -> str:
    return name + (Path(program.regions[name].file).suffix if program else ".py")


def _by_name(task_info: TaskInfo) -> dict[str, Algorithm]:
    return {name.lower(): code for name, code in (task_info.starters | task_info.named).items()}


def _module(name: str, component: Component) -> str:
    code = component.code.strip("\n") + "\n"
    if code.startswith('"""') and _component(code).idea.split() == component.idea.split():
        return code
    # Comments, since no text can break out of them. Python reads an encoding from the first two
    # lines, so the idea starts on the third.
    idea = "".join(c if c.isprintable() else " " for c in component.idea)
    lines = textwrap.wrap(_IDEA + idea, 96, break_long_words=False, break_on_hyphens=False)
    heading = "".join(f"# {line}\n" for line in lines)
    return f"{_HEADING}{name}\n#\n{heading}\n{code}"


def _component(text: str) -> Component:
    lines = text.split("\n")
    if text.startswith(_HEADING):
        heading = list(itertools.takewhile(lambda line: line.startswith("#"), lines))
        idea = " ".join(line.lstrip("# ") for line in heading[1:]).strip().removeprefix(_IDEA)
        blanks = [""] * len(heading)  # so that a traceback's line numbers are the file's
        return Component(code="\n".join(blanks + lines[len(heading) :]), idea=idea)
    tree = parse(text)
    holders = [tree, *(n for n in tree.body if isinstance(n, ast.FunctionDef))] if tree else []
    return Component(code=text, idea=next(filter(None, map(ast.get_docstring, holders)), ""))
