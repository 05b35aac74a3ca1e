"""`evaluate`: one algorithm's fitness, as a run with the same seed would measure it."""

import asyncio
from pathlib import Path
from typing import Any

from ..core.algorithm import Value
from ..core.brief import Measurement, Split
from ..core.errors import UsageError
from ..core.evaluator import STARTER_TIME_LIMIT, Evaluation, combine
from ..core.seeds import seeds
from ..tasks.naming import task_ref
from .algorithms import resolve
from .configuration import new_settings
from .equipment import Equipment


class Evaluated(Value):
    fitness: float | None
    error: str | None
    maximize: bool
    by_seed: dict[int, float]
    by_instance: dict[str, float]
    cpu_seconds: float
    """The slowest seed's."""


def evaluate(
    task: str | Path,
    algorithm: str | Path,
    *,
    held_out: bool = False,
    config: str | Path | None = None,
    **settings: Any,
) -> Evaluated:
    """Score an algorithm on the training instances, or the held-out ones.

    An algorithm that fails has an `error` and no fitness.
    """
    chosen = new_settings(config, settings)
    split: Split = "holdout" if held_out else "train"
    with Equipment() as kit:
        bench = kit.bench(task_ref(task, chosen.task_options), chosen, trusted=True)
        brief = kit.wait(bench.describe())
        code = resolve(algorithm, brief)
        if code not in (brief.starters | brief.named).values():
            kit.require_confinement(chosen)
        if not (names := brief.holdout if held_out else brief.train):
            raise UsageError(f"The task {brief.name} has no held-out instances.")
        limit = chosen.time_limit or brief.time_limit or STARTER_TIME_LIMIT
        shared = seeds(chosen.seed, "evaluation", chosen.repeats)
        seats = kit.seats(chosen)

        async def measure(seed: int) -> Measurement:
            async with seats:
                return await bench.measure(brief, code, split, seed, limit)

        async def measure_all() -> Evaluation:
            return combine(shared, await asyncio.gather(*map(measure, shared)))

        result = kit.wait(measure_all())
    return Evaluated(
        fitness=result.fitness,
        error=result.error,
        maximize=brief.maximize,
        by_seed=dict(zip(result.seeds, result.by_seed, strict=False)),
        by_instance=dict(zip(names, result.by_instance, strict=False)),
        cpu_seconds=result.cpu_seconds,
    )
