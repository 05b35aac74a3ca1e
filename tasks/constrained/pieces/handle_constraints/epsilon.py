"""Violations below a level count as none, and the level shrinks to zero early in the run."""

import numpy as np

QUANTILE = 0.2
RELAXED_SHARE = 0.2
DECAY = 5.0


def handle_constraints(pool, ctx):
    if "first_level" not in ctx.memory:
        ctx.memory["first_level"] = np.quantile(pool.cv, QUANTILE)
    level = ctx.memory["first_level"] * max(1 - ctx.progress / RELAXED_SHARE, 0) ** DECAY
    return pool.F, np.where(pool.cv <= level, 0, pool.cv)
