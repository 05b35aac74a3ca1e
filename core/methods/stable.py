"""STABLE, and its four ablations, which are settings of the same graph."""

from collections.abc import Iterator
from dataclasses import replace

from .method import Calls, Method, Workload
from .operator import MUTATION, parents_wanted

_ANALYSED = 12
"""A recommendation shows the strengths and drawbacks of this many, and only the others' ideas."""


def _forecast(work: Workload) -> Iterator[Calls]:
    size, n, code = work.population, work.components, work.code
    lower = work.offspring * work.lower_share
    upper = work.offspring - lower
    upper_phases, lower_phases = upper / size, lower / (n * parents_wanted(size, n, True))
    archive = 2 * size * n * work.semantics
    for level, part in ((upper, code), (lower, code / n)):
        yield "crossover", level / 2, 2 * part, part
        yield "mutate", level / 2, part, part
    abridged = archive * (1 + 2 * min(1, _ANALYSED / (2 * size))) / 3
    yield "recommend_algorithm", lower if n > 1 else 0, abridged + code / n, 0
    yield "select", upper_phases + lower_phases, archive, 0
    yield "recommend_clusters", upper_phases + n * lower_phases, archive / 4, 0


STABLE = Method(
    name="stable",
    graph="stable_aad.graph.stable:wire",
    stages={"select": 1, "recommend_clusters": 2, "cluster": 3},
    operators={
        MUTATION: "mutation",
        "cluster_best": "crossover with the cluster's best",
        "cluster_random": "crossover within the cluster",
        "global_best": "crossover with the best",
        "other_cluster": "crossover across clusters",
    },
    forecast=_forecast,
    levels=("upper", "lower"),
    names_levels=True,
    insights=True,
    inheritance=True,
)
ABLATIONS = (
    replace(STABLE, name="stable-global", levels=("upper",)),
    replace(STABLE, name="stable-local", levels=("lower",)),
    replace(STABLE, name="stable-repre", insights=False),
    replace(STABLE, name="stable-fitness", inheritance=False),
)
