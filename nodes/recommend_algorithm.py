"""At the lower level, the designer picks the archive algorithm that a new component goes in."""

from ..core.questions import Recommend
from .offspring import draft_of, place_of
from .runtime.context import RunContext
from .state import OffspringState, OffspringUpdate


async def recommend_algorithm(state: OffspringState, run: RunContext) -> OffspringUpdate:
    place, (space,) = place_of(state, "recommend_algorithm"), state["written"]
    component = draft_of(state, run).components[space]
    if (
        len(run.task_info.components) == 1 or len(state["archive"]) == 1
    ):  # every choice gives the same
        host = state["parents"][0]
    else:
        context, archive = run.prompt_context(place, state), run.candidates(state["archive"])
        question = Recommend(context, archive, space, component, tuple(state["parents"]))
        host = await run.ask(place, question)
    algorithm = run.candidates([host])[0].algorithm.replacing({space: component})
    return {"host": host, "draft": run.record.keep(algorithm, place)}
