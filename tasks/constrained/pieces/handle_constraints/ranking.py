"""Stochastic ranking: a bubble sort that compares by Pareto rank or, by chance, by violation."""

import moocore
import numpy as np

BY_RANK = 0.45


def handle_constraints(pool, ctx):
    if not pool.cv.any():
        return pool.F, pool.cv
    n = len(pool)
    rank, cv = moocore.pareto_rank(pool.F).tolist(), pool.cv.tolist()
    order = list(range(n))
    for sweep in (ctx.rng.random((n, n - 1)) < BY_RANK).tolist():
        carried, passed = order[0], []
        for other, by_rank in zip(order[1:], sweep, strict=True):
            key = rank if by_rank or not (cv[carried] or cv[other]) else cv
            if key[carried] > key[other]:
                passed.append(other)
            else:
                passed.append(carried)
                carried = other
        order = [*passed, carried]
    # Neighbouring feasible points get equal values, which leaves their order to the selection.
    violation = np.empty(n)
    violation[order] = np.cumsum(pool.cv[order] > 0)
    return pool.F, violation
