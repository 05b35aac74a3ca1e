"""The two ends of a phase of stable-plus: its plans, and its archive."""

from collections.abc import Sequence

from ...checkpoints.place import Place
from ...core import archive
from ...core.algorithm import Candidate
from ...core.methods.plus import Planner
from ...core.methods.tuning import credit
from ...core.seeds import draws
from ..offspring import new_plan
from ..phases import evaluations_left
from ..runtime.context import RunContext
from ..state import SearchState
from ..update_archive import end_phase


async def draw_parents(state: SearchState, run: RunContext) -> SearchState:
    phase, settings = state["phase"], run.settings(state["phase"])
    members, everyone = run.candidates(state["archive"]), run.before(phase)
    rng = draws(settings.seed, phase, 0, "plus")
    orders = Planner(archive.leading(members)[0], members, everyone, rng).phase(
        lower=state["level"] == "lower",
        population=settings.population,
        credit=credit(everyone, settings.tuning),
        left=evaluations_left(state),
        budget=state["outlook"]["budget"],
    )
    plans = [
        new_plan(state, slot, order.operator, parents=order.parents, space=order.space)
        for slot, order in enumerate(orders)
    ]
    return {"plans": run.record.settle(Place(phase, "draw_parents"), "plans", plans)}


async def update_archive(state: SearchState, run: RunContext) -> SearchState:
    """The incumbent comes first, whatever its fitness."""

    def survive(offspring: Sequence[Candidate]) -> SearchState:
        size = 2 * run.settings(state["phase"]).population
        members = archive.updated(run.candidates(state["archive"]), offspring, size)
        incumbent = archive.best_measured(members)
        return {"archive": [c.id for c in sorted(members, key=lambda c: c is not incumbent)]}

    return end_phase(state, run, survive)
