"""From a loaded task to the `TaskInfo` that the search sees."""

import ast
import inspect
import re
import symtable
import textwrap
import tokenize
from collections.abc import Mapping
from pathlib import Path

from ..core.algorithm import Algorithm, Component
from ..core.code.syntax import MAX_CODE_CHARS, parse
from ..core.errors import UsageError, unknown
from ..core.program import ProgramInfo
from ..core.task_info import SCORING_REVISION, ComponentInfo, TaskInfo
from ..sandbox.confine.access import is_hidden
from ..tasks.task import Code, ComponentSpec, Task
from .changes.wording import without_wording
from .context import context_of
from .loading import Loaded
from .programs.project import Project
from .programs.sources import Sources
from .source import imported_modules, patched, source_of
from .validation import check_preload, component_name


def describe(loaded: Loaded) -> TaskInfo:
    """All but the calibration."""
    task, project = loaded.task, loaded.project
    if project:
        infos, context = _regions(project.program), _program_context(project, task, loaded.folder)
    else:
        check_preload(task, loaded.folder)
        _check_patches(loaded)
        infos = [_function(loaded, spec) for spec in task.components]
        context = context_of(task, loaded.folder)
    names = [info.name for info in infos]
    starters = {key: _algorithm(loaded, names, key, parts) for key, parts in task.starters.items()}
    named = {key: _algorithm(loaded, names, key, parts) for key, parts in task.named.items()}
    starts = {info.name: info.start for info in infos if info.start}
    own = {"start": Algorithm(components=starts)} if len(starts) == len(infos) else {}
    keys = [key.lower() for key in [*own, *starters, *named]]
    if twice := next((key for key in keys if keys.count(key) > 1), None):
        why = " The components' own starting code goes by that name." if twice in own else ""
        raise UsageError(f"Two of the task's algorithms are named {twice!r}.{why}")
    return TaskInfo(
        name=loaded.name,
        description=inspect.cleandoc(task.description),
        components=tuple(infos),
        context=context,
        program=project and project.program,
        starters={**own, **starters},
        named=named,
        train=tuple(name for name, _ in loaded.splits["train"]),
        holdout=tuple(name for name, _ in loaded.splits["holdout"]),
        maximize=task.maximize,
        score_name=task.score_name.strip(),
        time_limit=None if task.time_limit is None else float(task.time_limit),
        fingerprint=loaded.fingerprint,
        revision=SCORING_REVISION,
    )


def _function(loaded: Loaded, spec: ComponentSpec) -> ComponentInfo:
    name = component_name(spec)
    where = f"The starting code of `{name}`"
    start = None if spec.start is None else _component(loaded, name, spec.start, where)
    signature, purpose = spec.signature.strip(), inspect.cleandoc(spec.purpose)
    return ComponentInfo(name=name, signature=signature, purpose=purpose, start=start)


def _regions(program: ProgramInfo) -> list[ComponentInfo]:
    return [
        ComponentInfo(
            name=name,
            signature=name,
            purpose=f"Lines of {region.file}.",
            start=Component(
                code=program.start(name),
                idea=_first_comment(program.start(name), name),
                language=region.language,
            ),
        )
        for name, region in program.regions.items()
    ]


def _first_comment(code: str, name: str) -> str:
    tree, opening = parse(code), re.match(r"(?:\s*(?://+|#+ |/?\*+)[^\n]*\n)+", code)
    words = (word for word in (opening[0] if opening else "").split() if word.strip("/#*"))
    return (tree and _idea(tree, name)) or " ".join(words)[:700] or "The program's own code."


def _program_context(project: Project, task: Task, folder: Path) -> dict[str, str]:
    sources = Sources(project)
    return (
        sources.used() if task.context is None else context_of(task, folder)
    ) | sources.surroundings()


def _algorithm(loaded: Loaded, names: list[str], key: str, parts: Mapping[str, Code]) -> Algorithm:
    for name in parts:
        if name not in names:
            raise unknown(f"component in the algorithm {key!r}:", str(name), names)
    if missing := [name for name in names if name not in parts]:
        raise UsageError(f"The algorithm {key!r} has no code for {', '.join(missing)}.")
    return Algorithm(
        components={
            name: _component(loaded, name, parts[name], f"The `{name}` of the algorithm {key!r}")
            for name in names
        }
    )


def _component(loaded: Loaded, name: str, code: Code, where: str) -> Component:
    try:
        text = _text(code, name, loaded.folder)
        if len(text) > MAX_CODE_CHARS:
            raise UsageError(f"It has {len(text):,} characters; the limit is {MAX_CODE_CHARS:,}.")
        tree = ast.parse(text)
        symbols = symtable.symtable(text, f"{name}.py", "exec").get_symbols()
        if not any(s.get_name() == name and (s.is_assigned() or s.is_imported()) for s in symbols):
            hint = " Give a file as Path(...)." if text.strip().endswith(".py") else ""
            raise UsageError(f"It does not define the function `{name}`.{hint}")
        _check_imports(tree, loaded)
    except SyntaxError as error:
        line = f"line {error.lineno}: {(error.text or '').strip()}"
        raise UsageError(f"{where} is not valid Python: {error.msg} ({line})") from None
    except (UsageError, OSError, ValueError) as error:
        raise UsageError(f"{where} cannot be used. {error}") from None
    return Component(code=text, idea=_idea(tree, name))


def _text(code: Code, name: str, folder: Path) -> str:
    if isinstance(code, Path):
        with tokenize.open(folder / code) as file:
            return file.read()
    if isinstance(code, str):
        return textwrap.dedent(code.removeprefix("\ufeff").replace("\r\n", "\n")).lstrip("\n")
    if callable(code):
        return source_of(code, name)
    raise UsageError(f"Code is a function, a text or a Path, not a {type(code).__name__}.")


def _check_imports(tree: ast.Module, loaded: Loaded) -> None:
    declared = {Path(name).parts[0] for name in loaded.files}
    for module in imported_modules(tree):
        if is_hidden(module):
            raise UsageError(f"It needs {module}, which candidates cannot import.")
        top = module.partition(".")[0]
        for entry, marker in ((f"{top}.py", f"{top}.py"), (top, f"{top}/__init__.py")):
            if (loaded.folder / marker).is_file() and entry not in declared:
                raise UsageError(f"It imports {top}, so add {entry!r} to the task's `files`.")


def _check_patches(loaded: Loaded) -> None:
    """A candidate imports a module in `files` afresh, so it would not see what loading assigned."""
    declared = {Path(name).parts[0].removesuffix(".py") for name in loaded.files}
    for tree in filter(None, map(without_wording, loaded.sources if declared else ())):
        imports = (node for node in tree.body if isinstance(node, ast.Import))
        aliases = (alias for node in imports for alias in node.names)
        modules = {
            a.asname or top: top for a in aliases if (top := a.name.split(".")[0]) in declared
        }
        for statement in tree.body:
            if name := next((name for name in patched(statement) if name in modules), None):
                raise UsageError(
                    f"Line {statement.lineno} assigns to {modules[name]}, which is in `files`, so"
                    " candidates import it afresh and would not see that. Assign inside `solve`."
                )


def _idea(tree: ast.Module, name: str) -> str:
    """The first docstring, except that a helper's comes after the function's own."""
    definitions = [node for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    definitions.sort(key=lambda node: node.name != name)
    docstrings = filter(None, map(ast.get_docstring, [tree, *definitions]))
    return " ".join(next(docstrings, "").split())
