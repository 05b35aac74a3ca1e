"""The STABLE graph. Its four ablations are settings of this one graph."""

from collections.abc import Collection, Hashable
from typing import Any

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer, Send

from ..core.errors import unknown
from ..core.operator import CROSSOVERS, MUTATION
from ..nodes.audit import audit
from ..nodes.cluster import cluster
from ..nodes.context import RunContext
from ..nodes.evaluate import evaluate
from ..nodes.infer import infer
from ..nodes.initialize import initialize
from ..nodes.offspring import newborn
from ..nodes.phases import lower, start, upper, whose_turn
from ..nodes.recommend_algorithm import recommend_algorithm
from ..nodes.recommend_clusters import recommend_clusters
from ..nodes.select import select
from ..nodes.state import NoInput, OffspringOutput, OffspringState, SearchState
from ..nodes.trial import repair, trial
from ..nodes.update_archive import update_archive
from ..nodes.variation import crossover, mutate, write
from .binding import FindContext, from_runtime, node

Graph = CompiledStateGraph[Any, Any, Any, Any]

_SEARCH_STEPS = (
    start, initialize, upper, lower, select, recommend_clusters, cluster, update_archive, audit,
)  # fmt: skip
_OFFSPRING_STEPS = (write, crossover, mutate, recommend_algorithm, trial, repair, evaluate, infer)
NODES = tuple(step.__name__ for step in (*_SEARCH_STEPS, *_OFFSPRING_STEPS))

_FIRST_NODE = {"start": "trial", "write": "write", MUTATION: "mutate"} | dict.fromkeys(
    CROSSOVERS, "crossover"
)


def build_graph(
    checkpointer: Checkpointer = None,
    *,
    stop_before: Collection[str] = (),
    stepping: bool = False,
    find_context: FindContext = from_runtime,
    context_schema: type = RunContext,
) -> Graph:
    """The compiled graph. Invoke it with `{}` and `context=`, from `api.open_run`.

    `stop_before` and `stepping` set LangGraph's interrupts, inside the offspring subgraph too.
    """
    for name in set(stop_before) - set(NODES):
        raise unknown("node", name, NODES)

    def compiled(builder: StateGraph[Any, Any, Any, Any], saver: Checkpointer = None) -> Graph:
        before = [name for name in stop_before if name in builder.nodes]
        after = "*" if stepping else None
        return builder.compile(saver, interrupt_before=before, interrupt_after=after)

    graph = StateGraph(SearchState, context_schema, input_schema=NoInput)
    for step in _SEARCH_STEPS:
        graph.add_node(step.__name__, node(step, find_context))
    graph.add_node("offspring", compiled(_offspring_graph(find_context)))

    turns = ["initialize", "upper", "lower", "audit"]
    graph.add_edge(START, "start")
    graph.add_conditional_edges("start", whose_turn, turns)
    graph.add_conditional_edges("initialize", _each_offspring, ["offspring"])
    graph.add_edge("upper", "select")
    graph.add_edge("lower", "select")
    graph.add_edge("select", "recommend_clusters")
    graph.add_edge("recommend_clusters", "cluster")
    graph.add_conditional_edges("cluster", _each_offspring, ["offspring"])
    graph.add_edge("offspring", "update_archive")
    graph.add_conditional_edges("update_archive", whose_turn, turns)
    graph.add_edge("audit", END)
    return compiled(graph, checkpointer)


def _offspring_graph(find_context: FindContext) -> StateGraph[Any, Any, Any, Any]:
    graph = StateGraph(OffspringState, output_schema=OffspringOutput)
    for step in _OFFSPRING_STEPS:
        graph.add_node(step.__name__, node(step, find_context))

    def edge(source: str, default: str, **unless: str) -> None:
        """To the end if the offspring is complete; to a node of `unless` if its key is set."""

        def route(state: OffspringState) -> Hashable:
            detours = (target for key, target in unless.items() if state.get(key) is not None)
            return END if state["offspring"] else next(detours, default)

        graph.add_conditional_edges(source, route, [*unless.values(), default, END])

    graph.add_conditional_edges(START, _first_node, list(dict.fromkeys(_FIRST_NODE.values())))
    edge("write", "trial")
    edge("crossover", "trial", space="recommend_algorithm")
    edge("mutate", "trial", space="recommend_algorithm")
    graph.add_edge("recommend_algorithm", "trial")
    edge("trial", "evaluate", error="repair")
    edge("repair", "trial")
    edge("evaluate", "infer")
    graph.add_edge("infer", END)
    return graph


def _each_offspring(state: SearchState) -> list[Send]:
    return [Send("offspring", newborn(plan, state)) for plan in state["plans"]]


def _first_node(state: OffspringState) -> str:
    return _FIRST_NODE[state["operator"]]
