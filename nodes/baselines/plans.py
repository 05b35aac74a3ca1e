"""From the parents that a method has drawn to its phase's plans."""

from collections.abc import Sequence

from ...checkpoints.place import Place
from ..offspring import new_plan
from ..phases import evaluations_left
from ..runtime.context import RunContext
from ..state import SearchState


def planned(
    state: SearchState, run: RunContext, matings: Sequence[tuple[str, Sequence[str]]]
) -> SearchState:
    """A plan for each operator with its parents, as far as the budget reaches."""
    plans = [
        new_plan(state, slot, operator, parents=parents)
        for slot, (operator, parents) in enumerate(matings[: evaluations_left(state)])
    ]
    return {"plans": run.record.settle(Place(state["phase"], "draw_parents"), "plans", plans)}
