"""A run's summary, which its commands return and `--json` prints."""

from pathlib import Path

from pydantic import AliasPath, Field

from ...checkpoints.calls import Call, Usage
from ...checkpoints.run_view import RunView
from ...checkpoints.store import RunStore, Status
from ...core.algorithm import Candidate, Level, Race, Source, Value
from ...core.audit import Contest, Standing
from ...core.settings import Settings


class Evaluations(Value):
    used: int
    budget: int
    trials: int
    """Trial runs, which use no budget."""
    audit_runs: int
    """The audit's (algorithm, seed) runs, which use none either."""
    race_runs: int
    tuning_runs: int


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


class CpuSeconds(Value):
    """For the slowest pass over the training instances: in the audit, if there was one."""

    champion: float
    baseline: float | None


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
    cause: str | None = Field(validation_alias=AliasPath("result", "cause"))
    change: str
    race: Race | None


class Summary(Value):
    folder: Path
    task: str
    is_program: bool
    maximize: bool
    status: Status
    reason: str | None
    """Why it paused."""
    forked_from: str | None
    remeasured: list[str]
    """A sentence for each time that its candidates were measured again."""
    settings: Settings
    hints: dict[int, str | None]
    """By the phase from which each was in force. None withdrew the one before."""
    evaluations: Evaluations
    model: Account
    best: str | None
    """The id of the best measured algorithm."""
    champion: Finisher | None
    baseline: Finisher | None
    cpu_seconds: CpuSeconds | None
    contest: Contest | None
    """The audit's test of the best design against the best start."""
    code: Path | None
    """The folder with the champion's modules."""
    archive: list[str]
    candidates: list[Row]


class Detail(Value):
    candidate: Candidate
    instances: tuple[str, ...]
    """The names that go with the candidate's results by instance."""
    calls: list[Call]


def summarise(store: RunStore, before_tick: int | None = None) -> Summary:
    """The run now, or with the candidates and archive that it had up to a tick."""
    run = RunView(store, before_tick)
    audit, everyone = run.audit, run.candidates.values()
    code = champion_folder(store.folder, audit.champion) if audit else None
    return Summary(
        folder=store.folder,
        task=run.task_info.name,
        is_program=run.task_info.program is not None,
        maximize=run.task_info.maximize,
        status=run.status,
        reason=run.reason,
        forked_from=run.header.forked_from,
        remeasured=[again.text for again in run.remeasurements if again.measured],
        settings=run.settings,
        hints=run.hints,
        evaluations=Evaluations(
            used=run.used,
            budget=run.settings.evaluations,
            trials=run.runs_in("trial"),
            audit_runs=run.runs_in("audit"),
            race_runs=run.runs_in("race"),
            tuning_runs=run.runs_in("tune"),
        ),
        model=Account(
            **store.calls.total().model_dump(),
            by_step=store.calls.by_step(),
            models=store.calls.models(),
            fallbacks=run.answers["fallback"],
        ),
        best=run.best.id if run.best else None,
        champion=_finisher(run, audit.champion, audit.audited) if audit else None,
        baseline=_finisher(run, audit.baseline.id, audit.baseline)
        if audit and audit.baseline
        else None,
        cpu_seconds=_cpu_seconds(run),
        contest=audit.contest if audit else None,
        code=code if code and code.is_dir() else None,
        archive=run.archive,
        candidates=[Row.model_validate(c, from_attributes=True) for c in everyone],
    )


def champion_folder(run: Path, champion: str) -> Path:
    """Named by id, so that a later champion never overwrites files that a user has edited."""
    return run / f"champion-{champion}"


def _cpu_seconds(run: RunView) -> CpuSeconds | None:
    if not (run.audit and run.leader):
        return None
    standings = (run.audit.audited, run.audit.baseline)
    results = {c.id: c.result for c in run.candidates.values()}
    results |= {s.id: s.train for s in standings if s and s.train.fitness is not None}
    start = results[run.starter.id].cpu_seconds if run.starter else None
    return CpuSeconds(champion=results[run.leader.id].cpu_seconds, baseline=start)


def _finisher(run: RunView, name: str, standing: Standing | None) -> Finisher:
    candidate = run.candidates[name]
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
