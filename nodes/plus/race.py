"""The node `race`: a measured offspring against the incumbent, on the phase's fresh seeds."""

import asyncio

from ...checkpoints.place import Place
from ...core.algorithm import Candidate, Evaluation, Insight
from ...core.archive import best_measured
from ...core.methods.race import is_settled, needs_race, outcome, rounds
from ...core.seeds import fresh_seeds
from ..offspring import as_result, deliver, draft_of, limit_of, place_of, result_of
from ..runtime.context import RunContext
from ..state import OffspringState, OffspringUpdate
from ..trial import repairable


async def race(state: OffspringState, run: RunContext) -> OffspringUpdate:
    if (rival := best_measured(run.candidates(state["archive"]))) is None:
        return deliver(state, run, {})
    maximize, ours = run.task_info.maximize, result_of(state)
    standing = outcome(rival.id, ours, rival.result, maximize, 0)
    for count in rounds(run.repeats) if needs_race(ours, rival.result, maximize) else ():
        ours, theirs = await _round(state, run, rival, count)
        if ours.fitness is None:  # where both fail, the fault is not in what a repair may change
            failure = as_result(ours) | {"source": "failed"}
            mendable = repairable(state) and theirs.fitness is not None
            return failure if mendable else deliver(state, run, failure)
        if theirs.fitness is None:
            standing = standing.model_copy(update={"seeds": count, "won": True})
            break
        standing = outcome(rival.id, ours, theirs, maximize, count)
        if is_settled(ours, theirs, maximize):
            break
    return deliver(state, run, {"race": standing.model_dump()}, _insights(state, run))


async def _round(
    state: OffspringState, run: RunContext, rival: Candidate, count: int
) -> tuple[Evaluation, Evaluation]:
    """The incumbent's runs serve the whole phase."""
    seeds = fresh_seeds(run.header.seed, state["phase"], "race", count)
    return await asyncio.gather(
        run.evaluate(place_of(state, "race"), draft_of(state, run), seeds, limit_of(state, run)),
        run.evaluate(
            Place(state["phase"], "race"), rival.algorithm, seeds, _limit(state, run, rival)
        ),
    )


def _limit(state: OffspringState, run: RunContext, rival: Candidate) -> float:
    """The incumbent has passed the limit, and is not to be unseated by a slow moment."""
    return max(run.time_limit(state), 2 * rival.result.cpu_seconds)


def _insights(state: OffspringState, run: RunContext) -> dict[str, Insight]:
    """A component that no reply rewrote keeps what was said of it in the parent that it is from."""
    parents = run.candidates(state["parents"])
    carried = {
        name: parent.insights[name]
        for name, part in draft_of(state, run).components.items()
        for parent in reversed(parents)
        if name in parent.insights and parent.algorithm.components[name].idea == part.idea
    }
    return carried | {name: Insight(**said) for name, said in state["stated"].items()}
