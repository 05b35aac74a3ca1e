"""The conditional edges that all methods share. Each reads the state and names the next node."""

from typing import Any, Literal

from langgraph.types import Send

from ..checkpoints.place import Place
from ..nodes.offspring import initial_state
from ..nodes.state import OffspringState, SearchState
from .edits import edited, seal


def whose_turn(state: SearchState) -> str:
    """The levels alternate until the budget is spent."""
    ahead = state["outlook"]
    if state["used"] >= ahead["budget"]:
        return "audit"
    if ahead["newcomers"]:
        return "initialize"
    return ahead["levels"][state["turn"] % len(ahead["levels"])]


def each_offspring(state: SearchState) -> list[Send]:
    """One subgraph for each plan, all at once."""
    search: dict[str, Any] = {"edited_search": dict(state) if edited(state) else None}
    children = (initial_state(plan, state) | search for plan in state["plans"])
    return [
        Send("offspring", child | {"seal": seal(child, Place(state["phase"], "born", child["id"]))})
        for child in children
    ]


def has_ended(state: OffspringState) -> bool:
    """It has failed, or is a duplicate, or needs no further step."""
    return bool(state["offspring"])


def has_failed(state: OffspringState) -> bool:
    return "error" in state["result"]


def after_writing(state: OffspringState) -> Literal["trial", "__end__"]:
    return "__end__" if has_ended(state) else "trial"


def after_trial(state: OffspringState) -> Literal["repair", "evaluate", "__end__"]:
    if has_ended(state):
        return "__end__"
    return "repair" if has_failed(state) else "evaluate"
