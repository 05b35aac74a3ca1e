"""MOEA/D selection: the best point for each of an even spread of Tchebycheff subproblems."""

from itertools import combinations_with_replacement
from math import comb

import numpy as np


def survive(X, F, S, ctx):
    if "weights" not in ctx.memory:
        ctx.memory["weights"] = lattice(ctx.n_obj, ctx.pop_size)
    F = (F - F.min(axis=0)) / np.maximum(np.ptp(F, axis=0), 1e-12)
    cost = (F.T[:, None, :] / ctx.memory["weights"].T[:, :, None]).max(axis=0)
    # No subproblem is better than another, so their order must not favour any.
    return ctx.rng.permutation(cost.argmin(axis=1))


def lattice(n_obj, size):
    """The finest even spread of at most `size` weight vectors."""
    if n_obj == 1:
        return np.ones((size, 1))
    steps = 1
    while comb(steps + n_obj, n_obj - 1) <= size:
        steps += 1
    picks = combinations_with_replacement(range(n_obj), steps)
    counts = np.array([np.bincount(pick, minlength=n_obj) for pick in picks])
    return np.maximum(counts[:size] / steps, 1e-6)
