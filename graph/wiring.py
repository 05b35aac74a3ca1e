"""What the graphs of all methods share: the start, an offspring's way to a fitness, the audit."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer, Send

from ..checkpoints.place import Place
from ..core.algorithm import Candidate
from ..core.archive import best_of
from ..core.errors import UsageError, unknown
from ..core.settings import family
from ..nodes.offspring import newborn
from ..nodes.phases import whose_turn
from ..nodes.runtime.context import RunContext
from ..nodes.state import NoInput, OffspringOutput, OffspringState, SearchState
from .binding import FindContext, from_runtime, node
from .course import Step
from .edits import edited, seal

Builder = StateGraph[Any, Any, Any, Any]
Graph = CompiledStateGraph[Any, Any, Any, Any]


@dataclass(frozen=True)
class Wiring:
    """One family of methods: its nodes, and the edges that are its own."""

    family: str
    search_steps: tuple[Step, ...]
    offspring_steps: tuple[Step, ...]
    first_node: Mapping[str, str]
    """By operator, where an offspring begins."""
    connect: Callable[[Builder, Builder], None]
    """Given the main graph and the offspring's. It leads from `upper` to `offspring`, from the
    first nodes to `trial`, and from `evaluate` to the end."""
    state: type = SearchState
    archive_of: Callable[[Sequence[Candidate], int], list[Candidate]] = best_of
    """Given all of a run's candidates and N, the archive that they make once measured again."""

    @property
    def nodes(self) -> tuple[str, ...]:
        return tuple(step.__name__ for step in (*self.search_steps, *self.offspring_steps))

    def build(
        self,
        checkpointer: Checkpointer = None,
        *,
        stop_before: Collection[str] = (),
        stepping: bool = False,
        find_context: FindContext = from_runtime,
        context_schema: type = RunContext,
    ) -> Graph:
        for name in set(stop_before) - set(self.nodes):
            raise unknown(f"node of {self.family}:", name, self.nodes)

        def compiled(builder: Builder, saver: Checkpointer = None) -> Graph:
            before = [name for name in stop_before if name in builder.nodes]
            after = "*" if stepping else None
            return builder.compile(saver, interrupt_before=before, interrupt_after=after)

        main: Builder = StateGraph(self.state, context_schema, input_schema=NoInput)
        offspring: Builder = StateGraph(OffspringState, output_schema=OffspringOutput)
        first_node = {"start": "trial", "write": "write", **self.first_node}
        for builder, steps in ((main, self.search_steps), (offspring, self.offspring_steps)):
            for step in steps:
                bound = node(step, lambda: self._own(find_context()), first_node)
                builder.add_node(step.__name__, bound)
        _connect_search(main)
        _connect_offspring(offspring, first_node)
        self.connect(main, offspring)
        main.add_node("offspring", compiled(offspring))
        return compiled(main, checkpointer)

    def _own(self, run: RunContext) -> RunContext:
        if family(method := run.settings(0).method) != self.family:
            raise UsageError(
                f"This is the graph of {self.family}, and the run's method is {method}."
                f" Use `build_graph(method={method!r})`."
            )
        return run


def _connect_search(graph: Builder) -> None:
    turns = [name for name in ("initialize", "upper", "lower", "audit") if name in graph.nodes]
    graph.add_edge(START, "start")
    graph.add_conditional_edges("start", whose_turn, turns)
    fan_out(graph, "initialize")
    graph.add_edge("offspring", "update_archive")
    graph.add_conditional_edges("update_archive", whose_turn, turns)
    graph.add_edge("audit", END)


def _connect_offspring(graph: Builder, first_node: Mapping[str, str]) -> None:
    def begin(state: OffspringState) -> str:
        return first_node[state["operator"]]

    graph.add_conditional_edges(START, begin, list(dict.fromkeys(first_node.values())))
    onward(graph, "write", "trial")
    onward(graph, "trial", "evaluate", error="repair")
    onward(graph, "repair", "trial")


def fan_out(graph: Builder, source: str) -> None:
    """From a node that makes plans to one subgraph for each."""
    graph.add_conditional_edges(source, _each_offspring, ["offspring"])


def onward(graph: Builder, source: str, default: str, **unless: str) -> None:
    """To the end if the offspring is complete; to a node of `unless` if its key is set."""

    def route(state: OffspringState) -> Hashable:
        detours = (target for key, target in unless.items() if state.get(key) is not None)
        return END if state["offspring"] else next(detours, default)

    graph.add_conditional_edges(source, route, list({*unless.values(), default, END}))


def _each_offspring(state: SearchState) -> list[Send]:
    search: dict[str, Any] = {"edited_search": dict(state) if edited(state) else None}
    children = (newborn(plan, state) | search for plan in state["plans"])
    return [
        Send("offspring", child | {"seal": seal(child, Place(state["phase"], "born", child["id"]))})
        for child in children
    ]
