"""Where new code comes from: crossover, mutation, and writing from nothing."""

from ..checkpoints.place import Place
from ..core.algorithm import Algorithm, Candidate, Component, Evaluation
from ..core.archive import best_measured
from ..core.questions import CodeQuestion, Crossover, Mutate, Write
from .offspring import fail, place_of
from .runtime.context import RunContext
from .state import OffspringState, OffspringUpdate


async def crossover(state: OffspringState, run: RunContext) -> OffspringUpdate:
    place, (parent, partner) = place_of(state, "crossover"), run.candidates(state["parents"])
    question = Crossover(
        run.prompt_context(place, state), _wanted(state, run), parent, partner, _tried(state, run)
    )
    return await draft(state, run, place, question, parent.algorithm)


async def mutate(state: OffspringState, run: RunContext) -> OffspringUpdate:
    place, (parent,) = place_of(state, "mutate"), run.candidates(state["parents"])
    question = Mutate(
        run.prompt_context(place, state), _wanted(state, run), parent, _tried(state, run)
    )
    return await draft(state, run, place, question, parent.algorithm)


async def write(state: OffspringState, run: RunContext) -> OffspringUpdate:
    place, task_info = place_of(state, "write"), run.task_info
    total = len(run.record.get(Place(state["phase"], "initialize")))
    start = best_measured(c for c in run.before(state["phase"]) if c.operator == "start")
    context = run.prompt_context(place, state)
    question = Write(context, task_info.names, state["slot"] + 1, total, start)
    if start:
        return await draft(state, run, place, question, start.algorithm)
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
    update: OffspringUpdate = {"draft": run.record.keep(algorithm, place), "written": written}
    if question.context.one_call:
        stated = {name: insight.model_dump() for name, insight in answer.insights.items()}
        update |= {"change": answer.change, "stated": stated}
    return update


def _wanted(state: OffspringState, run: RunContext) -> tuple[str, ...]:
    return (state["space"],) if state["space"] else run.task_info.names


def _tried(state: OffspringState, run: RunContext) -> tuple[Candidate, ...]:
    """An heir is left out, since its fitness says nothing of it."""
    return tuple(
        c
        for c in run.before(state["phase"])
        if c.parents[:1] == tuple(state["parents"][:1])
        and c.space == state["space"]
        and c.source in ("measured", "failed")
        and c.algorithm.components
    )
