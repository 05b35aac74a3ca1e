"""The total violation becomes one more objective, so good infeasible points stay."""

import numpy as np


def handle_constraints(pool, ctx):
    return np.column_stack([pool.F, pool.cv]), np.zeros(len(pool))
