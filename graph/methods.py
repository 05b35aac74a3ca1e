"""The graph of each method."""

from collections.abc import Collection

from langgraph.types import Checkpointer

from ..nodes.context import RunContext
from . import stable
from .binding import FindContext, from_runtime
from .stable import Graph


def build_graph(
    checkpointer: Checkpointer = None,
    *,
    method: str = "stable",
    stop_before: Collection[str] = (),
    stepping: bool = False,
    find_context: FindContext = from_runtime,
    context_schema: type = RunContext,
) -> Graph:
    """The method's compiled graph. Invoke it with `{}` and `context=`, from `api.open_run`."""
    return stable.build_graph(
        checkpointer,
        stop_before=stop_before,
        stepping=stepping,
        find_context=find_context,
        context_schema=context_schema,
    )


def nodes_of(method: str) -> tuple[str, ...]:
    return stable.NODES


def family(method: str) -> str:
    """Equal for methods that share a graph."""
    return method.partition("-")[0]
