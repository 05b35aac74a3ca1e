"""One confined evaluation of NSGA-II with constrained domination, beside pymoo's NSGA-II."""

import asyncio
import math
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, variance
from typing import Any

from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.optimize import minimize

from stable_aad.evaluation.client import TaskClient, task_ref
from stable_aad.tasks import get_problem
from stable_aad.tasks.indicators import hypervolume

from .figures import Figure

PROBLEMS = ("MW4", "MW5", "MW9", "MW10")
EVALUATIONS = 10_000
POPULATION = 100


def measure(folder: Path, quick: bool) -> Iterator[Figure]:
    seeds = 2 if quick else 12
    (our_seconds, ours), (their_seconds, theirs) = (
        zip(*side, strict=True) for side in asyncio.run(_in_turns(seeds))
    )
    yield Figure(
        "Speed of a confined evaluation, over pymoo's NSGA-II",
        fmean(their_seconds) / fmean(our_seconds),
        "x",
        ("at least", 8),
        f"{fmean(our_seconds):.3f} s against {fmean(their_seconds):.2f} s",
    )
    error = math.sqrt((variance(ours) + variance(theirs)) / seeds)
    yield Figure(
        "Gap in mean hypervolume",
        abs(fmean(ours) - fmean(theirs)) / error,
        " standard errors",
        ("at most", 2),
        f"{fmean(ours):.3f} against {fmean(theirs):.3f}, on {seeds} seeds",
    )


async def _in_turns(seeds: int) -> tuple[list[tuple[float, float]], list[tuple[float, float]]]:
    """For each side and seed, the seconds and the mean hypervolume."""
    ours, theirs = [], []
    async with TaskClient(task_ref("constrained"), workers=1, confined=True) as client:
        task_info = await client.describe()
        assert tuple(task_info.train) == PROBLEMS
        algorithm = task_info.starters["nsga2-cdp"]
        await client.measure(task_info, algorithm, "trial", 0, 60)  # starts the fork server
        _pymoo(PROBLEMS[0], 0, 2 * POPULATION)
        for seed in range(seeds):
            began = time.perf_counter()
            result = await client.measure(task_info, algorithm, "train", seed, 60)
            assert result.error is None, result.error
            ours.append((time.perf_counter() - began, -fmean(result.scores)))
            began = time.perf_counter()
            volume = fmean(_pymoo(name, seed, EVALUATIONS) for name in PROBLEMS)
            theirs.append((time.perf_counter() - began, volume))
    return ours, theirs


def _pymoo(name: str, seed: int, evaluations: int) -> float:
    problem = get_problem(name)
    result: Any = minimize(problem, NSGA2(POPULATION), ("n_eval", evaluations), seed=seed)
    volume = hypervolume(result.pop.get("F"), problem.front_max, result.pop.get("G"))
    return 0.0 if math.isnan(volume) else volume  # as the task scores no feasible point
