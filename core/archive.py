"""The archive: ranking, truncation, and what counts as the same algorithm."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from .algorithm import Algorithm, Candidate, Evaluation


def ranked(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Those with a fitness, best first. In a tie the measured one leads, then the older."""
    scored = (candidate for candidate in candidates if candidate.loss is not None)
    return sorted(scored, key=lambda c: (c.loss, c.source != "measured", c.phase, c.slot))


def best_measured(candidates: Iterable[Candidate]) -> Candidate | None:
    return next(iter(leading(candidates)), None)


def leading(candidates: Iterable[Candidate]) -> list[Candidate]:
    """The measured ones, best first. Where there were races, those count before a fitness."""

    def standing(c: Candidate) -> tuple[float, ...]:
        if c.race is None:
            return (1,)
        return (0, -c.phase, -c.race.gain) if c.race.won else (2,)

    return sorted((c for c in ranked(candidates) if c.source == "measured"), key=standing)


def improvements(candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    """Each one that was the best measured so far."""
    best: list[Candidate] = []
    for candidate in candidates:
        if best_measured([*best, candidate]) is candidate:
            best = [candidate]
            yield candidate


def updated(
    archive: Sequence[Candidate], offspring: Sequence[Candidate], size: int
) -> list[Candidate]:
    """The best `size` of both, always with the best measured algorithm.

    An heir leaves once its code has been run, since its borrowed fitness is then known to be wrong.
    """
    run = {child.code_hash for child in offspring if child.evaluated}
    current = [c for c in archive if c.source == "measured" or c.code_hash not in run]
    pool = ranked([*current, *offspring])
    kept, best = pool[:size], best_measured(pool)
    if best and all(member.id != best.id for member in kept):
        kept[-1] = best
    return kept


def best_of(candidates: Sequence[Candidate], population: int) -> list[Candidate]:
    """The archive of 2N that all of a run's candidates make."""
    measured = [c for c in candidates if c.source == "measured"]
    run = {c.code_hash for c in candidates if c.source in ("measured", "failed")}
    heirs = [c for c in candidates if c.source == "inherited" and c.code_hash not in run]
    return updated(heirs, measured, 2 * population)


def without_twins(offspring: Sequence[Candidate]) -> list[Candidate]:
    """A phase's offspring, with all but one of each set of twins marked as duplicates."""
    alive = [child for child in offspring if child.loss is not None]
    keepers: dict[str, str] = {}
    for child in sorted(alive, key=lambda c: (c.source != "measured", c.slot)):
        keepers.setdefault(child.code_hash, child.id)
    twins = {c.id: keepers[c.code_hash] for c in alive if keepers[c.code_hash] != c.id}
    return [duplicate(c, twins[c.id]) if c.id in twins else c for c in offspring]


def duplicate(child: Candidate, of: str) -> Candidate:
    result = Evaluation(cpu_seconds=child.result.cpu_seconds)
    nothing = {"evaluated": False, "result": result, "loss": None, "insights": {}, "race": None}
    return child.model_copy(update={"source": "duplicate", "same_as": of, **nothing})


def spread(algorithms: Mapping[str, Algorithm], count: int) -> dict[str, Algorithm]:
    """Up to `count` algorithms that repeat each other's components as little as possible."""
    hashes = {
        name: [(component, part.code_hash) for component, part in algorithm.components.items()]
        for name, algorithm in algorithms.items()
    }
    uses: Counter[tuple[str, str]] = Counter()
    chosen: set[str] = set()
    while len(chosen) < min(count, len(algorithms)):
        others = (name for name in algorithms if name not in chosen)
        name = min(others, key=lambda other: sum(uses[part] for part in hashes[other]))
        chosen.add(name)
        uses.update(hashes[name])
    return {name: algorithm for name, algorithm in algorithms.items() if name in chosen}
