"""A Latin hypercube: each variable takes one value from each of n equal intervals."""

import numpy as np


def sample(ctx):
    intervals = ctx.rng.permuted(np.tile(np.arange(ctx.n_init), (ctx.n_var, 1)), axis=1).T
    return (intervals + ctx.rng.random(intervals.shape)) / ctx.n_init
