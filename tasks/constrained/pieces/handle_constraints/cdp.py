"""Constrained domination: the smaller total violation always wins."""


def handle_constraints(pool, ctx):
    return pool.F, pool.cv
