"""EoH's own steps. Its population is the state's archive."""

from collections.abc import Sequence

from ...core.algorithm import Candidate
from ...core.methods import eoh
from ...core.seeds import draws
from ..runtime.context import RunContext
from ..state import SearchState
from ..update_archive import end_phase
from .plans import planned


async def draw_parents(state: SearchState, run: RunContext) -> SearchState:
    phase, settings = state["phase"], run.settings(state["phase"])
    generators = (draws(settings.seed, phase, slot, "eoh") for slot in range(settings.population))
    matings = [eoh.mating(state["archive"], settings.population, rng) for rng in generators]
    return planned(state, run, matings)


async def update_archive(state: SearchState, run: RunContext) -> SearchState:
    def survive(offspring: Sequence[Candidate]) -> SearchState:
        everyone = [*run.candidates(state["archive"]), *offspring]
        members = eoh.survivors(everyone, run.settings(state["phase"]).population)
        return {"archive": [member.id for member in members]}

    return end_phase(state, run, survive)
