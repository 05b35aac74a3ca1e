"""What a model is told of a solution beside its gap. None of it uses the best known routes."""

import math

import numpy as np

from .loop import Routes, RoutingProblem, tour_of


def metrics(routes: Routes, problem: RoutingProblem) -> dict[str, float]:
    """description.md says what each means."""
    distances, tour = problem.distances, tour_of(routes)
    edges = distances[tour[:-1], tour[1:]]
    loads = np.array([problem.demands[route].sum() for route in routes])
    cost = edges.sum() or 1
    savings = best_savings(routes, problem)
    return {
        "routes": len(routes),
        "fewest_routes": math.ceil(loads.sum() / problem.capacity),
        "fullness": loads.mean() / problem.capacity,
        "emptiest": loads.min() / problem.capacity,
        **{move: round(100 * saving / cost, 6) for move, saving in savings.items()},
        "depot_share": edges[(tour[:-1] == 0) | (tour[1:] == 0)].sum() / cost,
    }


def best_savings(routes: Routes, problem: RoutingProblem) -> dict[str, float]:
    """By kind, what the best single move that keeps within capacity would save."""
    d, tour = problem.distances, tour_of(routes)
    tails, heads = tour[:-1], tour[1:]
    edges, route_of_edge = d[tails, heads], np.cumsum(tails == 0) - 1
    room = problem.capacity - np.array([problem.demands[route].sum() for route in routes])

    turned = np.cumsum(d[heads, tails] - edges)  # 0 if distances are the same both ways
    inner = np.append(0, turned[:-1]) - turned[:, None]
    reversing = edges[:, None] + edges - d[np.ix_(tails, tails)] - d[np.ix_(heads, heads)] - inner
    within = np.triu(route_of_edge[:, None] == route_of_edge, 2)

    at = np.flatnonzero(tour)
    before, customers, after, route = tour[at - 1], tour[at], tour[at + 1], route_of_edge[at]
    demands, own = problem.demands[customers], d[before, customers] + d[customers, after]
    added = d[np.ix_(tails, customers)].T + d[np.ix_(customers, heads)] - edges
    moving = (own - d[before, after])[:, None] - added
    fits = (route[:, None] != route_of_edge) & (demands[:, None] <= room[route_of_edge])

    replacing = own[:, None] - d[np.ix_(before, customers)] - d[np.ix_(customers, after)].T
    takes = (route[:, None] != route) & (demands - demands[:, None] <= room[route][:, None])
    return {
        "two_opt": reversing[within].max(initial=0),
        "relocate": moving[fits].max(initial=0),
        "swap": (replacing + replacing.T)[takes & takes.T].max(initial=0),
    }
