"""Simulated annealing on the change in distance plus the change in the price of long-held edges,
if the repair publishes one. New bests always pass, and a shrinking ceiling limits drift above
the best. It records the current and best costs for the repair.
"""

import math

START, FINISH = 0.28, 0.035


def accept(new_cost, cost, best_cost, problem, progress, rng):
    memory = problem.memory
    unit = best_cost / max(1, len(problem.demands) - 1)
    temperature = unit * START * (FINISH / START) ** progress
    delta = new_cost - cost + memory.pop("price_shift", 0.0)
    ceiling = best_cost + unit * (0.3 + 3.0 * (1.0 - progress))
    ok = new_cost <= best_cost + 1e-9 and new_cost < memory.get("best_cost", math.inf) - 1e-9
    if not ok and new_cost <= max(cost, ceiling):
        ok = delta <= -temperature * math.log(1.0 - rng.random())
    memory["best_cost"] = best_cost
    memory["current_cost"] = new_cost if ok else cost
    return bool(ok)
