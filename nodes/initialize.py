"""The first population: the starting algorithms, then as many new ones as N still needs.

Those are two phases, because the starting algorithms' running times set the others' limit.
"""

from ..checkpoints.place import Place
from ..core.algorithm import Algorithm
from ..core.archive import spread
from .offspring import new_plan
from .phases import evaluations_left
from .runtime.context import RunContext
from .state import SearchState


async def initialize(state: SearchState, run: RunContext) -> SearchState:
    place = Place(state["phase"] + 1, "initialize")
    population = run.settings(place.phase).population
    if given := _given(place.phase, run):
        plans = [
            new_plan(state, slot, "start", name=name, draft=run.record.keep(algorithm, place))
            for slot, (name, algorithm) in enumerate(given.items())
        ]
    else:
        missing = population - state["made"] if state["made"] < population else population
        plans = [new_plan(state, slot, "write") for slot in range(missing)]
    plans = run.record.settle(place, "plans", plans[: evaluations_left(state)])
    return {"phase": place.phase, "level": "initial", "plans": plans}


def _given(phase: int, run: RunContext) -> dict[str, Algorithm]:
    settings, own = run.settings(phase), run.record.added(phase)
    if phase > 1 or settings.from_scratch:
        return own
    hashes = {algorithm.code_hash for algorithm in own.values()}
    others = {
        name: algorithm
        for name, algorithm in run.task_info.starters.items()
        if algorithm.code_hash not in hashes
    }
    room = min(settings.population, settings.evaluations) - len(own)
    return spread(others, room) | own
