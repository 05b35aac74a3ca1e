"""Where a baseline's new code comes from: the designer rewrites a whole algorithm."""

from ...core.questions import Rewrite
from ..offspring import place_of
from ..runtime.context import RunContext
from ..state import OffspringState, OffspringUpdate
from ..variation import draft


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
