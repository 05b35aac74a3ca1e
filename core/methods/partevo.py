"""PartEvo: its niches, its roulette, and the parents of its four operators."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from random import Random

from ..algorithm import Candidate
from ..archive import ranked
from .method import Calls, Method, Workload

OPERATORS = ("re", "cc", "se", "lge")
"""One generation, in order."""
NICHES = 4
DIMENSIONS = 10
ARCHIVE_SIZE = 40
SUMMARY_ENTRIES = 10
PARENTS_PER_NICHE = 2
DONORS = 2

Niche = Sequence[Candidate]


def niche_labels(similarity: Sequence[Sequence[float]], seed: int) -> list[int]:
    """K-means on the matrix's rows, once they are standardised and reduced by PCA."""
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import StandardScaler

    from ..clustering import cluster  # reading a run does without NumPy

    if all(row == similarity[0] for row in similarity):  # PCA needs some variance
        return [0] * len(similarity)
    rows = StandardScaler().fit_transform(similarity)
    reduction = PCA(min(DIMENSIONS, len(similarity)), svd_solver="full")
    return cluster(reduction.fit_transform(rows).tolist(), NICHES, seed)


def roulette(members: Niche, count: int, rng: Random) -> list[Candidate]:
    """Up to `count` different members, drawn with the weight `max f + 1 - f`."""
    losses = {member.id: member.loss for member in members if member.loss is not None}
    worst, pool, drawn = max(losses.values()), list(members), []
    while pool and len(drawn) < count:
        weights = [worst - losses[member.id] + 1 for member in pool]
        drawn.append(pool.pop(rng.choices(range(len(pool)), weights)[0]))
    return drawn


def matings(
    operator: str, niches: Sequence[Niche], best: Candidate, rng: Random
) -> list[list[Candidate]]:
    """For each offspring its parent, then the others that its prompt shows.

    They are dealt in turn over the niches, so that the end of the budget cuts all alike.
    """
    by_niche = []
    for niche in niches:
        parents = niche if operator == "lge" else roulette(niche, PARENTS_PER_NICHE, rng)
        guides = {c.id: c for c in (ranked(niche)[0], best)} if operator == "lge" else {}
        by_niche.append(
            [
                [parent, *_donors(parent, niche, niches, rng)]
                if operator == "cc"
                else [parent, *(guide for guide in guides.values() if guide.id != parent.id)]
                for parent in parents
            ]
        )
    return [mating for turn in zip_longest(*by_niche) for mating in turn if mating]


def _donors(parent: Candidate, own: Niche, niches: Sequence[Niche], rng: Random) -> list[Candidate]:
    """One from each of two other niches; where there is no other niche, from the parent's own."""
    if others := [niche for niche in niches if niche is not own]:
        chosen = rng.sample(others, min(DONORS, len(others)))
        return [roulette(niche, 1, rng)[0] for niche in chosen]
    return [c for c in roulette(own, DONORS + 1, rng) if c.id != parent.id][:DONORS]


def renewed(niche: Niche, offspring: Sequence[Candidate], rng: Random) -> list[Candidate]:
    """The niche with its members' children, cut back to its size. Best first."""
    ids = {member.id for member in niche}
    children = [child for child in ranked(offspring) if child.parents[0] in ids]
    return ranked(roulette([*niche, *children], len(niche), rng))


def evenly_spaced(archive: Sequence[Candidate]) -> tuple[Candidate, ...]:
    """The entries that the summary is made from, with the best and the worst among them."""
    steps = SUMMARY_ENTRIES - 1
    places = {round(step * (len(archive) - 1) / steps) for step in range(steps + 1)}
    return tuple(archive[place] for place in sorted(places))


def _forecast(work: Workload) -> Iterator[Calls]:
    size, code = work.population, work.code
    drawn = min(size, NICHES * PARENTS_PER_NICHE)
    generations = work.offspring / (3 * drawn + size)
    yield "summarise", generations, SUMMARY_ENTRIES * work.semantics, 0
    yield "critique", generations * drawn, code, 0
    yield "rewrite", generations * drawn, code, code  # re
    yield "rewrite", generations * drawn, code + ARCHIVE_SIZE * work.semantics, code  # se
    yield "rewrite", generations * (drawn + size), 3 * code, code  # cc and lge


PARTEVO = Method(
    name="partevo",
    graph="stable_aad.graph.baselines:wire_partevo",
    stages={"partition": 1, "summarise": 2, "draw_parents": 3},
    operators={
        "re": "re, after a critique",
        "cc": "cc, across niches",
        "se": "se, from the summary",
        "lge": "lge, towards the best",
    },
    forecast=_forecast,
    archive_of=lambda candidates, _: ranked(candidates)[:ARCHIVE_SIZE],
)
