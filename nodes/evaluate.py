"""The node `evaluate` (the paper's Algorithm 2): inherit a parent's fitness, or measure it."""

from statistics import fmean

from ..core.algorithm import Candidate, Evaluation
from ..core.code.similarity import similarity
from ..core.evaluator import inheritance_probability
from ..core.seeds import draws, seeds
from .offspring import as_result, deliver, draft_of, limit_of, place_of
from .runtime.budget import budget_in
from .runtime.context import RunContext
from .state import OffspringState, OffspringUpdate
from .trial import repairable


async def evaluate(state: OffspringState, run: RunContext) -> OffspringUpdate:
    if parent := await _benefactor(state, run):
        update = as_result(Evaluation(fitness=parent.fitness))
        update |= {"source": "inherited", "same_as": parent.id}
    else:
        update = await _measure(state, run)
    if update["source"] == "failed":  # on an instance or a seed that the trial did not have
        return update if repairable(state) else deliver(state, run, update)
    method = run.settings(state["phase"]).method_info
    if not (method.infers or method.races):
        return deliver(state, run, update)
    return update


async def _benefactor(state: OffspringState, run: RunContext) -> Candidate | None:
    """The parent whose fitness the offspring inherits, if it does."""
    settings, parents = run.settings(state["phase"]), run.candidates(state["parents"])
    tried = state["must_measure"] or state["evaluated"]
    if (
        tried
        or not settings.method_info.inheritance
        or not parents
        or any(p.loss is None for p in parents)
    ):
        return None
    whole, language = draft_of(state, run).text(), run.task_info.language()
    similarities = await run.compute(
        place_of(state, "evaluate", "similarity"),
        "similarity",
        lambda: [similarity(whole, parent.algorithm.text(), language) for parent in parents],
    )
    budget = budget_in(state["phase"], run)
    chance = inheritance_probability(fmean(similarities), state["used"], budget)
    rng = draws(settings.seed, state["phase"], state["slot"], "inherit")
    return None if rng.random() > chance else rng.choice(parents)


async def _measure(state: OffspringState, run: RunContext) -> OffspringUpdate:
    shared = seeds(run.header.seed, "evaluation", run.repeats)
    place, algorithm = place_of(state, "evaluate"), draft_of(state, run)
    result = await run.evaluate(place, algorithm, shared, limit_of(state, run), explain=True)
    source = "failed" if result.fitness is None else "measured"
    return as_result(result) | {"source": source, "evaluated": True}
