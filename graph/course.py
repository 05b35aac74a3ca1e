"""Running a step on the course that the record has: with its edits, and on its scale."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from ..checkpoints.place import BETWEEN_PHASES, Place
from ..nodes.offspring import NEW_OFFSPRING
from ..nodes.phases import NEW_SEARCH, best_fitness, next_phase
from ..nodes.runtime.context import RunContext
from ..nodes.runtime.record import Decided
from . import edits
from .edits import State, Update

Step = Callable[[Any, RunContext], Awaitable[Mapping[str, object]]]


async def follow(step: Step, given: State, run: RunContext) -> Update:
    """The step's update."""
    name, inside = step.__name__, "id" in given
    # A checkpoint lacks the keys that are newer than it.
    state: Update = {
        **(NEW_OFFSPRING if inside else NEW_SEARCH if "phase" in given else {}),
        **given,
    }
    run.scale = state.setdefault("scale", 0)
    _require_current(state, run)
    if search := state.get("edited_search"):
        edits.store_edit(search, "offspring", run)
    edits.store_edit(state, name, run)
    if (inside and state["offspring"]) or edits.was_skipped(name, state, run):
        return {}
    update: Update = {}
    if "seal" in state:
        update |= edits.stored_edit(edits.origin(state), run.scale, run)["values"]
    try:
        update |= await step(state | update, run)
    except Decided:
        return {"offspring": [state["id"]]}
    place = place_of(name, state, update)
    update |= _amendments(place, state | update, run)
    named = {} if inside else {"node": name}
    return update | named | {"seal": edits.seal({**given, **update}, place)}


def place_of(node: str, before: State, update: Update) -> Place:
    detail = {"repair": str(before.get("repairs", 0) + 1)}.get(node, "")
    if node in ("trial", "evaluate", "race"):  # they run again after each repair
        detail = str(before["repairs"])
    return Place({**before, **update}["phase"], node, before.get("id"), detail)


def _require_current(state: State, run: RunContext) -> None:
    later = run.store.records.remeasurements()[run.scale :]
    if later and "phase" in state:
        reached = Place(state["phase"], "offspring" if "id" in state else state["node"])
        if later[0].tick <= reached.tick:
            raise edits.WrongState(
                "The run was measured again after this checkpoint was made. Invoke the graph with"
                " `{}` on a new thread: it catches up from the record."
            )


def _amendments(place: Place, state: Any, run: RunContext) -> Update:
    """The edits and remeasurements that were made after this node, in their order."""
    update: Update = edits.stored_edit(place, run.scale, run)["values"]
    for due in [] if place.candidate else run.store.records.remeasurements()[run.scale :]:
        if due.tick <= place.tick:
            run.scale += 1
            update |= due.model_dump(include={"archive", "default_time_limit"})
            update |= {"scale": run.scale} | edits.stored_edit(place, run.scale, run)["values"]
            update["best_fitness"] = best_fitness(update["archive"], run)
            if place.node in BETWEEN_PHASES:
                update["outlook"] = next_phase(state | update, run)
    return update
