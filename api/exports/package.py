"""Writing an exported package. It loads the task, so only a worker does this."""

import ast
import importlib.metadata
import json
import keyword
import shlex
import shutil
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from ...core.algorithm import Algorithm
from ...core.code.syntax import parse
from ...core.errors import UsageError
from ...core.task_info import TaskRef
from ...evaluation.copying import fresh
from ...evaluation.description import describe
from ...evaluation.loading import Loaded, load, user_traceback
from ...evaluation.source import imported_modules
from ...sandbox import codec, seeding
from ...sandbox.workers.worker import Json
from ...tasks.moea import adapter
from ...tasks.registry import BUILT_IN, PROTOCOLS, folder_of
from ..algorithms import write_folder
from .own_loop import OURS, Detached

_BUILT_IN_LOOPS = {f"{OURS}.tasks.{name}.loop": name for name in BUILT_IN}
_JINJA = jinja2.Environment(
    loader=jinja2.ChoiceLoader(
        [
            jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
            jinja2.PrefixLoader(
                {name: jinja2.FileSystemLoader(folder_of(name) / "templates") for name in BUILT_IN}
            ),
        ]
    ),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_JINJA.filters["literal"] = lambda names: json.dumps(list(names), ensure_ascii=False)


class Packager:
    """An empty job describes the task. Another gives the algorithm, and a folder to make."""

    def __init__(self, folder: Path, ref: Json) -> None:
        self._temporary = folder
        self._loaded = load(TaskRef.model_validate(ref), folder)
        self._task_info = describe(self._loaded)
        # By its loop, since a user's file may make its task from a built-in one.
        self._kind = _BUILT_IN_LOOPS.get(getattr(self._loaded.task.solve, "__module__", ""), "own")

    def __call__(self, job: Json) -> Json:
        if not job:
            return self._task_info.model_dump(mode="json")
        return self._write(Path(job["folder"]), Algorithm.model_validate(job["algorithm"]))

    def _write(self, folder: Path, algorithm: Algorithm) -> Json:
        """All of the package's own modules are in `runtime`, away from the components' names."""
        task, runtime = self._loaded.task, folder / "runtime"
        _check_components(algorithm)
        write_folder(algorithm.components, folder)
        runtime.mkdir()
        (runtime / "__init__.py").touch()
        shutil.copyfile(seeding.__file__, runtime / "seeding.py")
        shutil.copyfile(codec.__file__, runtime / "codec.py")
        _render(runtime / "invalid_solution.py")
        _copy_declared(self._loaded, runtime / "files")
        facts, detached = self._facts(folder), None
        if self._kind == "own":
            detached = Detached(self._loaded, self._temporary)
            detached.write(runtime)
        else:
            shutil.copyfile(task.solve.__code__.co_filename, runtime / "loop.py")
        if self._kind in PROTOCOLS:  # it optimises pymoo problems
            shutil.copyfile(adapter.__file__, runtime / "adapter.py")
            _render(runtime / "session.py")
        neighbours = _modules_in(runtime / "files")
        used = _libraries(folder, neighbours)
        preload = [name for name in task.preload if name.partition(".")[0] in used]
        names = {"components": algorithm.components, "neighbours": neighbours, "preload": preload}
        _render(runtime / "runner.py", **names)
        _render(folder / "__init__.py", f"{self._kind}/package.py", **facts)
        libraries = _libraries(folder, neighbours)  # now with the runner's own
        requirements, unlisted = _distributions(libraries)
        (folder / "requirements.txt").write_text("".join(f"{line}\n" for line in requirements))
        needs = {"requirements": requirements, "unlisted": unlisted}
        _render(folder / "README.md", has_files=(runtime / "files").is_dir(), **facts, **needs)
        if detached:
            detached.verify(runtime)
        notices = _notices(self._loaded, libraries)
        return {
            "requirements": requirements,
            "import_line": facts["import_line"],
            "notices": notices,
        }

    def _facts(self, folder: Path) -> dict[str, Any]:
        task, revealed = self._loaded.task, _first_instance(self._loaded)
        return {
            "package": folder.name,
            "import_line": _import_line(folder.name),
            "requirements_file": shlex.quote(f"{folder.name}/requirements.txt"),
            "task_info": self._task_info,
            "kind": self._kind,
            "revealed": revealed,
            "reveals": task.reveal is not None,
            "example": _outline(revealed),
            "budget": task.oracle and task.oracle.budget,
        }


def _render(path: Path, template: str | None = None, /, **values: Any) -> None:
    text = _JINJA.get_template(f"{template or path.name}.jinja").render(values)
    path.write_text(text, encoding="utf-8")


def _check_components(algorithm: Algorithm) -> None:
    for name, code in algorithm.code.items():
        if name.lower() == "__init__":
            raise UsageError("A component called __init__ cannot be a module of a package.")
        if (tree := parse(code)) is None:
            raise UsageError(f"The algorithm's {name}.py is not valid Python.")
        if OURS in _tops(tree):
            raise UsageError(f"The algorithm's {name}.py imports {OURS}, which it may not.")


def _first_instance(loaded: Loaded) -> Any:
    """As `solve` gets it."""
    task, instance = loaded.task, fresh(loaded.splits["train"][0][1])
    try:
        instance = task.prepare(instance, 0) if task.prepare else instance
        return task.reveal(fresh(instance)) if task.reveal else instance
    except Exception as error:
        raise UsageError(f"The task's own code failed.\n{user_traceback(error)}") from None


def _outline(value: Any, depth: int = 0) -> str:
    """Its form on one line, without its data."""
    kind = type(value).__name__
    if isinstance(value, np.ndarray):
        return f"array of {value.dtype} with shape {value.shape}"
    if depth == 2 or not (isinstance(value, dict | list | tuple) or hasattr(value, "__dict__")):
        return kind
    if isinstance(value, list) or (isinstance(value, dict | tuple) and len(value) > 12):
        first = next(iter(value.values() if isinstance(value, dict) else value), None)
        return f"{kind} of {len(value)}" + (f" x {_outline(first, depth + 1)}" if value else "")
    if isinstance(value, tuple):
        return f"{kind}({', '.join(_outline(item, depth + 1) for item in value)})"
    fields: Mapping[Any, Any] = value if isinstance(value, dict) else vars(value)
    parts = (f"{key!r}: {_outline(item, depth + 1)}" for key, item in list(fields.items())[:12])
    return f"{kind} with {{{', '.join(parts)}}}"


def _import_line(package: str) -> str:
    if package.isidentifier() and not keyword.iskeyword(package):
        return f"from {package} import solve"
    return f"solve = __import__({package!r}).solve"


def _copy_declared(loaded: Loaded, target: Path) -> None:
    for name, source in loaded.files.items():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, target / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copyfile(source, target / name)


def _notices(loaded: Loaded, libraries: Iterable[str]) -> list[str]:
    left_behind = [
        f"The package imports the task's neighbour {name}, but does not have it. If `solve` or a"
        f" component needs it, add {entry!r} to the task's `files` and export again."
        for name in sorted(libraries)
        for entry, marker in ((f"{name}.py", f"{name}.py"), (name, f"{name}/__init__.py"))
        if (loaded.folder / marker).is_file()
    ]
    return left_behind + [
        f"{source} lies outside the task's folder, and is copied as runtime/files/{name}. Code"
        f" that opens it by another path than {name!r} needs an edit."
        for name, source in loaded.files.items()
        if (loaded.folder / name).resolve() != source
    ]


def _modules_in(files: Path) -> list[str]:
    tops = (path.relative_to(files).parts[0] for path in files.rglob("*.py"))
    return sorted({top.removesuffix(".py") for top in tops})


def _tops(tree: ast.Module) -> set[str]:
    return {name.partition(".")[0] for name in imported_modules(tree)}


def _libraries(folder: Path, neighbours: Iterable[str]) -> set[str]:
    trees = (parse(path.read_text("utf-8-sig", "replace")) for path in folder.rglob("*.py"))
    imported = set().union(*(_tops(tree) for tree in trees if tree))
    libraries = imported - {*sys.stdlib_module_names, *neighbours, "invalid_solution", OURS}
    if folder.name in libraries:
        raise UsageError(f"The package would hide {folder.name}, which it needs. Rename it.")
    return libraries


def _distributions(libraries: Iterable[str]) -> tuple[list[str], list[str]]:
    """Requirements at the versions that are installed, and the libraries that have none."""
    providers = importlib.metadata.packages_distributions()
    names = {name for library in libraries for name in providers.get(library, ())}
    pinned = [f"{name}=={importlib.metadata.version(name)}" for name in sorted(names)]
    return pinned, sorted(set(libraries) - providers.keys())
