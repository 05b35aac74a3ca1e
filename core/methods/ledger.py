"""The ledger: each change that a search has tried, with its paired effect."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..algorithm import Candidate, Race
from ..archive import leading
from .race import outcome


@dataclass(frozen=True)
class Attempt:
    candidate: Candidate
    base: Candidate
    """The algorithm that it tried to beat."""
    effect: Race | None
    """None if it failed, or repeated an earlier algorithm."""
    kept: bool
    """Whether it became the incumbent."""

    @property
    def changed(self) -> list[str]:
        return self.candidate.algorithm.differences(self.base.algorithm)

    @property
    def change(self) -> str:
        """In its maker's words, or else by the ideas of what changed."""
        parts = self.candidate.algorithm.components
        return self.candidate.change or " ".join(parts[name].idea for name in self.changed)


def ledger(everyone: Sequence[Candidate], maximize: bool) -> tuple[Attempt, ...]:
    """Oldest first. After a remeasurement, effects come from the seeds that all share."""
    known = {c.id: c for c in everyone}
    kept = {c.phase: c.id for c in reversed(leading(everyone)) if c.race and c.race.won}
    attempts = []
    for c in everyone:
        name = c.race.rival if c.race else next(iter(c.parents), None)
        if name and c.algorithm.components:
            base, effect = known[name], c.race
            if not effect and c.result.by_seed and base.result.by_seed:
                effect = outcome(name, c.result, base.result, maximize, 0)
            attempts.append(Attempt(c, base, effect, kept.get(c.phase) == c.id))
    return tuple(attempts)


def excerpt(attempts: Sequence[Attempt], components: Sequence[str], most: int) -> list[Attempt]:
    """Oldest first, those that say most about these components: the latest, and the winners."""

    def worth(index: int) -> float:
        attempt = attempts[index]
        relevant = bool(set(attempt.changed or [attempt.candidate.space]) & set(components))
        return (1 + 2 * relevant) * (1 + attempt.kept) / (len(attempts) - index)

    return [attempts[i] for i in sorted(sorted(range(len(attempts)), key=worth)[-most:])]
