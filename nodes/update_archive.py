"""The end of a phase: its offspring join the archive in slot order."""

from collections import Counter
from collections.abc import Callable, Sequence

from ..checkpoints.place import Place
from ..checkpoints.records import pack
from ..core import archive
from ..core.algorithm import Candidate
from ..core.evaluator import default_time_limit
from .phases import best_fitness, next_phase
from .runtime.context import RunContext
from .state import SearchState


async def update_archive(state: SearchState, run: RunContext) -> SearchState:
    def survive(offspring: Sequence[Candidate]) -> SearchState:
        size = 2 * run.settings(state["phase"]).population
        members = archive.updated(run.candidates(state["archive"]), offspring, size)
        return {"archive": [member.id for member in members]}

    return end_phase(state, run, survive)


def end_phase(
    state: SearchState, run: RunContext, survive: Callable[[Sequence[Candidate]], SearchState]
) -> SearchState:
    """Store the phase. `survive` gives the new archive, and any state of a method's own."""
    phase = state["phase"]
    offspring = archive.without_twins([run.record.outcome(phase, n) for n in state["offspring"]])
    starters = (child.result.cpu_seconds for child in offspring if child.operator == "start")
    update: SearchState = {
        **survive(offspring),
        "made": max(int(child.id[1:]) for child in offspring),
        "used": state["used"] + sum(child.evaluated for child in offspring),
        "default_time_limit": state["default_time_limit"] or default_time_limit(starters),
    }
    with run.record.atomic():
        for child in offspring:
            run.record.settle(Place(phase, "update_archive", child.id), "candidate", pack(child))
        update |= run.record.settle(Place(phase, "update_archive"), "archive", update)
    _stall_if_stuck(run, phase, offspring, bool(update["archive"]))
    update["best_fitness"] = best_fitness(update["archive"], run)
    return update | {"outlook": next_phase(state | update, run), "plans": [], "offspring": []}


def _stall_if_stuck(
    run: RunContext, phase: int, offspring: Sequence[Candidate], any_member: bool
) -> None:
    for child in offspring:
        run.idle = 0 if child.evaluated else run.idle + 1
    if not any_member:
        run.stall(
            f"No starting algorithm works, so the archive is empty. {_fates(offspring)}\n"
            "Once the task is mended or the limit raised, resume with --remeasure."
        )
    elif run.idle >= max(30, 3 * run.settings(phase).population):
        run.stall(
            f"The last {run.idle} offspring used no evaluation, so the search is getting nowhere."
            f" Try another --model. {_fates(run.before(phase + 1)[-run.idle :])}"
        )


def _fates(offspring: Sequence[Candidate]) -> str:
    counts = Counter(child.source for child in offspring)
    text = f"Outcomes: {', '.join(f'{n} {source}' for source, n in counts.items())}."
    failed = next((child for child in offspring if child.source == "failed"), None)
    return f"{text} {failed.name or failed.id} failed with:\n{failed.error}" if failed else text
