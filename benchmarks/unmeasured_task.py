"""The constrained task as prompts show it, with arbitrary scores in place of its evaluations."""

import random
from dataclasses import replace
from typing import Any

from stable_aad.tasks.constrained.task import make_task


def solve(algorithm: Any, instance: Any, rng: Any) -> float:
    """A number that differs between algorithms and has as many digits as a hypervolume."""
    modules = [function.__globals__ for function in vars(algorithm).values()]
    traits = [(module["__doc__"], module.get("RATE")) for module in modules]
    return random.Random(repr((traits, instance))).random()


def score(instance: Any, solution: float) -> float:
    return -solution


task = replace(
    make_task(), solve=solve, score=score, reveal=lambda p: p.name(), oracle=None, sketch=None
)
