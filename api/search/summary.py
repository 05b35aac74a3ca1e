"""What a run holds, read from its record alone. No code in the run is run."""

from pathlib import Path

from ...checkpoints.calls import Call, Usage
from ...checkpoints.place import TICKS_PER_PHASE, Place
from ...checkpoints.store import RunStore, Status
from ...core.algorithm import Candidate, Level, Source, Value
from ...core.archive import best_measured
from ...core.audit import Audit, Contest, Standing
from ...core.errors import unknown
from ...core.settings import Settings


class Evaluations(Value):
    used: int
    budget: int
    trials: int
    """Trial runs, which use no budget."""
    audit_runs: int
    """The audit's (algorithm, seed) runs, which use none either."""


class Account(Usage):
    by_step: dict[str, Usage]
    models: list[str]
    """Those that replied. Empty if the offline designer gave every answer."""
    fallbacks: int
    """Answers that rules gave because a model's were unusable."""


class Finisher(Value):
    """The champion, or the best starting algorithm."""

    id: str
    name: str | None
    source: Source
    fitness: float | None
    """In the search. That of a winner is partly luck."""
    audit_fitness: float | None
    """On fresh seeds. None if unaudited."""
    holdout_fitness: float | None
    error: str | None
    """Why the audit has no figure for it."""


class Row(Value):
    id: str
    phase: int
    level: Level
    operator: str
    name: str | None
    parents: tuple[str, ...]
    space: str | None
    host: str | None
    code_hash: str
    source: Source
    evaluated: bool
    fitness: float | None
    cause: str | None


class Summary(Value):
    folder: Path
    task: str
    maximize: bool
    status: Status
    reason: str | None
    """Why it paused."""
    forked_from: str | None
    remeasured: list[str]
    """A sentence for each time that its candidates were measured again."""
    settings: Settings
    evaluations: Evaluations
    model: Account
    best: str | None
    """The id of the best measured algorithm."""
    champion: Finisher | None
    baseline: Finisher | None
    contest: Contest | None
    """The audit's test of the best design against the best start."""
    code: Path | None
    """The folder with the champion's modules."""
    archive: list[str]
    candidates: list[Row]


class Detail(Value):
    candidate: Candidate
    calls: list[Call]


def summarise(store: RunStore, before_tick: int | None = None) -> Summary:
    """The run now, or with the candidates and archive that it had up to a tick."""
    header, (status, reason) = store.header(), store.status()
    again = [
        r for r in store.records.remeasurements() if before_tick is None or r.tick <= before_tick
    ]
    everyone = [
        c
        for c in store.records.candidates(len(again)).values()
        if before_tick is None or Place(c.phase, "update_archive").tick <= before_tick
    ]
    phase = everyone[-1].phase if everyone else 0
    ended = store.records.get(Place(phase, "update_archive")) or {"used": 0, "archive": []}
    if again and again[-1].tick >= Place(phase, "update_archive").tick:
        ended["archive"] = again[-1].archive
    settings = store.settings(None if before_tick is None else before_tick // TICKS_PER_PHASE + 1)
    audited = before_tick is None or before_tick >= Place(store.records.last_phase(), "audit").tick
    audit, best = stored_audit(store) if audited else None, best_measured(everyone)
    runs = [place.split("/")[1] for place in store.records.places("measurement")]
    code = champion_folder(store.folder, audit.champion) if audit else None
    return Summary(
        folder=store.folder,
        task=header.task_info.name,
        maximize=header.task_info.maximize,
        status=status,
        reason=reason,
        forked_from=header.forked_from,
        remeasured=[remeasurement.text for remeasurement in again if remeasurement.measured],
        settings=settings,
        evaluations=Evaluations(
            used=ended["used"],
            budget=settings.evaluations,
            trials=runs.count("trial"),
            audit_runs=runs.count("audit"),
        ),
        model=Account(
            **store.calls.total().model_dump(),
            by_step=store.calls.by_step(),
            models=store.calls.models(),
            fallbacks=store.records.fallbacks(),
        ),
        best=best.id if best else None,
        champion=_finisher(store, audit.champion, audit.audited) if audit else None,
        baseline=_finisher(store, audit.baseline.id, audit.baseline)
        if audit and audit.baseline
        else None,
        contest=audit.contest if audit else None,
        code=code if code and code.is_dir() else None,
        archive=ended["archive"],
        candidates=[Row(**{name: getattr(c, name) for name in Row.model_fields}) for c in everyone],
    )


def stored_audit(store: RunStore) -> Audit | None:
    """That of a finished run. A run given more budget has no champion until it ends again."""
    place = Place(store.records.last_phase(), "audit", detail=store.settings().audit)
    stored = store.records.get(place) if store.status()[0] == "finished" else None
    return Audit.model_validate(stored) if stored else None


def champion_folder(run: Path, champion: str) -> Path:
    """Named by id, so that a later champion never overwrites files that a user has edited."""
    return run / f"champion-{champion}"


def find_candidate(store: RunStore, name: str) -> Candidate:
    """One whose phase has ended, or that is complete in the phase under way."""
    known, key = store.records.candidates(), name.strip().upper()
    if key == "CHAMPION" and (audit := stored_audit(store)):
        key = audit.champion
    if key in known:
        return known[key]
    if outcome := store.records.get(Place(0, "outcome", key)):
        return store.records.unpack(outcome)
    raise unknown("candidate", name, known)


def _finisher(store: RunStore, name: str, standing: Standing | None) -> Finisher:
    candidate = store.records.candidates()[name]
    holdout = standing.holdout if standing else None
    return Finisher(
        id=candidate.id,
        name=candidate.name,
        source=candidate.source,
        fitness=candidate.fitness,
        audit_fitness=standing.train.fitness if standing else None,
        holdout_fitness=holdout.fitness if holdout else None,
        error=(standing.train.error if standing else None) or (holdout.error if holdout else None),
    )
