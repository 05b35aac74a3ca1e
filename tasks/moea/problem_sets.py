"""The problems of a built-in task: benchmarks by name, and users' own from files or objects."""

import sys
import traceback
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from pathlib import Path

import numpy as np
from pymoo.core.problem import Problem

from ...core.errors import UsageError, unknown
from ...sandbox.workers.user_modules import run_file
from ..indicators import MAX_OBJECTIVES
from ..problems import SUITES, get_problem, is_benchmark
from . import adapter

Entry = str | Path | Problem
"""The name of a benchmark problem or suite, the path of a Python file, or a pymoo problem."""
Entries = Entry | Sequence[Entry]
Problems = dict[str, Problem]


def split(train: Entries, holdout: Entries | None, spare: Entries) -> tuple[Problems, Problems]:
    """The training and held-out problems by name.

    Unless given, the held-out ones are those of `spare` that are not trained on. Benchmarks say
    nothing of how an algorithm does on a user's problems, so these get none.
    """
    training = gather(train)
    if not training:
        raise UsageError("`train` needs at least one problem.")
    if holdout is not None:
        return training, gather(holdout)
    if not all(map(is_benchmark, training.values())):
        return training, {}
    used = set(map(type, training.values()))
    return training, {name: p for name, p in gather(spare).items() if type(p) not in used}


def gather(entries: Entries) -> Problems:
    found: Problems = {}
    for entry in entries if isinstance(entries, list | tuple) else [entries]:
        for name, problem in _read(entry):
            if is_benchmark(problem) and type(found.get(name)) is type(problem):
                continue
            _check(name, problem)
            label, copies = name, 1
            while label in found:
                copies += 1
                label = f"{name}-{copies}"
            found[label] = problem
    return found


def given_point(problem: Problem, attribute: str) -> np.ndarray | None:
    """A point in objective space that the user set on the problem."""
    value = getattr(problem, attribute, None)
    # pymoo's own `ideal_point` is a method, which may download a front.
    if value is None or (callable(value) and hasattr(Problem, attribute)):
        return None
    return np.atleast_1d(np.asarray(value, dtype=float))


def check_count(name: str, value: object, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise UsageError(f"`{name}` must be a whole number of at least {least}, not {value!r}.")


def check_indicator(indicator: str, problems: Iterable[tuple[str, Problem]]) -> None:
    if indicator not in ("hv", "igd+"):
        raise unknown("indicator", str(indicator), ("hv", "igd+"))
    for name, problem in problems:
        if indicator == "igd+" and not is_benchmark(problem):
            raise UsageError(f"IGD+ needs a known front, and {name} has none. Use 'hv'.")


def span(counts: Iterable[int]) -> str:
    """Such as `10` or `2 to 3`, for a task's description."""
    ordered = sorted(set(counts))
    return f"{ordered[0]}" if len(ordered) == 1 else f"{ordered[0]} to {ordered[-1]}"


def _read(entry: object) -> list[tuple[str, Problem]]:
    if isinstance(entry, Problem):
        return [(type(entry).__name__, entry)]
    if not isinstance(entry, str | Path):
        raise UsageError(
            "A problem must be a benchmark's name, the path of a Python file or an instance of a "
            f"pymoo Problem, not {entry!r}."
        )
    if isinstance(entry, Path) or entry.lower().endswith(".py") or "/" in entry:
        return list(_read_file(Path(entry).expanduser().resolve()))
    names = SUITES.get(entry.lower(), [entry.upper()])
    known = [name for suite in SUITES.values() for name in suite]
    if names[0] not in known:
        raise unknown("problem or suite", entry, [*SUITES, *known])
    return [(name, get_problem(name)) for name in names]


def _read_file(path: Path) -> Iterator[tuple[str, Problem]]:
    namespace = _run(path)
    problems = namespace.get("problems")
    if isinstance(problems, Mapping):
        named = [(str(name), problem) for name, problem in problems.items()]
    elif isinstance(problems, list | tuple):
        named = [(type(problem).__name__, problem) for problem in problems]
    else:
        # By identity, since one problem may go by two names.
        named = list(
            {id(v): (k, v) for k, v in namespace.items() if isinstance(v, Problem)}.values()
        )
    if not named:
        raise UsageError(
            f"{path} has no problem. Make an instance of a pymoo Problem at its top level, "
            "such as `problems = [MyProblem()]`."
        )
    for name, problem in named:
        if not isinstance(problem, Problem):
            raise UsageError(
                f"`problems` in {path} holds {problem!r}, which is not an instance of a pymoo "
                "Problem."
            )
        yield name, problem


def _run(path: Path) -> dict[str, object]:
    if not path.is_file():
        raise UsageError(f"There is no file of problems at {path}.")
    name = f"stable_problems_{zlib.crc32(bytes(path)):x}"
    while name in sys.modules:  # the classes of an earlier run must stay where pickle finds them
        name += "_"
    try:
        return vars(run_file(path, name))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        place = f" at line {lines[-1]}" if lines else ""
        raise UsageError(f"{path} failed{place}: {type(error).__name__}: {error}") from error


def _check(name: str, problem: Problem) -> None:
    if adapter.is_discrete(problem):
        raise UsageError(
            f"{name} has integer or mixed variables, and the built-in tasks search real ones. "
            "Declare real variables and round them in `_evaluate`."
        )
    if not isinstance(problem.n_var, Integral) or problem.n_var < 1:
        raise UsageError(f"{name} must set `n_var`, its number of variables.")
    if not 1 <= problem.n_obj <= MAX_OBJECTIVES:
        raise UsageError(f"{name} must have 1 to {MAX_OBJECTIVES} objectives, not {problem.n_obj}.")
    _check_bounds(name, problem)
    _check_points(name, problem)
    tolerance = getattr(problem, "equality_tolerance", 0)
    if not isinstance(tolerance, int | float) or not 0 <= tolerance < np.inf:
        raise UsageError(f"`equality_tolerance` of {name} must be a number of at least 0.")


def _check_bounds(name: str, problem: Problem) -> None:
    mistake = UsageError(
        f"{name} needs finite bounds `xl` <= `xu` for its {problem.n_var} variables."
    )
    try:
        lower, upper = adapter.all_bounds(problem)
    except (TypeError, ValueError):
        raise mistake from None
    if not (np.isfinite([lower, upper]).all() and (lower <= upper).all()):
        raise mistake
    if (lower == upper).all():
        raise UsageError(f"{name} has nothing to search: `xl` equals `xu` for every variable.")


def _check_points(name: str, problem: Problem) -> None:
    points = []
    for attribute in ("ideal_point", "reference_point"):
        mistake = UsageError(
            f"`{attribute}` of {name} must be a list of {problem.n_obj} finite numbers, one for "
            "each objective."
        )
        try:
            point = given_point(problem, attribute)
        except (TypeError, ValueError):
            raise mistake from None
        if point is not None:
            if point.shape != (problem.n_obj,) or not np.isfinite(point).all():
                raise mistake
            points.append(point)
    if len(points) == 2 and (points[0] >= points[1]).any():
        raise UsageError(
            f"`ideal_point` of {name} must be below its `reference_point` in every objective."
        )
