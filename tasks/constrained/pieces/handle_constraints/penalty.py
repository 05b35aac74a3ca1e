"""A self-adaptive penalty: the rarer feasible points are, the more the violation weighs."""

import numpy as np


def handle_constraints(pool, ctx):
    F = (pool.F - pool.F.min(axis=0)) / np.maximum(np.ptp(pool.F, axis=0), 1e-12)
    excess = np.maximum(pool.G, 0)
    excess /= np.maximum(excess.max(axis=0), 1e-12)
    violation = excess.sum(axis=1, keepdims=True) / max(excess.shape[1], 1)
    infeasible = (pool.cv > 0)[:, None]
    if infeasible.all():
        return np.repeat(violation, F.shape[1], axis=1), np.zeros(len(pool))
    feasible_share = 1 - infeasible.mean()
    penalty = (1 - feasible_share) * violation + feasible_share * F * infeasible
    return np.hypot(F, violation) + penalty, np.zeros(len(pool))
