"""The constrained task as prompts show it, with arbitrary scores and metrics."""

import random
from dataclasses import replace
from typing import Any

from stable_aad.tasks import Score
from stable_aad.tasks.constrained.task import make_task

METRICS = [
    *("front_points", "outside_box", "extent", "unevenness", "repeats", "feasible"),
    *("first_feasible", "seen_at_25", "seen_at_50", "seen_at_75", "seen_at_100"),
]


def solve(algorithm: Any, instance: Any, rng: Any) -> float:
    """A number that differs between algorithms and has as many digits as a hypervolume."""
    modules = [function.__globals__ for function in vars(algorithm).values()]
    traits = [(module["__doc__"], module.get("RATE")) for module in modules]
    return random.Random(repr((traits, instance))).random()


def score(instance: Any, solution: float) -> float:
    rng = random.Random(solution)
    return Score(-solution, {name: rng.random() for name in METRICS})


task = replace(
    make_task(), solve=solve, score=score, reveal=lambda p: p.name(), oracle=None, sketch=None
)
