"""One function per command, and the graph with its context. docs/python.md describes them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..core.errors import StableError, UsageError
    from ..graph.methods import build_graph
    from .checking import check
    from .comparing import compare
    from .evaluating import evaluate
    from .experimenting import experiment
    from .exporting import export
    from .forking import fork
    from .opening import new_run, open_run
    from .outcomes import RunInterrupted, RunPaused
    from .replaying import replay
    from .reporting import report
    from .running import resume, run, step
    from .scaffolding import new
    from .showing import history, show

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
    "..graph.methods": ("build_graph",),
    ".checking": ("check",),
    ".scaffolding": ("new",),
    ".exporting": ("export",),
    ".comparing": ("compare",),
    ".experimenting": ("experiment",),
    ".reporting": ("report",),
    ".evaluating": ("evaluate",),
    ".forking": ("fork",),
    ".opening": ("new_run", "open_run"),
    ".outcomes": ("RunInterrupted", "RunPaused"),
    ".replaying": ("replay",),
    ".running": ("resume", "run", "step"),
    ".showing": ("history", "show"),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(module, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
