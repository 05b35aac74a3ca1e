"""The composite genetic operator (the paper's Algorithm 1), and the slots of a phase."""

import math
from collections.abc import Sequence
from random import Random

MUTATION = "mutation"
CROSSOVERS = ("cluster_best", "cluster_random", "global_best", "other_cluster")


def choose_partner(
    parent: int, clusters: Sequence[int], codes: Sequence[str], ranks: Sequence[int], rng: Random
) -> tuple[str, int | None]:
    """The operator's branch for one parent, and its partner's index if it is a crossover.

    The sequences hold each parent's cluster, code hash and rank (lower is better).
    """
    if rng.random() < 0.5:
        return MUTATION, None
    everyone = range(len(clusters))
    inside = [i for i in everyone if clusters[i] == clusters[parent]]
    sources = {
        "cluster_best": [min(inside, key=ranks.__getitem__)],
        "cluster_random": inside,
        "global_best": [min(everyone, key=ranks.__getitem__)],
        "other_cluster": [i for i in everyone if clusters[i] != clusters[parent]],
    }
    pools = {
        branch: [i for i in members if codes[i] != codes[parent]]
        for branch, members in sources.items()
    }
    usable = [branch for branch in CROSSOVERS if pools[branch]]
    if not usable:
        return MUTATION, None
    branch = rng.choice(usable)
    return branch, rng.choice(pools[branch])


def parents_wanted(population: int, components: int, lower: bool) -> int:
    """N at the upper level; N/n at the lower, rounded up, and enough for a crossover."""
    return max(2, math.ceil(population / components)) if lower else population


def deal_slots(
    parents: int, spaces: Sequence[str | None], evaluations_left: int
) -> list[tuple[int, str | None]]:
    """Each offspring's parent and component space, dealt in turn until the budget would end."""
    return [(parent, space) for parent in range(parents) for space in spaces][:evaluations_left]
