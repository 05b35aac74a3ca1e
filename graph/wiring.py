"""Building a method's compiled graph from the function that wires it."""

import pkgutil
from collections.abc import Collection
from typing import Any

from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer

from ..checkpoints.place import check_stages
from ..core.errors import UsageError, unknown
from ..core.methods.method import Method
from ..core.settings import Settings, method_named
from ..nodes.runtime.context import RunContext
from ..nodes.state import NoInput, OffspringOutput, OffspringState, SearchState
from .binding import THREADS, FindContext, from_runtime, node
from .course import Step

# LangGraph's types admit only a dataclass or a model as the context, which is a `RunContext`.
SearchGraph = StateGraph[SearchState, Any, NoInput, SearchState]
OffspringGraph = StateGraph[OffspringState, None, OffspringState, OffspringOutput]
Graph = CompiledStateGraph[SearchState, Any, NoInput, SearchState]


class Wiring:
    """A method's two graphs. Its function names their steps here, and then adds the edges."""

    search_graph: SearchGraph
    offspring_graph: OffspringGraph

    def __init__(
        self, method: Method, find_context: FindContext = from_runtime, schema: type = RunContext
    ) -> None:
        self._method, self._find_context, self._schema = method, find_context, schema
        pkgutil.resolve_name(method.graph)(self)

    def search(self, *steps: Step, state: type[SearchState] = SearchState) -> SearchGraph:
        """The main graph. It also has the node `offspring`, which is the other graph."""
        check_stages(self._method, (step.__name__ for step in steps))
        self.search_graph = StateGraph(state, self._schema, input_schema=NoInput)
        for step in steps:
            self.search_graph.add_node(step.__name__, node(step, self._context))
        return self.search_graph

    def offspring(self, *steps: Step) -> OffspringGraph:
        self.offspring_graph = StateGraph(OffspringState, output_schema=OffspringOutput)
        for step in steps:
            self.offspring_graph.add_node(step.__name__, node(step, self._context))
        return self.offspring_graph

    @property
    def nodes(self) -> list[str]:
        return [*self.search_graph.nodes, *self.offspring_graph.nodes]

    def _context(self) -> RunContext:
        run = self._find_context()
        if (its := run.settings(0).method_info).graph != self._method.graph:
            raise UsageError(
                f"This is the graph of {self._method.name}, and the run's method is {its.name}."
                f" Use `build_graph(method={its.name!r})`."
            )
        return run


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
    wiring = Wiring(method_named(method), find_context, context_schema)
    for name in set(stop_before) - set(wiring.nodes):
        raise unknown(f"node of {method}:", name, wiring.nodes)
    search, offspring, after = (
        wiring.search_graph,
        wiring.offspring_graph,
        "*" if stepping else None,
    )
    inner = [name for name in stop_before if name in offspring.nodes]
    search.add_node("offspring", offspring.compile(interrupt_before=inner, interrupt_after=after))
    outer = [name for name in stop_before if name not in inner]
    graph = search.compile(checkpointer, interrupt_before=outer, interrupt_after=after)
    return graph.with_config(max_concurrency=THREADS)


def nodes_of(settings: Settings) -> list[str]:
    """Those that a run with these settings can reach."""
    method = settings.method_info
    reached = {level: level in method.levels for level in ("upper", "lower")}
    reached |= {"recommend_algorithm": reached["lower"], "infer": method.infers}
    return [name for name in Wiring(method).nodes if reached.get(name, True)]
