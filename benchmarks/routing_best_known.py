"""`python -m benchmarks.routing_best_known` writes the routing task's best known routes again.

It needs `pip install pyvrp`. Each instance gets 10 CPU seconds, so other routes may be found.
"""

import time
from importlib.metadata import version

import numpy as np
import pyvrp

from stable_aad.tasks.routing.instances import BEST_KNOWN, SETS, generate
from stable_aad.tasks.routing.loop import Routes, RoutingProblem, checked, problem_of

SECONDS = 10
SCALE = 10_000
"""PyVRP takes whole distances."""


def best_routes(problem: RoutingProblem) -> Routes:
    model = pyvrp.Model()
    places = [model.add_location(x, y) for x, y in SCALE * problem.coordinates]
    model.add_depot(places[0])
    model.add_vehicle_type(len(places), capacity=int(problem.capacity))
    for place, demand in zip(places[1:], problem.demands[1:].tolist(), strict=True):
        model.add_client(place, delivery=demand)
    for (a, b), distance in np.ndenumerate(problem.distances):
        model.add_edge(places[a], places[b], round(SCALE * distance))
    end = time.process_time() + SECONDS
    best = model.solve(lambda _: time.process_time() > end, seed=0, display=False).best
    routes = [[stop.idx + 1 for stop in route if stop.is_client()] for route in best.routes()]
    return checked(routes, problem)


def main() -> None:
    lines = [
        f"# Found by PyVRP {version('pyvrp')} in {SECONDS} CPU seconds each, with the command",
        "# python -m benchmarks.routing_best_known",
        "instance,routes",
    ]
    for name in (name for names in SETS.values() for name in names):
        routes = best_routes(problem_of(generate(name)))
        lines.append(f"{name},{'|'.join(' '.join(map(str, route)) for route in routes)}")
    BEST_KNOWN.write_text("\n".join(lines) + "\n", "utf-8")


if __name__ == "__main__":
    main()
