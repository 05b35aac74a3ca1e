"""Selection: the designer picks good and diverse parents from the archive."""

from ..checkpoints.place import Place
from ..core.methods.operator import parents_wanted
from ..core.questions import Select
from .runtime.context import RunContext
from .state import SearchState


async def select(state: SearchState, run: RunContext) -> SearchState:
    place, lower = Place(state["phase"], "select"), state["level"] == "lower"
    count = parents_wanted(
        run.settings(place.phase).population, len(run.task_info.components), lower
    )
    if len(state["archive"]) <= count:  # nothing to choose
        return {"parents": state["archive"]}
    context = run.prompt_context(place, state)
    question = Select(context, run.candidates(state["archive"]), count, lower)
    return {"parents": await run.ask(place, question)}
