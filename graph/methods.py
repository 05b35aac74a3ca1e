"""The graph of each method."""

from collections.abc import Collection, Sequence

from langgraph.types import Checkpointer

from ..core.algorithm import Candidate
from ..core.errors import unknown
from ..core.settings import METHODS, Settings, family
from ..nodes.runtime.context import RunContext
from .baselines import EOH, PARTEVO, SAMPLE
from .binding import FindContext, from_runtime
from .stable import STABLE
from .wiring import Graph, Wiring

__all__ = ["Graph", "archive_of", "build_graph", "family", "nodes_of"]

_WIRINGS = {wiring.family: wiring for wiring in (STABLE, EOH, PARTEVO, SAMPLE)}


def build_graph(
    checkpointer: Checkpointer = None,
    *,
    method: str = "stable",
    stop_before: Collection[str] = (),
    stepping: bool = False,
    find_context: FindContext = from_runtime,
    context_schema: type = RunContext,
) -> Graph:
    """The method's compiled graph. Invoke it with `{}` and `context=`, from `api.open_run`.

    `stop_before` and `stepping` set LangGraph's interrupts, inside the offspring subgraph too.
    """
    return _wiring(method).build(
        checkpointer,
        stop_before=stop_before,
        stepping=stepping,
        find_context=find_context,
        context_schema=context_schema,
    )


def nodes_of(settings: Settings) -> list[str]:
    """Those that a run with these settings can reach."""
    reached = {level: level in settings.levels for level in ("upper", "lower")}
    reached |= {"recommend_algorithm": reached["lower"], "infer": settings.insights}
    return [name for name in _wiring(settings.method).nodes if reached.get(name, True)]


def archive_of(candidates: Sequence[Candidate], settings: Settings) -> list[Candidate]:
    return _wiring(settings.method).archive_of(candidates, settings.population)


def _wiring(method: str) -> Wiring:
    if (name := method.strip().lower()) not in METHODS:
        raise unknown("method", method, METHODS)
    return _WIRINGS[family(name)]
