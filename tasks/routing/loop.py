"""Ruin and recreate for capacitated vehicle routing: the loop that calls the three components."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

STEPS = 500
MOST_REMOVED = 30
"""In one step, or this percentage of the customers if that is more."""
Routes = list[list[int]]


@dataclass(frozen=True)
class RoutingProblem:
    """Node 0 is the depot, and the others are the customers."""

    coordinates: np.ndarray
    demands: np.ndarray
    capacity: float
    distances: np.ndarray
    memory: dict[Any, Any] = field(default_factory=dict)
    """The components' own, for as long as they work on this problem."""


def solve(algorithm: Any, instance: Mapping[str, Any], rng: np.random.Generator) -> Routes:
    problem = problem_of(instance)
    best = routes = nearest_neighbour(problem)
    first_cost = best_cost = cost = cost_of(routes, problem.distances)
    taken = better = worse = same = last_gain = 0
    for step in range(1, STEPS + 1):
        progress = step / STEPS
        removed = _customers(
            algorithm.ruin([r[:] for r in routes], problem, progress, rng), problem
        )
        kept = _without(routes, removed)
        given = algorithm.recreate([r[:] for r in kept], list(removed), problem, progress, rng)
        new = checked(given, problem)
        if sorted(_without(new, removed)) != sorted(kept):
            raise ValueError(
                "recreate may only insert. The other customers must keep their routes and order."
            )
        new_cost = cost_of(new, problem.distances)
        change, taken = round(new_cost / (cost or 1) - 1, 12), taken + len(removed)
        same += not change
        if new_cost < best_cost * (1 - 1e-12):
            best, best_cost, last_gain = new, new_cost, step
        if algorithm.accept(new_cost, cost, best_cost, problem, progress, rng):
            better, worse = better + (change < 0), worse + (change > 0)
            routes, cost = new, new_cost
    print(
        f"First solution {first_cost / (best_cost or 1) - 1:.1%} above the best. Removed"
        f" {taken / STEPS:.1f} a step. Steps: {better} accepted better, {worse} accepted worse,"
        f" {same} rebuilt the same cost. Last new best: step {last_gain}."
    )
    return best


def problem_of(instance: Mapping[str, Any]) -> RoutingProblem:
    """From a dict with vrplib's keys. With no `edge_weight`, distances are straight lines."""
    coordinates = np.array(instance["node_coord"], dtype=float)
    demands, capacity = np.array(instance["demand"]), instance["capacity"]
    size = len(demands)
    if size < 2 or demands.ndim != 1 or coordinates.shape != (size, 2):
        raise ValueError("The depot and at least one customer each need a demand and x and y.")
    if "edge_weight" in instance:
        distances = np.array(instance["edge_weight"], dtype=float)
    else:
        distances = np.linalg.norm(coordinates[:, None] - coordinates, axis=2)
    if distances.shape != (size, size) or not (np.isfinite(distances) & (distances >= 0)).all():
        raise ValueError(f"The distances must be {size} by {size} numbers, none of them below 0.")
    if demands[0] or not ((demands >= 0) & (demands <= capacity)).all():
        raise ValueError(
            f"Demands must be from 0 to the capacity of {capacity}, and the depot's 0."
        )
    for array in (coordinates, demands, distances):
        array.flags.writeable = False
    return RoutingProblem(coordinates, demands, capacity, distances)


def nearest_neighbour(problem: RoutingProblem) -> Routes:
    """Each vehicle goes on to the nearest customer that still fits."""
    routes: Routes = []
    waiting = np.arange(len(problem.demands)) > 0
    while waiting.any():
        route, here, room = [], 0, problem.capacity
        while (fits := waiting & (problem.demands <= room)).any():
            here = int(np.where(fits, problem.distances[here], np.inf).argmin())
            route.append(here)
            waiting[here], room = False, room - problem.demands[here]
        routes.append(route)
    return routes


def checked(routes: Any, problem: RoutingProblem) -> Routes:
    """As lists, without the empty ones, if they serve each customer once and within capacity."""
    routes = [list(route) for route in routes if len(route)]
    visits, size = np.array(list(chain(*routes))), len(problem.demands)
    if visits.dtype.kind not in "iu" or not np.array_equal(np.sort(visits), np.arange(1, size)):
        raise ValueError(
            f"The routes must hold each of the whole numbers 1 to {size - 1} once, and no depot."
            f" They hold {len(visits)} entries, of which {len(np.unique(visits))} differ."
        )
    ends = np.cumsum([len(route) for route in routes]).tolist()
    starts, flat = [0, *ends[:-1]], visits.tolist()
    if (load := np.add.reduceat(problem.demands[visits], starts).max()) > problem.capacity * (
        1 + 1e-12
    ):
        raise ValueError(f"A route carries {load}, over the capacity of {problem.capacity}.")
    return [flat[start:end] for start, end in zip(starts, ends, strict=True)]


def tour_of(routes: Routes) -> np.ndarray:
    """All routes in a row, with the depot before, between and after them."""
    return np.array([0, *chain.from_iterable([*route, 0] for route in routes)])


def cost_of(routes: Routes, distances: np.ndarray) -> float:
    tour = tour_of(routes)
    return float(distances[tour[:-1], tour[1:]].sum())


def _without(routes: Routes, removed: Container[int]) -> Routes:
    return [rest for route in routes if (rest := [c for c in route if c not in removed])]


def _customers(removed: Iterable[Any], problem: RoutingProblem) -> dict[int, None]:
    """In their order, each once, and no more than a step may take."""
    customers, size = list(dict.fromkeys(map(int, removed))), len(problem.demands) - 1
    if stray := [customer for customer in customers if not 1 <= customer <= size]:
        raise ValueError(f"ruin gave {stray[0]}, and the customers are 1 to {size}.")
    return dict.fromkeys(customers[: max(MOST_REMOVED, MOST_REMOVED * size // 100)])
