"""A run as its readers see it, made from the record alone. None of the run's code is run."""

from collections import defaultdict
from functools import cached_property

from ..core.algorithm import Candidate
from ..core.archive import best_measured, improvements
from ..core.audit import Audit, best_starter
from ..core.errors import unknown
from .place import TICKS_PER_PHASE, Place
from .store import RunStore, Status


class RunView:
    """The run now, or with what it had at a tick."""

    def __init__(self, store: RunStore, tick: int | None = None) -> None:
        def has_passed(moment: int) -> bool:
            return tick is None or moment <= tick

        self._store = store
        self._records = records = store.records
        self.header = store.header()
        self.task_info = self.header.task_info
        self.status: Status
        self.status, self.reason = store.status()
        self.settings = store.settings(None if tick is None else tick // TICKS_PER_PHASE + 1)
        self.remeasurements = [r for r in records.remeasurements() if has_passed(r.tick)]
        self.candidates = {
            name: candidate
            for name, candidate in records.candidates(len(self.remeasurements)).items()
            if has_passed(Place(candidate.phase, "update_archive").tick)
        }
        """Those whose phase has ended, oldest first."""
        place = Place(records.last_phase(), "audit", detail=store.settings().audit)
        audit = records.get(place) if self.status == "finished" and has_passed(place.tick) else None
        self.audit = Audit.model_validate(audit) if audit else None
        """That of a finished run. A run given more budget has none until it ends again."""
        self.answers = records.answers_by()
        """How many were given by `model`, by `rules`, and by rules as a `fallback`."""

    @property
    def used(self) -> int:
        return self._ending["used"]

    @property
    def archive(self) -> list[str]:
        return self._ending["archive"]

    @cached_property
    def _ending(self) -> dict:
        """What the last phase left."""
        place = Place(max((c.phase for c in self.candidates.values()), default=0), "update_archive")
        ending = self._records.get(place) or {"used": 0, "archive": []}
        again = [r for r in self.remeasurements if r.tick >= place.tick]
        return ending | {"archive": again[-1].archive} if again else ending

    @cached_property
    def best(self) -> Candidate | None:
        return best_measured(self.candidates.values())

    @property
    def leader(self) -> Candidate | None:
        """The champion or, until there is one, the best measured algorithm."""
        return self.candidates[self.audit.champion] if self.audit else self.best

    @cached_property
    def starter(self) -> Candidate | None:
        return best_starter(list(self.candidates.values()))

    @cached_property
    def records(self) -> list[Candidate]:
        """Each measured candidate that beat all before it."""
        return list(improvements(self.candidates.values()))

    @cached_property
    def tokens(self) -> list[int]:
        """Those of each candidate, in order."""
        return self._store.calls.tokens_of(self.candidates.values())

    @cached_property
    def hints(self) -> dict[int, str | None]:
        """By the phase from which each was in force. None withdrew the one before."""
        return self._store.hints()

    def relatives(self, candidate: Candidate) -> list[Candidate]:
        """Its parents and its host."""
        names = dict.fromkeys([*candidate.parents, candidate.host])
        return [self.candidates[name] for name in names if name]

    def find(self, name: str) -> Candidate:
        """By id or as `champion`: one whose phase has ended, or that is complete in this one."""
        key = name.strip().upper()
        if key == "CHAMPION" and self.audit:
            key = self.audit.champion
        if key in self.candidates:
            return self.candidates[key]
        if outcome := self._records.get(Place(0, "outcome", key)):
            return self._records.unpack(outcome)
        raise unknown("candidate", name, self.candidates)

    def runs_in(self, node: str) -> int:
        """How many (algorithm, seed) runs a node has made, such as `trial` or `audit`."""
        return sum(place.split("/")[1] == node for place in self._records.places("measurement"))

    @property
    def search_seconds(self) -> float:
        """The CPU time of all measurements but the audit's. A program's builds are not in it."""
        measurements = self._records.all("measurement").items()
        return sum(m.get("cpu_seconds", 0) for at, m in measurements if at.split("/")[1] != "audit")

    def clusters(self) -> dict[int, dict[str, list[list[str]]]]:
        """By phase and by component space ("" for whole algorithms), the ids in each cluster."""
        found: dict[int, dict[str, list[list[str]]]] = defaultdict(dict)
        for place, labels in self._records.all("clusters").items():
            phase, _, space = place.partition("/")
            groups = defaultdict(list)
            for name, label in labels.items():
                groups[label].append(name)
            component = space.partition("labels/")[2]
            found[int(phase.removeprefix("phase"))][component] = list(groups.values())
        return dict(found)
