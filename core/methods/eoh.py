"""EoH (Liu et al., 2024): its operators, its parents and its survivors."""

from collections.abc import Sequence
from random import Random

from ..algorithm import Candidate
from ..archive import ranked
from .method import Method

OPERATORS = {"e1": 2, "e2": 2, "m1": 1, "m2": 1}
"""With the number of parents that each takes."""


def mating(members: Sequence[str], population: int, rng: Random) -> tuple[str, list[str]]:
    """An operator, and its parents from `members`, which are best first."""
    operator = rng.choice(list(OPERATORS))
    weights = [1 / (rank + population) for rank in range(1, len(members) + 1)]
    return operator, rng.choices(members, weights, k=OPERATORS[operator])


def survivors(candidates: Sequence[Candidate], population: int) -> list[Candidate]:
    """The best with different scores. Of those with one score the oldest stays."""
    by_score: dict[float | None, Candidate] = {}
    for candidate in ranked(candidates):
        by_score.setdefault(candidate.loss, candidate)
    return list(by_score.values())[:population]


EOH = Method(
    name="eoh",
    graph="stable_aad.graph.baselines:wire_eoh",
    operators={
        "e1": "e1, a different form",
        "e2": "e2, on the parents' backbone",
        "m1": "m1, a modified version",
        "m2": "m2, new parameters",
    },
    forecast=lambda work: [("rewrite", work.offspring, 1.5 * work.code, work.code)],
    archive_of=survivors,
)
