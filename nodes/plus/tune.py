"""The node `tune`: CMA-ES moves the incumbent's constants, with no call."""

import asyncio
import math
from collections.abc import Sequence
from statistics import fmean

from ...core.methods.tuning import STEP, Constants, credit
from ...core.seeds import draws, fresh_seeds
from ..offspring import limit_of, place_of
from ..runtime.context import RunContext
from ..state import OffspringState, OffspringUpdate

MOST_SLOWDOWN = 3
"""A variant that takes this many times as long as the incumbent is stopped, and ranks last."""
_LEAST_SECONDS = 1.0


async def tune(state: OffspringState, run: RunContext) -> OffspringUpdate:
    """Each generation runs on one fresh seed. The result is the mean of the last distribution."""
    import numpy as np
    from cmaes import CMA  # slow to import, and only this node needs it

    phase, settings = state["phase"], run.settings(state["phase"])
    incumbent = run.candidates(state["parents"])[0]
    space, slowest = Constants(incumbent.algorithm), MOST_SLOWDOWN * incumbent.result.cpu_seconds
    generations = space.generations(credit(run.before(phase), settings.tuning))
    limit = min(limit_of(state, run), max(slowest, _LEAST_SECONDS))
    seed = draws(settings.seed, phase, state["slot"], "tune").getrandbits(31)
    origin = np.zeros(max(space.count, 2))  # the library takes no fewer dimensions
    strategy = CMA(origin, STEP, seed=seed, population_size=space.population)

    def sample() -> list[list[float]]:
        return [strategy.ask().round(4).tolist() for _ in range(space.population)]

    async def loss(point: Sequence[float], seed: int) -> float:
        result = await run.measure(place_of(state, "tune"), space.at(point), "train", seed, limit)
        return run.task_info.loss(fmean(result.scores)) if result.scores else math.inf

    passes = generations * space.population
    run.tell(f"Tuning {space.count} constants of {incumbent.id}, in {passes} passes.")
    for generation, fresh in enumerate(fresh_seeds(run.header.seed, phase, "tune", generations)):
        strategy.reseed_rng(seed + generation)  # a resumed run skips the draws that it has stored
        points = await run.compute(
            place_of(state, "tune", f"samples/{generation}"), "samples", sample
        )
        losses = await asyncio.gather(*(loss(point, fresh) for point in points))
        # Of those that tie, as all failures do, the one that changes least is the best guess.
        ranking = sorted(zip(losses, points, strict=True), key=lambda p: (p[0], math.hypot(*p[1])))
        strategy.tell([(np.array(point), rank) for rank, (_, point) in enumerate(ranking)])
    mean = await run.compute(place_of(state, "tune", "mean"), "samples", strategy.mean.tolist)
    return {
        "draft": run.record.keep(space.at(mean), place_of(state, "tune")),
        "change": space.in_words(mean),
        "tuning_passes": passes,
    }
