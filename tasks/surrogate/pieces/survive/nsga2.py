"""NSGA-II selection: by Pareto rank, then crowding distance."""

import moocore
import numpy as np


def survive(X, F, S, ctx):
    rank = moocore.pareto_rank(F)
    return np.lexsort((-crowding(F, rank), rank))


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
