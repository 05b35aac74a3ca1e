"""What a run's report is made from, and the words that it uses for candidates."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from ...checkpoints.place import Place
from ...checkpoints.store import Header, RunStore, Status
from ...core.algorithm import Candidate, Level
from ...core.archive import best_measured
from ...core.audit import Audit, best_starter
from ...core.remeasurement import Remeasurement
from ...core.settings import Settings
from ...core.task_info import TaskInfo
from ..html.charts import BLUE, GREY, ORANGE, Shape
from ..html.text import number

LOOKS: dict[Level, tuple[str, Shape]] = {
    "initial": (GREY, "square"),
    "upper": (BLUE, "circle"),
    "lower": (ORANGE, "triangle"),
}
_OPERATORS = {
    "start": "starting algorithm",
    "write": "made for the first population",
    "cluster_best": "crossover with the cluster's best",
    "cluster_random": "crossover within the cluster",
    "global_best": "crossover with the best",
    "other_cluster": "crossover across clusters",
    "e1": "e1, a different form",
    "e2": "e2, on the parents' backbone",
    "m1": "m1, a modified version",
    "m2": "m2, new parameters",
    "re": "re, after a critique",
    "cc": "cc, across niches",
    "se": "se, from the summary",
    "lge": "lge, towards the best",
}


@dataclass(frozen=True)
class RunView:
    header: Header
    settings: Settings
    status: Status
    reason: str | None
    candidates: dict[str, Candidate]
    """Those whose phase has ended, oldest first."""
    audit: Audit | None
    answers: Counter[str]
    """How many were given by `model`, by `rules`, and by rules as a `fallback`."""
    remeasurements: list[Remeasurement]

    @property
    def task_info(self) -> TaskInfo:
        return self.header.task_info

    @property
    def used(self) -> int:
        return sum(candidate.evaluated for candidate in self.candidates.values())

    @cached_property
    def leader(self) -> Candidate | None:
        """The champion or, until there is one, the best measured algorithm."""
        if self.audit:
            return self.candidates[self.audit.champion]
        return best_measured(self.candidates.values())

    @cached_property
    def starter(self) -> Candidate | None:
        return best_starter(list(self.candidates.values()))

    @cached_property
    def records(self) -> list[Candidate]:
        """Each measured candidate that beat all before it."""
        found, best = [], float("inf")
        for c in self.candidates.values():
            if c.source == "measured" and c.loss is not None and c.loss < best:
                found.append(c)
                best = c.loss
        return found

    @property
    def leader_title(self) -> str:
        return "Champion" if self.audit else "Best so far"

    def level_name(self, level: Level) -> str:
        if level == "initial":
            return "First population"
        return "Offspring" if self.settings.baseline else f"{level.title()} level"

    def relatives(self, candidate: Candidate) -> list[Candidate]:
        """Its parents and its host."""
        names = dict.fromkeys([*candidate.parents, candidate.host])
        return [self.candidates[name] for name in names if name]


def read_run(store: RunStore) -> RunView:
    (status, reason), settings = store.status(), store.settings()
    place = Place(store.records.last_phase(), "audit", detail=settings.audit)
    audit = store.records.get(place) if status == "finished" else None
    answers = "SELECT json_extract(value, '$.by') FROM records WHERE kind = 'answer'"
    return RunView(
        header=store.header(),
        settings=settings,
        status=status,
        reason=reason,
        candidates=dict(store.records.candidates()),
        audit=Audit.model_validate(audit) if audit else None,
        answers=Counter(by for (by,) in store.db.execute(answers)),
        remeasurements=store.records.remeasurements(),
    )


def operator_name(operator: str) -> str:
    return _OPERATORS.get(operator, operator)


def title(candidate: Candidate) -> str:
    return f"{candidate.id} ({candidate.name})" if candidate.name else candidate.id


def origin(candidate: Candidate) -> str:
    how = candidate.name or operator_name(candidate.operator)
    return f"{candidate.space}: {how}" if candidate.space else how


def outcome(candidate: Candidate) -> str:
    return {
        "measured": number(candidate.fitness),
        "inherited": f"{number(candidate.fitness)}, inherited from {candidate.same_as}",
        "duplicate": f"a duplicate of {candidate.same_as}",
        "failed": f"failed ({candidate.cause})",
    }[candidate.source]


def tooltip(candidate: Candidate) -> str:
    return f"{candidate.id}: {outcome(candidate)}\n{origin(candidate)}"
