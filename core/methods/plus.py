"""stable-plus: the rules that say, with no call, which offspring a phase makes."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from ..algorithm import Algorithm, Candidate
from ..archive import best_measured
from .method import Calls, Method, Workload
from .tuning import Constants, credit

REFINE, MERGE, EXPLORE, RECOMBINE, TUNE = "refine", "merge", "explore", "recombine", "tune"
CALLING = (REFINE, MERGE, EXPLORE)

STALL = 6
"""After so many calls with no winner, half of them ask for new ideas."""
MERGES = 0.2
"""The share of calls that draw on another algorithm."""
TUNE_AFTER = {"stall": 10, "any": 40, "end": 3}
"""The generations that tuning's credit must cover: after a phase with no winner, after any phase,
and for the budget's last evaluation."""
_LEDGER_TOKENS = 1200


@dataclass(frozen=True)
class Order:
    """One offspring to make. Its first parent is the incumbent."""

    operator: str
    parents: tuple[str, ...]
    space: str | None = None


@dataclass(frozen=True)
class Planner:
    incumbent: Candidate
    archive: Sequence[Candidate]
    """Best first."""
    everyone: Sequence[Candidate]
    rng: Random

    def phase(
        self, lower: bool, population: int, credit: int, left: int, budget: int
    ) -> list[Order]:
        """`credit` is tuning's, in passes, and `left` is what remains of the `budget`."""
        generations = Constants(self.incumbent.algorithm).generations(credit)
        tuning = [Order(TUNE, (self.incumbent.id,))]
        if left == 1 and generations >= TUNE_AFTER["end"]:
            return tuning
        donors = self._donors()
        orders = [Order(RECOMBINE, (self.incumbent.id, *(c.id for c in donors)))] if donors else []
        if lower:
            orders += self._lower(population)
        elif not any(c.race and c.race.won for c in donors):  # which is likelier to win than a call
            orders += self._upper()
        if 4 * left > budget and self._is_time_to_tune(credit):
            orders += tuning
        return orders[: left - 1 if left > 1 and generations else left]

    def _upper(self) -> list[Order]:
        return [
            self._own(0, None),
            (self.rng.random() < 2 * MERGES and self._merge(None)) or self._own(1, None),
        ]

    def _lower(self, population: int) -> list[Order]:
        """Each component in turn."""
        names = list(self.incumbent.algorithm.components)
        done = sum(c.space is not None for c in self.everyone)
        count = min(max(len(names), 2), population)
        spaces = [names[(done + slot) % len(names)] for slot in range(count)]
        return [
            (self.rng.random() < MERGES and self._merge(space)) or self._own(done + slot, space)
            for slot, space in enumerate(spaces)
        ]

    def _own(self, number: int, space: str | None) -> Order:
        calls = sum(c.operator in CALLING for c in self._since_last_win())
        operator = EXPLORE if calls >= STALL and number % 2 == 0 else REFINE
        return Order(operator, (self.incumbent.id,), space)

    def _merge(self, space: str | None) -> Order | None:
        """With a good algorithm that is no forerunner of the incumbent, and is seldom drawn on."""
        lineage, known = set[str](), {c.id: c for c in self.everyone}
        ancestors = [self.incumbent.id]
        while ancestors:
            lineage.add(name := ancestors.pop())
            ancestors += set(known[name].parents) - lineage
        used = [c.parents[-1] for c in self.everyone if c.operator == MERGE]
        partners = [
            c
            for c in self.archive
            if c.id not in lineage
            and c.operator not in (TUNE, RECOMBINE)
            and (differences := c.algorithm.differences(self.incumbent.algorithm))
            and (space is None or space in differences)
        ]
        weights = [1 / rank / 4 ** used.count(c.id) for rank, c in enumerate(partners, 1)]
        if not partners or max(weights) < 1 / 16:
            return None
        return Order(MERGE, (self.incumbent.id, self.rng.choices(partners, weights)[0].id), space)

    def _donors(self) -> list[Candidate]:
        """The last phase's offspring that were ahead, and whose changes fit beside the winner's."""
        last = [c for c in self.everyone if c.phase == self.everyone[-1].phase and c.race]
        ahead = [(c.race.gain, c) for c in last if c.race and c.race.gain > 0]
        donors: list[Candidate] = []
        for _, c in sorted(ahead, key=lambda pair: -pair[0]):
            with_it = recombined(self.incumbent, [*donors, c], self.everyone)
            if with_it.differences(recombined(self.incumbent, donors, self.everyone)):
                donors.append(c)
        code = recombined(self.incumbent, donors, self.everyone).code_hash
        return [] if any(c.code_hash == code for c in self.everyone) else donors

    def _is_time_to_tune(self, credit: int) -> bool:
        """A tuning that failed is tried again only with twice the passes."""
        space, since = Constants(self.incumbent.algorithm), self._since_last_win()
        failed = max((c.tuning_passes for c in since), default=0)
        enough = credit >= space.population * TUNE_AFTER["stall" if since else "any"]
        return enough and space.generations(credit) * space.population >= max(2 * failed, 1)

    def _since_last_win(self) -> list[Candidate]:
        return [c for c in self.everyone if c.phase > self.incumbent.phase]


def recombined(
    host: Candidate, donors: Sequence[Candidate], everyone: Sequence[Candidate]
) -> Algorithm:
    """The host with each donor's changes, where the component is still the one that it changed.

    A designer's changes may need each other, so they go in together or not at all.
    """
    known, algorithm = {c.id: c for c in everyone}, host.algorithm
    for donor in donors:
        base = known[donor.race.rival if donor.race else next(iter(donor.parents), host.id)]
        changed = donor.algorithm.differences(base.algorithm)
        free = set(changed).difference(algorithm.differences(base.algorithm))
        if donor.operator == TUNE or len(free) == len(changed):
            algorithm = algorithm.replacing({n: donor.algorithm.components[n] for n in free})
    return algorithm


def _final_tunings(everyone: Sequence[Candidate], share: float) -> int:
    incumbent = best_measured(everyone)
    if incumbent is None or everyone[-1].operator == TUNE:
        return 0
    generations = Constants(incumbent.algorithm).generations(credit(everyone, share))
    return int(generations >= TUNE_AFTER["end"])


def _forecast(work: Workload) -> list[Calls]:
    n, code = work.components, work.code
    calls, lower = 0.85 * work.offspring, max(n, 2) / (max(n, 2) + 2)
    beside = _LEDGER_TOKENS + n * work.semantics
    return [
        ("improve", calls * lower, (1 + MERGES) * code / n + beside, code / n + work.semantics),
        (
            "improve",
            calls * (1 - lower),
            (1 + MERGES / n) * code + beside,
            0.7 * (code + n * work.semantics),
        ),
    ]


STABLE_PLUS = Method(
    name="stable-plus",
    graph="stable_aad.graph.plus:wire",
    stages={"draw_parents": 3, "race": 4},  # the incumbent's runs are stored beside the offspring
    operators={
        REFINE: "refinement",
        MERGE: "merge with another design",
        EXPLORE: "new idea, on a stall",
        RECOMBINE: "winners recombined, with no call",
        TUNE: "constants tuned, with no call",
    },
    forecast=_forecast,
    levels=("upper", "lower"),
    names_levels=True,
    insights=True,
    one_call=True,
    races=True,
    free_at_end=_final_tunings,
)
