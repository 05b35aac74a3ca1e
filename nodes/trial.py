"""Before any budget is spent: the duplicate check, a trial run, and repair."""

import math

from ..core.algorithm import Candidate, Evaluation
from ..core.questions import Repair
from ..core.seeds import seeds
from .offspring import as_result, deliver, draft_of, fail, limit_of, place_of, result_of
from .runtime.context import RunContext
from .state import OffspringState, OffspringUpdate

MAX_REPAIRS = 2


async def trial(state: OffspringState, run: RunContext) -> OffspringUpdate:
    algorithm = draft_of(state, run)
    code_hash = algorithm.code_hash
    earlier = [c for c in run.before(state["phase"]) if c.code_hash == code_hash]
    final = (c for c in earlier if c.source in ("measured", "failed"))
    if known := next((c for c in final if not _has_more_room(c, state, run)), None):
        nothing: OffspringUpdate = {"evaluated": False, "result": {}}
        return deliver(state, run, nothing | {"source": "duplicate", "same_as": known.id})
    if state["operator"] == "start":  # a person's code is never handed to the designer to repair
        return {}
    place, (seed,) = place_of(state, "trial", state["repairs"]), seeds(run.header.seed, "trial", 1)
    tried = await run.measure(place, algorithm, "trial", seed, limit_of(state, run))
    result = Evaluation(cause=tried.cause, error=tried.error)
    if result.error is not None and not repairable(state):
        return fail(state, run, result)
    return as_result(result) | {"must_measure": bool(earlier)}


def repairable(state: OffspringState) -> bool:
    return bool(state["written"]) and state["repairs"] < MAX_REPAIRS


def _has_more_room(earlier: Candidate, state: OffspringState, run: RunContext) -> bool:
    """Whether it failed at a limit that has grown since. A lack of memory can have any cause."""
    then = {**state, "phase": earlier.phase}
    now, before = run.settings(state["phase"]), run.settings(earlier.phase)
    longer = run.design_time_limit(state) > run.design_time_limit(then)
    longer |= (now.instance_time_limit or math.inf) > (before.instance_time_limit or math.inf)
    larger = now.memory_mb > before.memory_mb
    return earlier.source == "failed" and (larger or (longer and earlier.result.cause == "time"))


async def repair(state: OffspringState, run: RunContext) -> OffspringUpdate:
    place, algorithm = place_of(state, "repair", state["repairs"] + 1), draft_of(state, run)
    context = run.prompt_context(place, state)
    question = Repair(context, tuple(state["written"]), algorithm, result_of(state).error or "")
    answer = await run.ask(place, question)
    if not answer.components:
        return fail(state, run, result_of(state))
    # A mended component is the same design, and its reply tends to describe only the mend.
    redesigned = context.one_call and answer.change
    mended = {
        name: part.model_copy(update={"idea": algorithm.components[name].idea or part.idea})
        for name, part in answer.components.items()
    }
    draft = algorithm.replacing(answer.components if redesigned else mended)
    return {
        "draft": run.record.keep(draft, place),
        "repairs": state["repairs"] + 1,
        "change": redesigned or state["change"],
    }
