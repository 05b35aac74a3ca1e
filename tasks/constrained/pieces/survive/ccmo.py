"""CCMO selection: a helper population ignores the constraints, and both see all children."""

import numpy as np
from scipy.spatial.distance import cdist


def survive(pool, objectives, violation, ctx):
    if ctx.generation > 0:
        helpers = ctx.memory.get("helpers", pool[:0]) + ctx.children
        ctx.memory["helpers"] = helpers[select(helpers.F, np.zeros(len(helpers)), ctx.size)]
    if ctx.generation == 1:  # this batch is the helpers' start, and theirs alone
        n_old = len(pool) - len(ctx.children)
        return pool[select(objectives[:n_old], violation[:n_old], ctx.size)]
    return pool[select(objectives, violation, ctx.size)]


def select(F, violation, size):
    """The survivors' rows by SPEA2's rules, best first."""
    no_worse = np.ones((len(F), len(F)), dtype=bool)
    for column in F.T:
        no_worse &= column[:, None] <= column
    tied = violation[:, None] == violation
    beats = (violation[:, None] < violation) | (tied & no_worse & ~no_worse.T)
    distance = cdist(F, F)
    np.fill_diagonal(distance, np.inf)
    kth = int(np.sqrt(len(F))) - 1
    fitness = beats.sum(axis=1, dtype=float) @ beats + 1 / (np.partition(distance, kth)[:, kth] + 2)
    rows = np.flatnonzero(fitness < 1)
    if len(rows) <= size:
        return fitness.argsort(kind="stable")[:size]
    rows = rows[thin(distance[np.ix_(rows, rows)], size)]
    return rows[fitness[rows].argsort(kind="stable")]


def thin(distance, size):
    """Drop the point closest to another, one at a time. Ties go by the next nearest, and so on."""
    kept = np.ones(len(distance), dtype=bool)
    for _ in range(len(distance) - size):
        nearest = distance.min(axis=1)
        closest = np.flatnonzero(nearest == nearest.min())
        neighbours = np.sort(distance[closest]).tolist()
        worst = closest[neighbours.index(min(neighbours))]
        distance[worst] = distance[:, worst] = np.inf
        kept[worst] = False
    return kept
