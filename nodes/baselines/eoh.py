"""EoH's own steps. Its population is the state's archive."""

from collections.abc import Sequence

from ...core.algorithm import Candidate
from ...core.baselines import eoh
from ...core.seeds import draws
from ..runtime.context import RunContext
from ..state import SearchState, Update
from ..update_archive import end_phase
from .rewrite import planned


async def draw_parents(state: SearchState, run: RunContext) -> Update:
    phase, settings = state["phase"], run.settings(state["phase"])
    generators = (draws(settings.seed, phase, slot, "eoh") for slot in range(settings.population))
    matings = [eoh.mating(state["archive"], settings.population, rng) for rng in generators]
    return planned(state, run, matings)


async def update_archive(state: SearchState, run: RunContext) -> Update:
    def survive(offspring: Sequence[Candidate]) -> Update:
        everyone = [*run.candidates(state["archive"]), *offspring]
        members = eoh.survivors(everyone, run.settings(state["phase"]).population)
        return {"archive": [member.id for member in members]}

    return end_phase(state, run, survive)
