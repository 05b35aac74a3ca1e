"""The graph of stable-plus, whole: STABLE's two levels, with calls only where code is written."""

from typing import Literal

from langgraph.graph import END, START

from ..core.methods.plus import RECOMBINE, TUNE
from ..nodes.audit import audit
from ..nodes.evaluate import evaluate
from ..nodes.initialize import initialize
from ..nodes.phases import lower, start, upper
from ..nodes.plus.phases import draw_parents, update_archive
from ..nodes.plus.race import race
from ..nodes.plus.tune import tune
from ..nodes.plus.variation import improve, recombine
from ..nodes.state import OffspringState
from ..nodes.trial import repair, trial
from ..nodes.variation import write
from .routing import after_trial, after_writing, each_offspring, has_ended, has_failed, whose_turn
from .wiring import Wiring

_FIRST_NODES = {"start": "trial", "write": "write", RECOMBINE: "recombine", TUNE: "tune"}


def wire(wiring: Wiring) -> None:
    search = wiring.search(start, initialize, upper, lower, draw_parents, update_archive, audit)
    turns = ["initialize", "upper", "lower", "audit"]
    search.add_edge(START, "start")
    search.add_conditional_edges("start", whose_turn, turns)
    search.add_conditional_edges("initialize", each_offspring, ["offspring"])

    # A phase, at either level: rules plan the offspring, and the best winner is the next incumbent.
    search.add_edge("upper", "draw_parents")
    search.add_edge("lower", "draw_parents")
    search.add_conditional_edges("draw_parents", each_offspring, ["offspring"])
    search.add_edge("offspring", "update_archive")
    search.add_conditional_edges("update_archive", whose_turn, turns)

    search.add_edge("audit", END)

    # One offspring: its code, its fitness, and its race with the incumbent.
    offspring = wiring.offspring(write, improve, recombine, tune, trial, repair, evaluate, race)
    offspring.add_conditional_edges(START, by_operator, [*_FIRST_NODES.values(), "improve"])
    offspring.add_conditional_edges("write", after_writing)
    offspring.add_conditional_edges("improve", after_writing)
    offspring.add_edge("recombine", "trial")
    offspring.add_edge("tune", "trial")
    offspring.add_conditional_edges("trial", after_trial)
    offspring.add_conditional_edges("repair", after_writing)
    offspring.add_conditional_edges("evaluate", after_evaluation)
    offspring.add_conditional_edges("race", after_race)


def by_operator(state: OffspringState) -> str:
    return _FIRST_NODES.get(state["operator"], "improve")


def after_evaluation(state: OffspringState) -> Literal["repair", "race", "__end__"]:
    if has_ended(state):
        return "__end__"
    return "repair" if has_failed(state) else "race"


def after_race(state: OffspringState) -> Literal["repair", "__end__"]:
    """It goes on only if it failed on a fresh seed."""
    return "__end__" if has_ended(state) else "repair"
