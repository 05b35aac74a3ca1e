"""NSGA-II selection: by violation, then Pareto rank, then crowding distance."""

import moocore
import numpy as np


def survive(pool, objectives, violation, ctx):
    rank, spacing = np.zeros(len(pool), dtype=int), np.zeros(len(pool))
    ordered = np.sort(violation)[: ctx.size + 1]
    for level in set(ordered[1:][ordered[1:] == ordered[:-1]]):
        tied = np.flatnonzero(violation == level)
        rank[tied] = moocore.pareto_rank(objectives[tied])
        spacing[tied] = crowding(objectives[tied], rank[tied])
    return pool[np.lexsort((-spacing, rank, violation))[: ctx.size]]


def crowding(F, rank):
    """Each point's crowding distance within its front, for all fronts at once."""
    sizes = np.bincount(rank)
    last = np.cumsum(sizes) - 1
    first = last - sizes + 1
    distance, gap = np.zeros(len(F)), np.zeros(len(F))
    for column in F.T:
        order = np.lexsort((column, rank))
        values = column[order]
        gap[1:-1] = values[2:] - values[:-2]
        gap[first] = gap[last] = np.inf
        distance[order] += gap / np.maximum(values[last] - values[first], 1e-12).repeat(sizes)
    return distance
