"""`evaluate`: one algorithm's fitness, as a run with the same seed would measure it."""

import asyncio
from pathlib import Path
from typing import Any

from ..core.algorithm import Diagnostics, Evaluation, Value
from ..core.errors import UsageError
from ..core.evaluator import STARTER_TIME_LIMIT, combine, time_limit
from ..core.seeds import seeds
from ..core.task_info import Measurement, Split
from ..tasks.registry import task_ref
from .algorithms import resolve
from .resources import Resources
from .settings import new_settings


class Evaluated(Value):
    fitness: float | None
    error: str | None
    maximize: bool
    by_seed: dict[int, float]
    by_instance: dict[str, float]
    cpu_seconds: float
    """The slowest seed's."""
    component_seconds: dict[str, float]
    diagnostics: dict[str, Diagnostics]
    """By instance."""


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
    with Resources() as resources:
        client = resources.client(task_ref(task, chosen.task_options), chosen, trusted=True)
        task_info = resources.wait(client.describe())
        code = resolve(algorithm, task_info)
        if code not in (task_info.starters | task_info.named).values():
            resources.require_confinement(chosen)
        if not (names := task_info.holdout if held_out else task_info.train):
            raise UsageError(f"The task {task_info.name} has no held-out instances.")
        limit = time_limit(chosen, task_info, STARTER_TIME_LIMIT)
        shared = seeds(chosen.seed, "evaluation", chosen.repeats)
        limiter = resources.limiter(chosen)

        async def measure(seed: int) -> Measurement:
            async with limiter:
                return await client.measure(task_info, code, split, seed, limit, explain=True)

        async def measure_all() -> Evaluation:
            return combine(shared, await asyncio.gather(*map(measure, shared)))

        result = resources.wait(measure_all())
    return Evaluated(
        fitness=result.fitness,
        error=result.error,
        maximize=task_info.maximize,
        by_seed=dict(zip(result.seeds, result.by_seed, strict=False)),
        by_instance=dict(zip(names, result.by_instance, strict=False)),
        cpu_seconds=result.cpu_seconds,
        component_seconds=result.component_seconds,
        diagnostics=dict(zip(names, result.diagnostics, strict=False)),
    )
