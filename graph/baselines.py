"""The graphs of EoH, PartEvo and the two controls, which all rewrite whole algorithms."""

from collections.abc import Mapping
from typing import Literal

from langgraph.graph import END, START

from ..core.methods.partevo import OPERATORS
from ..nodes.audit import audit
from ..nodes.baselines import eoh, greedy, partevo, sample
from ..nodes.baselines.rewrite import rewrite
from ..nodes.evaluate import evaluate
from ..nodes.initialize import initialize
from ..nodes.phases import start, upper
from ..nodes.state import NicheState, OffspringState, SearchState
from ..nodes.trial import repair, trial
from ..nodes.update_archive import update_archive
from ..nodes.variation import write
from .course import Step
from .routing import after_trial, after_writing, each_offspring, has_ended, whose_turn
from .wiring import OffspringGraph, SearchGraph, Wiring


def wire_eoh(wiring: Wiring) -> None:
    one_level(wiring, eoh.draw_parents, eoh.update_archive).add_edge("upper", "draw_parents")
    one_variation(wiring, rewrite)


def wire_greedy(wiring: Wiring) -> None:
    one_level(wiring, greedy.draw_parents, update_archive).add_edge("upper", "draw_parents")
    one_variation(wiring, rewrite)


def wire_sample(wiring: Wiring) -> None:
    one_level(wiring, sample.draw_parents, update_archive).add_edge("upper", "draw_parents")
    one_variation(wiring, rewrite)


def wire_partevo(wiring: Wiring) -> None:
    steps = (partevo.partition, partevo.summarise, partevo.draw_parents, partevo.update_archive)
    search = one_level(wiring, *steps, state=NicheState)
    search.add_conditional_edges("upper", _prepare, ["partition", "summarise", "draw_parents"])
    search.add_conditional_edges("partition", _prepare, ["summarise", "draw_parents"])
    search.add_edge("summarise", "draw_parents")
    offspring = one_variation(wiring, partevo.rewrite, partevo.critique, first={"re": "critique"})
    offspring.add_edge("critique", "rewrite")


def one_level(wiring: Wiring, *steps: Step, state: type[SearchState] = SearchState) -> SearchGraph:
    """A main graph whose `steps` include `draw_parents` and `update_archive`.

    It lacks only the way from `upper` to `draw_parents`.
    """
    search = wiring.search(start, initialize, upper, *steps, audit, state=state)
    turns = ["initialize", "upper", "audit"]
    search.add_edge(START, "start")
    search.add_conditional_edges("start", whose_turn, turns)
    search.add_conditional_edges("initialize", each_offspring, ["offspring"])
    search.add_conditional_edges("draw_parents", each_offspring, ["offspring"])
    search.add_edge("offspring", "update_archive")
    search.add_conditional_edges("update_archive", whose_turn, turns)
    search.add_edge("audit", END)
    return search


def one_variation(
    wiring: Wiring, vary: Step, *others: Step, first: Mapping[str, str] | None = None
) -> OffspringGraph:
    """An offspring's graph in which `vary` writes the code. `first` has other ways in."""
    entries = {"start": "trial", "write": "write", **(first or {})}

    def by_operator(state: OffspringState) -> str:
        return entries.get(state["operator"], vary.__name__)

    offspring = wiring.offspring(write, vary, *others, trial, repair, evaluate)
    offspring.add_conditional_edges(START, by_operator, [*entries.values(), vary.__name__])
    for name in ("write", vary.__name__, "repair"):
        offspring.add_conditional_edges(name, after_writing)
    offspring.add_conditional_edges("trial", after_trial)
    offspring.add_conditional_edges("evaluate", _after_evaluation)
    return offspring


def _after_evaluation(state: OffspringState) -> Literal["repair", "__end__"]:
    return "__end__" if has_ended(state) else "repair"


def _prepare(state: NicheState) -> str:
    if state["unplaced"]:
        return "partition"
    return "summarise" if partevo.operator_of(state) == OPERATORS[0] else "draw_parents"
