"""MOEA/D selection: a child takes over Tchebycheff subproblems near that of its parent."""

from itertools import combinations_with_replacement
from math import comb

import numpy as np
from scipy.spatial.distance import cdist

NEIGHBOURS = 10
REPLACEMENTS = 2


def survive(pool, objectives, violation, ctx):
    n_obj, n_old = objectives.shape[1], len(pool) - len(ctx.children)
    state = ctx.memory.get(("subproblems", n_obj))
    if state is None:
        weights = lattice(n_obj, ctx.size)
        near = cdist(weights, weights).argsort(axis=1, kind="stable")[:, :NEIGHBOURS]
        state = weights, near, np.arange(len(weights))
    weights, near, served = state  # member i of the population serves subproblem served[i]
    holder = served.argsort() % (n_old or len(pool))
    F = objectives - objectives.min(axis=0)
    F /= np.maximum(F[holder].max(axis=0), 1e-12)

    # Each child bids for a few neighbouring subproblems on which it beats the holder.
    child = np.arange(n_old, len(pool))[:, None]
    options = ctx.rng.permuted(near[served[np.arange(len(child)) % len(served)]], axis=1)
    cost = (F[child] / weights[options]).max(axis=2)
    held = (F[holder] / weights).max(axis=1)
    lead = violation[holder][options] - violation[child]
    beats = (lead > 0) | ((lead == 0) & (cost < held[options]))
    rows, columns = np.nonzero(beats & (beats.cumsum(axis=1) <= REPLACEMENTS))

    bidder, target = n_old + rows, options[rows, columns]
    order = np.lexsort((cost[rows, columns], violation[bidder]))
    taken, best = np.unique(target[order], return_index=True)
    holder[taken] = bidder[order][best]
    # No subproblem is better than another, so their order must not favour any.
    served = ctx.rng.permutation(len(weights))
    ctx.memory["subproblems", n_obj] = weights, near, served
    return pool[holder[served]]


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
