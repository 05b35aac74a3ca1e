"""The routing task's instances: its own, and users' files in CVRPLIB's format."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from vrplib.parse import parse_solution, parse_vrplib

from ...core.errors import UsageError, unknown
from .loop import Routes, RoutingProblem, checked, cost_of, problem_of

CUSTOMERS, CAPACITY, MOST_DEMAND = 100, 50, 9
SETS = {
    "train": [f"train{number}" for number in range(1, 7)],
    "holdout": [f"holdout{number}" for number in range(1, 17)],
}
BEST_KNOWN = Path(__file__).with_name("best_known.csv")
MOST_CUSTOMERS, MOST_BYTES = 2000, 30_000_000
_READ = {"capacity", "demand", "node_coord", "edge_weight", "display_data", "depot", "dimension"}
_REMARKS = {"name", "comment", "type", "vehicles", "node_coord_type", "display_data_type"}
_KNOWN = {*_READ, *_REMARKS, "edge_weight_type", "edge_weight_format"}


@dataclass(frozen=True)
class RoutingCase:
    instance: dict[str, Any]
    """As `solve` gets it."""
    reference: float
    """The cost from which the gap is measured."""
    own: bool = False
    """Whether it is from a user's file."""


def cases(entries: Sequence[str | Path] | str | Path) -> dict[str, RoutingCase]:
    """By name. An entry is a .vrp file, one of our instances, `train` or `holdout`."""
    found, ours = {}, _best_known()
    for entry in map(str, [entries] if isinstance(entries, str | Path) else entries):
        if entry.lower().endswith(".vrp"):
            if (name := Path(entry).stem) in found:
                raise UsageError(f"Two instances are both called {name}.")
            found[name] = read(Path(entry))
            continue
        for name in SETS.get(entry.lower(), [entry.lower()]):
            if name not in ours:
                hint = unknown("instance", entry, [*SETS, *ours])
                raise UsageError(f"{hint} It can also be a .vrp file, or a folder of them.")
            problem = problem_of(instance := generate(name))
            found[name] = RoutingCase(instance, cost_of(ours[name], problem.distances))
    return found


def generate(name: str) -> dict[str, Any]:
    """Python keeps the sequence of `random()` the same in every version, and NumPy does not."""
    draw = Random(name).random
    points = [(0.5, 0.5), *((draw(), draw()) for _ in range(CUSTOMERS))]
    demands = [0, *(1 + int(MOST_DEMAND * draw()) for _ in range(CUSTOMERS))]
    return {"node_coord": np.array(points), "demand": np.array(demands), "capacity": CAPACITY}


def _best_known() -> dict[str, Routes]:
    lines = BEST_KNOWN.read_text("utf-8").splitlines()
    rows = csv.DictReader(line for line in lines if not line.startswith("#"))
    return {
        row["instance"]: [list(map(int, route.split())) for route in row["routes"].split("|")]
        for row in rows
    }


def read(path: Path) -> RoutingCase:
    """The reference is the cost of the routes in NAME.sol beside it, or else that of `savings`."""
    solved = (p for p in sorted(path.parent.iterdir()) if p.suffix.lower() == ".sol")
    beside = next((p for p in solved if p.stem.lower() == path.stem.lower()), None)
    reading = beside
    try:
        solution: Any = parse_solution(_text(beside).title()) if beside else {}
        reading = path
        instance = _instance(_text(path).upper(), whole=float(solution.get("cost", 0)).is_integer())
        problem, reading = problem_of(instance), beside
        routes = checked(solution["routes"], problem) if beside else savings(problem)
    except KeyError as error:
        raise UsageError(f"{reading} has no {str(error.args[0]).upper()}.") from None
    except (ValueError, TypeError, IndexError, RuntimeError, OSError) as error:
        raise UsageError(f"{reading} cannot be used. {error}") from None
    if not (reference := cost_of(routes, problem.distances)):
        raise UsageError(f"{path} cannot be used: its routes cost nothing.")
    return RoutingCase(instance, reference, own=True)


def _text(path: Path) -> str:
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"It is over the limit of {MOST_BYTES:,} bytes.")
    return path.read_text("utf-8-sig")


def _instance(text: str, whole: bool) -> dict[str, Any]:
    """`whole` is False if its solution's cost shows that distances were not rounded."""
    found: dict[str, Any] = parse_vrplib(text, compute_edge_weights=False)
    if others := sorted(found.keys() - _KNOWN):
        raise ValueError(f"It has {others[0].upper()}, and the task knows no rule but capacity.")
    if list(found.get("depot", [0])) != [0]:
        raise ValueError("It must have one depot, which is its first node.")
    if (size := len(found["demand"])) > MOST_CUSTOMERS + 1:
        raise ValueError(f"It has {size - 1:,} customers, over the limit of {MOST_CUSTOMERS:,}.")
    if size != found.get("dimension", size):
        raise ValueError(f"Its DIMENSION is {found['dimension']}, and it has {size} demands.")
    points = found["display_data" if "display_data" in found else "node_coord"]
    instance = {"node_coord": points, "demand": found["demand"], "capacity": found["capacity"]}
    if "edge_weight" in found:
        return instance | {"edge_weight": found["edge_weight"]}
    if found["edge_weight_type"] != "EUC_2D":
        raise ValueError("Its EDGE_WEIGHT_TYPE must be EUC_2D, or EXPLICIT with a matrix.")
    problem = problem_of(instance)
    if whole and not (problem.coordinates % 1).any():
        instance["edge_weight"] = np.floor(problem.distances + 0.5)
    return instance


def savings(problem: RoutingProblem) -> Routes:
    """Clarke and Wright's (1964): join two routes at their ends, wherever that saves most."""
    distances, size = problem.distances, len(problem.demands)
    saved = np.triu(distances[:, :1] + distances[:1] - distances, 1)
    order = np.argsort(-saved, axis=None, kind="stable")[: (saved > 0).sum()]
    route_of = {customer: [customer] for customer in range(1, size)}
    for a, b in (divmod(place, size) for place in order.tolist()):
        left, right = route_of.get(a), route_of.get(b)  # only the ends of routes are keys
        if not left or not right or left is right:
            continue
        joined = (left if left[-1] == a else left[::-1]) + (right if right[0] == b else right[::-1])
        if problem.demands[joined].sum() <= problem.capacity:
            del route_of[a], route_of[b]
            route_of[joined[0]] = route_of[joined[-1]] = joined
    return [route for end, route in route_of.items() if end == route[0]]
