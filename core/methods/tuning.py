"""Tuning an algorithm's constants: the space that CMA-ES searches, and the passes that it gets."""

import math
from collections import defaultdict
from collections.abc import Sequence

from ..algorithm import Algorithm, Candidate
from ..code.constants import Constant, constants, moved, rewrite

STEP = 0.4
"""The first deviation of each constant, on a logarithmic scale."""
MOST_CONSTANTS = 64
"""Those with names come first."""
_MOST_NAMED = 4


class Constants:
    """An algorithm as a point. At the origin, each constant has the value that it was given."""

    def __init__(self, algorithm: Algorithm) -> None:
        self._algorithm = algorithm
        parts = algorithm.components.items()
        found = [(n, c) for n, p in parts for c in constants(p.code, p.language, ones=True)]
        self._all = sorted(found, key=lambda pair: pair[1].name is None)[:MOST_CONSTANTS]
        self.count = len(self._all)
        self.population = 4 + int(3 * math.log(max(self.count, 2)))
        """CMA-ES's usual size."""

    def generations(self, passes: int) -> int:
        """As many as the passes allow, and no more than such a space needs."""
        return min(passes // self.population, 20 + 2 * self.count) if self.count else 0

    def at(self, point: Sequence[float]) -> Algorithm:
        changes: dict[str, dict[Constant, int | float]] = defaultdict(dict)
        for name, constant, value in self._changes(point):
            changes[name][constant] = value
        parts = self._algorithm.components
        return self._algorithm.replacing(
            {
                name: parts[name].changed(code=rewrite(parts[name].code, values))
                for name, values in changes.items()
            }
        )

    def in_words(self, point: Sequence[float]) -> str:
        changes = sorted(self._changes(point), key=lambda c: -abs(math.log(c[2] / c[1].value)))
        named = (
            f"{c.label[:40]} in {n} from {c.value} to {new}" for n, c, new in changes[:_MOST_NAMED]
        )
        return f"Tuning moved {len(changes)} constants, most of all {', '.join(named)}."

    def _changes(self, point: Sequence[float]) -> list[tuple[str, Constant, int | float]]:
        steps = zip(self._all, point, strict=False)
        values = ((name, c, moved(c.value, step)) for (name, c), step in steps)
        return [
            (name, constant, value) for name, constant, value in values if value != constant.value
        ]


def credit(everyone: Sequence[Candidate], share: float) -> int:
    """The passes that tuning may make now, and stay within its share of all passes so far."""
    rivals: dict[int, int] = defaultdict(int)
    others = sum(len(c.result.seeds) for c in everyone)
    for c in everyone:
        if c.race:
            others += c.race.seeds
            rivals[c.phase] = max(rivals[c.phase], c.race.seeds)
    allowed = int((others + sum(rivals.values())) * share / (1 - share))
    return max(allowed - sum(c.tuning_passes for c in everyone), 0)
