"""Where new code comes from: crossover, mutation, and writing from nothing."""

from ..checkpoints.place import Place
from ..core.algorithm import Algorithm, Component, Evaluation
from ..core.questions import CodeQuestion, Crossover, Mutate, Write
from .offspring import fail, place_of
from .runtime.context import RunContext
from .state import OffspringState, OffspringUpdate


async def crossover(state: OffspringState, run: RunContext) -> OffspringUpdate:
    place, (parent, partner) = place_of(state, "crossover"), run.candidates(state["parents"])
    question = Crossover(run.prompt_context(place, state), _wanted(state, run), parent, partner)
    return await draft(state, run, place, question, parent.algorithm)


async def mutate(state: OffspringState, run: RunContext) -> OffspringUpdate:
    place, (parent,) = place_of(state, "mutate"), run.candidates(state["parents"])
    question = Mutate(run.prompt_context(place, state), _wanted(state, run), parent)
    return await draft(state, run, place, question, parent.algorithm)


async def write(state: OffspringState, run: RunContext) -> OffspringUpdate:
    place, task_info = place_of(state, "write"), run.task_info
    total = len(run.record.get(Place(state["phase"], "initialize")))
    question = Write(run.prompt_context(place, state), task_info.names, state["slot"] + 1, total)
    # Starting code stands in only where the prompt showed it; else a gap is for repair to fill.
    blank = Component(code="")
    parts = {
        role.name: (not task_info.starters and role.start) or blank for role in task_info.components
    }
    return await draft(state, run, place, question, Algorithm(components=parts))


async def draft(
    state: OffspringState, run: RunContext, place: Place, question: CodeQuestion, base: Algorithm
) -> OffspringUpdate:
    """The designer's components in place of those of `base`."""
    answer = await run.ask(place, question)
    if not answer.components:
        return fail(state, run, Evaluation(cause="reply", error=answer.problem))
    algorithm = base.replacing(answer.components)
    written = [
        name
        for name, part in algorithm.components.items()
        if name in answer.components or not part.code
    ]
    return {"draft": run.record.keep(algorithm, place), "written": written}


def _wanted(state: OffspringState, run: RunContext) -> tuple[str, ...]:
    return (state["space"],) if state["space"] else run.task_info.names
