"""Taking an own task's `solve` out of its file with all that it needs, and proving the copy."""

import ast
import functools
import importlib
import inspect
import io
import pickle
import shutil
import sys
import tokenize
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from ...core.errors import UsageError
from ...evaluation.changes.reads import Reads
from ...evaluation.loading import Loaded, user_traceback
from ...evaluation.source import imported_modules, literal, source_of
from ...sandbox.candidate.shipping import Shipper, Unshippable
from ...sandbox.confine.access import access_to
from ...sandbox.seeding import seed_everything
from ...tasks.registry import is_python

OURS = __name__.partition(".")[0]

_CANNOT = "The task's `solve` cannot be exported."
_PATHS = "Keep its data in the task's folder, and start paths from `Path(__file__).parent`."


class Detached:
    """It unloads the task's modules, so the worker is of no further use."""

    def __init__(self, loaded: Loaded, temporary: Path) -> None:
        self._folder, self._temporary = loaded.folder, temporary
        solve = loaded.task.solve
        self._function = solve.func if isinstance(solve, functools.partial) else solve
        try:
            self._source = _source(solve)
            shipper = Shipper(access_to(private=[loaded.folder]), secret=loaded.task)
            shipper.dumps(solve)
        except (UsageError, Unshippable) as error:
            raise UsageError(f"{_CANNOT} {error}") from None
        self._mentioned = shipper.names
        self._originals: dict[str, ModuleType] = {}

    def write(self, runtime: Path) -> None:
        """The loop, and the files that running its top level reads or imports."""
        loop = _without_us(self._source, "It")
        (file := runtime / "loop.py").write_text(loop, encoding="utf-8")
        self._originals = self._unload()
        module = sys.modules["exported_loop"] = ModuleType("exported_loop")
        module.__file__ = str(self._folder / ".loop")
        seed_everything("loading")
        with self._reading("Apart from the rest of its file, it fails.") as reads:
            # Under the name of a real file, which numba's `cache=True` asks for.
            exec(compile(self._source, file, "exec", dont_inherit=True), vars(module))
        for path, name in reads.files.items():
            (target := runtime / "files" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)
            if is_python(path):
                with tokenize.open(path) as opened:
                    text = opened.read()
                if (changed := _without_us(text, name)) != text:
                    target.write_text(changed, encoding=opened.encoding)

    def verify(self, runtime: Path) -> None:
        """Load the package's loop, away from the task, and compare the values that it uses."""
        self._unload()
        sys.path[:] = [entry for entry in sys.path if not self._is_own(entry)]
        package = sys.modules["exported_runtime"] = ModuleType("exported_runtime")
        package.__path__ = [str(runtime)]
        runner = importlib.import_module("exported_runtime.runner")
        failure = f"It fails away from the task's folder. {_PATHS}"
        with self._reading(failure, runtime) as reads, runner.Surroundings():
            pairs = [(inspect.unwrap(self._function).__globals__, vars(runner.load_loop()))]
            copied = self._originals.keys() & sys.modules.keys()
            pairs += [(vars(self._originals[name]), vars(sys.modules[name])) for name in copied]
        if outside := [path for path in reads.files if not path.is_relative_to(runtime)]:
            raise UsageError(f"{_CANNOT} It reads {outside[0]} by its full path. {_PATHS}")
        for original, copy in pairs:
            for name in sorted(self._mentioned & original.keys() & copy.keys()):
                self._compare(name, original[name], copy[name], runtime / "files")
        for cache in list(runtime.rglob("__pycache__")):  # numba's, even with bytecode turned off
            shutil.rmtree(cache)

    def _compare(self, name: str, original: Any, copy: Any, files: Path) -> None:
        if _contents(original, self._folder) != _contents(copy, files):
            raise UsageError(
                f"{_CANNOT} It uses `{name}`, which has another value without the rest of the"
                " task's file. Make that value in statements of its own, with its own seed if it"
                " is random, or put it in the instance."
            )

    @contextmanager
    def _reading(self, failure: str, folder: Path | None = None) -> Iterator[Reads]:
        with Reads([self._folder], self._temporary) as reads, chdir(folder or self._folder):
            try:
                yield reads
            except (Exception, SystemExit) as error:
                cause = user_traceback(error).splitlines()[-1]
                raise UsageError(f"{_CANNOT} {failure}\n{cause}") from None

    def _unload(self) -> dict[str, ModuleType]:
        with Reads([self._folder], self._temporary) as reads:
            pass
        modules = {name: m for name, m in sys.modules.items() if isinstance(m, ModuleType)}
        own = {n for n, m in modules.items() if Path(vars(m).get("__file__") or "") in reads.files}
        # A folder without __init__.py is a package too, and has no file.
        tops = {name.partition(".")[0] for name in own}
        return {n: sys.modules.pop(n) for n in modules if n.partition(".")[0] in tops}

    def _is_own(self, entry: str) -> bool:
        path = Path(entry).resolve()
        return path.is_relative_to(self._folder) and not access_to().allows(path)


def _source(solve: Callable[..., Any]) -> str:
    if not isinstance(solve, functools.partial):
        return source_of(solve, "solve")
    arguments = [*map(_argument, solve.args), "*arguments"]
    arguments += [f"{name}={_argument(value)}" for name, value in solve.keywords.items()]
    call = f"def solve(*arguments):\n    return solve_with({', '.join(arguments)})\n"
    return f"{source_of(solve.func, 'solve_with')}\n\n{call}"


def _argument(value: object) -> str:
    return literal(value, "It is a partial with", "Use a function at the top level of the file.")


def _without_us(source: str, subject: str) -> str:
    """With the package's own InvalidSolution. Nothing else of ours has a replacement."""
    lines = [line.encode() for line in source.split("\n")]  # columns count bytes
    nodes = [n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Import | ast.ImportFrom)]
    for node in sorted(nodes, key=lambda node: (node.lineno, node.col_offset), reverse=True):
        ours = [name for name in imported_modules(node) if name.partition(".")[0] == OURS]
        if others := [name for name in ours if not name.endswith((".InvalidSolution", ".*"))]:
            raise UsageError(
                f"{_CANNOT} {subject} imports {others[0]}, and a package cannot have that. Only"
                f" `from {OURS}.tasks import InvalidSolution` is replaced."
            )
        if ours:
            new = ast.unparse(ast.ImportFrom("invalid_solution", node.names, 0)).encode()
            first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
            before, after = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
            lines[first : last + 1] = [before + new + after]
    return b"\n".join(lines).decode()


def _contents(value: Any, folder: Path) -> bytes | None:
    """Equal for equal data, whichever folder and modules it was made from. None if unknown."""

    class Pickler(pickle.Pickler):
        def persistent_id(self, obj: Any) -> Any:
            if isinstance(obj, str | Path) and str(obj).startswith(str(folder)):
                return ["path"]
            if isinstance(obj, FunctionType):
                return [obj.__defaults__, obj.__kwdefaults__]
            if type(obj).__module__.startswith("numba.") and callable(obj):
                # A kernel's own pickle has a random id.
                return [function] if (function := inspect.unwrap(obj)) is not obj else None
            return ["code"] if isinstance(obj, type | ModuleType) else None

    pickler = Pickler(file := io.BytesIO())
    pickler.fast = True  # or the bytes would say which equal parts are one object
    with suppress(pickle.PicklingError, TypeError, ValueError, AttributeError, RecursionError):
        pickler.dump(value)
        return file.getvalue()
    return None
