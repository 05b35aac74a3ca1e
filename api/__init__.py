"""One function per command, and the graph with its context. docs/python.md describes them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..core.errors import StableError, UsageError
    from ..graph.wiring import build_graph
    from .checks.command import check
    from .comparison.command import compare
    from .evaluation import evaluate
    from .experiments.command import experiment
    from .exports.command import export
    from .exports.solutions import export_solutions
    from .new_task import new
    from .report_page import figures, report
    from .search.commands import resume, run, step
    from .search.fork import fork
    from .search.outcomes import RunInterrupted, RunPaused
    from .search.replay import replay
    from .search.session import new_run, open_run
    from .search.show import history, show

__all__ = [
    "RunInterrupted",
    "RunPaused",
    "StableError",
    "UsageError",
    "build_graph",
    "check",
    "compare",
    "evaluate",
    "experiment",
    "export",
    "export_solutions",
    "figures",
    "fork",
    "history",
    "new",
    "new_run",
    "open_run",
    "replay",
    "report",
    "resume",
    "run",
    "show",
    "step",
]

# Each name is imported when first used, so that `stable show` does not wait for LangGraph.
_MODULES = {
    "..core.errors": ("StableError", "UsageError"),
    "..graph.wiring": ("build_graph",),
    ".checks.command": ("check",),
    ".new_task": ("new",),
    ".exports.command": ("export",),
    ".exports.solutions": ("export_solutions",),
    ".comparison.command": ("compare",),
    ".experiments.command": ("experiment",),
    ".report_page": ("figures", "report"),
    ".evaluation": ("evaluate",),
    ".search.fork": ("fork",),
    ".search.session": ("new_run", "open_run"),
    ".search.outcomes": ("RunInterrupted", "RunPaused"),
    ".search.replay": ("replay",),
    ".search.commands": ("resume", "run", "step"),
    ".search.show": ("history", "show"),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(module, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
