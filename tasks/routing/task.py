"""The routing task: ruin and recreate for capacitated vehicle routing, in three components."""

from collections.abc import Collection, Sequence
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from ...core.errors import UsageError
from ..task import ComponentSpec, InvalidSolution, Score, Task
from .instances import CAPACITY, CUSTOMERS, MOST_DEMAND, SETS, RoutingCase, cases
from .loop import MOST_REMOVED, STEPS, Routes, RoutingProblem, checked, cost_of, problem_of, solve
from .metrics import metrics

HERE = Path(__file__).parent
SECONDS_A_CUSTOMER = 0.01
"""Of CPU time. An instance has at least a second."""

COMPONENTS = (
    ComponentSpec(
        "ruin(routes, problem, progress, rng) -> customers",
        "Chooses the customers to take out of the current routes.",
        HERE / "pieces" / "ruin" / "start.py",
    ),
    ComponentSpec(
        "recreate(routes, removed, problem, progress, rng) -> routes",
        "Inserts the removed customers into the routes.",
        HERE / "pieces" / "recreate" / "start.py",
    ),
    ComponentSpec(
        "accept(new_cost, cost, best_cost, problem, progress, rng) -> bool",
        "Decides whether the search goes on from the new routes.",
        HERE / "pieces" / "accept" / "start.py",
    ),
)
CHAMPION = {name: HERE / "pieces" / name / "champion.py" for name in ("ruin", "recreate", "accept")}


def make_task(
    train: Sequence[str | Path] = ("train",), holdout: Sequence[str | Path] | None = None
) -> Task:
    """`train` and `holdout` list CVRPLIB files, or the task's own instances.

    By default, its own held-out instances go with its own training instances only.
    """
    if not (training := cases(train)):
        raise UsageError("`train` needs at least one instance.")
    spare = [name for name in SETS["holdout"] if name not in training]
    own = any(case.own for case in training.values())
    held_out = cases(([] if own else spare) if holdout is None else holdout)
    everything = [*training.values(), *held_out.values()]
    ours = not any(case.own for case in everything)
    seconds = [max(1, SECONDS_A_CUSTOMER * _customers(case)) for case in training.values()]
    return Task(
        description=Template((HERE / "description.md").read_text("utf-8")).substitute(
            steps=STEPS,
            most=MOST_REMOVED,
            instances=_in_words(everything),
            reference="the best known" if ours else "that of a fixed solution, which can be beaten",
        ),
        components=COMPONENTS,
        named={"champion": CHAMPION},
        train=training,
        holdout=held_out,
        solve=solve,
        context=(),  # the description has the loop, in fewer words
        score=_score,
        score_name=f"the cost above {'PyVRP' if ours else 'a reference solution'}'s, in %",
        time_limit=sum(seconds),
        reveal=lambda case: case.instance,
        sketch=_sketch,
    )


def _customers(case: RoutingCase) -> int:
    return len(case.instance["demand"]) - 1


def _in_words(everything: Collection[RoutingCase]) -> str:
    if not any(case.own for case in everything):
        return (
            f"Each instance has {CUSTOMERS} customers, uniform in the unit square around a depot at"
            f" its centre. Demands are whole numbers from 1 to {MOST_DEMAND}, the capacity is"
            f" {CAPACITY}, and distances are straight lines."
        )
    sizes = " to ".join(
        map(str, sorted({pick(map(_customers, everything)) for pick in (min, max)}))
    )
    matrices = (case.instance.get("edge_weight", np.zeros((1, 1))) for case in everything)
    one_way = any((matrix != matrix.T).any() for matrix in matrices)
    return (
        f"The instances have {sizes} customers. Assume no scale for distances or demands."
        + " A distance may differ from that of the way back." * one_way
    )


def _solution(case: RoutingCase, solution: Any) -> tuple[Routes, RoutingProblem]:
    """A candidate can patch the loop, so its result is checked again."""
    problem = problem_of(case.instance)
    try:
        return checked(solution, problem), problem
    except (ValueError, TypeError) as error:
        raise InvalidSolution(str(error)) from None


def _score(case: RoutingCase, solution: Any) -> Score:
    routes, problem = _solution(case, solution)
    cost = cost_of(routes, problem.distances)
    gap = 100 * (cost / case.reference - 1)
    return Score(gap, metrics(routes, problem), solution={"routes": routes, "cost": cost})


def _sketch(case: RoutingCase, solution: Any) -> dict[str, Any]:
    routes, problem = _solution(case, solution)
    return {"points": problem.coordinates.round(5).tolist(), "routes": routes}
