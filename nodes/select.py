"""Selection: the designer picks good and diverse parents from the archive."""

from ..checkpoints.place import Place
from ..core.operator import parents_wanted
from ..core.questions import Select
from .context import RunContext
from .state import SearchState, Update


async def select(state: SearchState, run: RunContext) -> Update:
    place, lower = Place(state["phase"], "select"), state["level"] == "lower"
    count = parents_wanted(run.settings(place.phase).population, len(run.brief.roles), lower)
    if len(state["archive"]) <= count:  # nothing to choose
        return {"parents": state["archive"]}
    scene = run.scene(place, state)
    question = Select(scene, run.candidates(state["archive"]), count, lower)
    return {"parents": await run.ask(place, question)}
