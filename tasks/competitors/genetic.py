"""pymoo's NSGA-II and C-TAEA, with pymoo's default operators."""

from typing import Any

import numpy as np
from pymoo.algorithms.moo.ctaea import CTAEA
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import Problem
from pymoo.core.termination import NoTermination
from pymoo.problems.static import StaticProblem

from ..constrained.loop import Record
from .common import Oracle, lattice, start


def nsga2(instance: dict[str, Any], rng: np.random.Generator, oracle: Oracle) -> np.ndarray:
    record, size = start(instance, oracle)
    return _result(instance, record, _evolve(NSGA2(pop_size=size), record, rng))


def c_taea(instance: dict[str, Any], rng: np.random.Generator, oracle: Oracle) -> np.ndarray:
    record, size = start(instance, oracle)
    directions = lattice("c-taea", instance["n_obj"], size)
    return _result(instance, record, _evolve(CTAEA(directions), record, rng))


def _evolve(algorithm: Any, record: Record, rng: np.random.Generator) -> np.ndarray:
    """The last population's ids. The last batch is cut to the budget, which pymoo would pass."""
    problem = Problem(
        n_var=len(record.lower),
        n_obj=record.F.shape[1],
        n_ieq_constr=record.G.shape[1],
        xl=record.lower,
        xu=record.upper,
    )
    algorithm.setup(problem, termination=NoTermination(), seed=int(rng.integers(2**32)))
    while record.used < record.budget:
        children = algorithm.ask()
        if children is None or not len(children):  # mating made only duplicates
            break
        points = record.evaluate(children.get("X"))
        children = children[: len(points)].set("id", points.ids)
        algorithm.evaluator.eval(StaticProblem(problem, F=points.F, G=points.G), children)
        algorithm.tell(infills=children)
    return algorithm.pop.get("id")


def _result(instance: dict[str, Any], record: Record, population: np.ndarray) -> np.ndarray:
    """The surrogate task scores every evaluated point, whatever the algorithm."""
    return np.arange(record.used) if "n_init" in instance else population
