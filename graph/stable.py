"""The STABLE graph, whole: the paper's figure, with a trial before evaluation and a final audit."""

from typing import Literal

from langgraph.graph import END, START

from ..core.methods.operator import MUTATION
from ..nodes.audit import audit
from ..nodes.cluster import cluster
from ..nodes.evaluate import evaluate
from ..nodes.infer import infer
from ..nodes.initialize import initialize
from ..nodes.phases import lower, start, upper
from ..nodes.recommend_algorithm import recommend_algorithm
from ..nodes.recommend_clusters import recommend_clusters
from ..nodes.select import select
from ..nodes.state import OffspringState
from ..nodes.trial import repair, trial
from ..nodes.update_archive import update_archive
from ..nodes.variation import crossover, mutate, write
from .routing import after_trial, after_writing, each_offspring, has_ended, has_failed, whose_turn
from .wiring import Wiring


def wire(wiring: Wiring) -> None:
    search = wiring.search(
        start, initialize, upper, lower, select, recommend_clusters, cluster, update_archive, audit
    )
    turns = ["initialize", "upper", "lower", "audit"]
    search.add_edge(START, "start")
    search.add_conditional_edges("start", whose_turn, turns)

    # The first population. The node `offspring` is the second graph, below, once for each plan.
    search.add_conditional_edges("initialize", each_offspring, ["offspring"])

    # A phase, at either level: choose parents, cluster them, make offspring, update the archive.
    search.add_edge("upper", "select")
    search.add_edge("lower", "select")
    search.add_edge("select", "recommend_clusters")
    search.add_edge("recommend_clusters", "cluster")
    search.add_conditional_edges("cluster", each_offspring, ["offspring"])
    search.add_edge("offspring", "update_archive")
    search.add_conditional_edges("update_archive", whose_turn, turns)

    search.add_edge("audit", END)

    # One offspring: its code, at the lower level its host, its fitness, and its analysis.
    offspring = wiring.offspring(
        write, crossover, mutate, recommend_algorithm, trial, repair, evaluate, infer
    )
    offspring.add_conditional_edges(START, by_operator)
    offspring.add_conditional_edges("write", after_writing)
    offspring.add_conditional_edges("crossover", after_variation)
    offspring.add_conditional_edges("mutate", after_variation)
    offspring.add_edge("recommend_algorithm", "trial")
    offspring.add_conditional_edges("trial", after_trial)
    offspring.add_conditional_edges("repair", after_writing)
    offspring.add_conditional_edges("evaluate", after_evaluation)
    offspring.add_edge("infer", END)


def by_operator(state: OffspringState) -> Literal["trial", "write", "mutate", "crossover"]:
    match state["operator"]:
        case "start":  # a starting algorithm, which has its code
            return "trial"
        case "write":
            return "write"
        case operator:
            return "mutate" if operator == MUTATION else "crossover"


def after_variation(state: OffspringState) -> Literal["recommend_algorithm", "trial", "__end__"]:
    """A single new component needs an algorithm to go in."""
    if has_ended(state):
        return "__end__"
    return "trial" if state["space"] is None else "recommend_algorithm"


def after_evaluation(state: OffspringState) -> Literal["repair", "infer", "__end__"]:
    if has_ended(state):
        return "__end__"
    return "repair" if has_failed(state) else "infer"
