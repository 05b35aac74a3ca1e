"""The Task interface, the built-in tasks and the benchmark problems."""

from typing import TYPE_CHECKING

from .program import ProgramTask
from .task import ComponentSpec, InvalidSolution, Oracle, Score, Task

if TYPE_CHECKING:
    from pymoo.core.problem import Problem

__all__ = [
    "ComponentSpec",
    "InvalidSolution",
    "Oracle",
    "ProgramTask",
    "Score",
    "Task",
    "get_problem",
]


def get_problem(name: str) -> "Problem":
    """A benchmark problem, such as `mw4`, as a pymoo `Problem`."""
    from . import problems  # pymoo is slow to import, and most tasks do without it

    return problems.get_problem(name)
