"""Where a baseline's new code comes from: the designer rewrites a whole algorithm."""

from collections.abc import Sequence

from ...checkpoints.place import Place
from ...core.questions import Rewrite
from ..offspring import new_plan, place_of
from ..phases import evaluations_left
from ..runtime.context import RunContext
from ..state import OffspringState, OffspringUpdate, SearchState
from ..variation import draft


def planned(
    state: SearchState, run: RunContext, matings: Sequence[tuple[str, Sequence[str]]]
) -> SearchState:
    """A plan for each operator with its parents, as far as the budget reaches."""
    plans = [
        new_plan(state, slot, operator, parents=parents)
        for slot, (operator, parents) in enumerate(matings[: evaluations_left(state)])
    ]
    return {"plans": run.record.settle(Place(state["phase"], "draw_parents"), "plans", plans)}


async def rewrite(state: OffspringState, run: RunContext) -> OffspringUpdate:
    return await rewritten(state, run)


async def rewritten(state: OffspringState, run: RunContext, advice: str = "") -> OffspringUpdate:
    place, parents = place_of(state, "rewrite"), run.candidates(state["parents"])
    question = Rewrite(
        run.prompt_context(place, state),
        run.task_info.names,
        method=run.settings(place.phase).method,
        operator=state["operator"],
        parents=parents,
        archive=run.candidates(state["archive"]),
        advice=advice,
        number=int(state["id"][1:]),
    )
    return await draft(state, run, place, question, parents[0].algorithm)
