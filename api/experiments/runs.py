"""The run folders of an experiment: reading them, and giving them one first population."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...checkpoints.calls import Charge, Usage
from ...checkpoints.files import RECORD
from ...checkpoints.run_view import RunView
from ...checkpoints.store import RunStore
from ...core.algorithm import Algorithm, digest
from ...core.settings import Settings
from ...core.task_info import Inputs, TaskInfo
from ...reports.experiment.data import Figures, RunResult, TaskResult
from ...reports.experiment.figures import best_so_far, method_result, spread
from ..search.summary import summarise


@dataclass(frozen=True)
class RunKey:
    """One run's place in the experiment."""

    task: str
    method: str
    number: int

    @property
    def name(self) -> str:
        return f"{self.task}-{self.method}-{self.number}"


@dataclass(frozen=True)
class StoredRun:
    result: RunResult
    settings: Settings
    starts: str
    """A digest of the algorithms given by --start."""
    inputs: Inputs
    start: tuple[float | None, ...]
    """The best starting algorithm's fitness in the search, audited and held out."""
    charges: frozenset[Charge]


def fingerprint(task_info: TaskInfo, own: Mapping[str, Algorithm]) -> str:
    return digest([task_info.fingerprint, starts_digest(own)])


def starts_digest(own: Mapping[str, Algorithm]) -> str:
    return digest([algorithm.code_hash for algorithm in own.values()])


def begun(folder: Path, task: str, method: str) -> Iterator[RunKey]:
    for record in folder.glob(f"*/{RECORD}"):
        if found := re.fullmatch(rf"{re.escape(task)}-{method}-([1-9][0-9]*)", record.parent.name):
            yield RunKey(task, method, int(found[1]))


def read_run(folder: Path, entry: RunKey) -> StoredRun:
    with RunStore.open(folder / entry.name) as store:
        summary, run = summarise(store), RunView(store)
        tokens, seconds = run.tokens, run.search_seconds
        starts, inputs = starts_digest(store.added(1)), store.inputs()
        usage, paid = store.calls.total(), frozenset(store.calls.charges())
    everyone, best, starter = run.candidates.values(), run.best, run.starter
    champion, baseline = summary.champion, summary.baseline
    result = RunResult(
        number=entry.number,
        seed=summary.settings.seed,
        folder=entry.name,
        finished=summary.status == "finished",
        search_fitness=best.fitness if best else None,
        audit_fitness=champion.audit_fitness if champion else None,
        holdout_fitness=champion.holdout_fitness if champion else None,
        usage=usage,
        cpu_seconds=seconds,
        fallbacks=summary.model.fallbacks,
        by_evaluations=best_so_far((c, c.evaluated) for c in everyone),
        by_tokens=best_so_far(zip(everyone, tokens, strict=True)),
    )
    audited = (baseline.audit_fitness, baseline.holdout_fitness) if baseline else (None, None)
    start = (starter.fitness if starter else None, *audited)
    return StoredRun(result, summary.settings, starts, inputs, start, paid)


def spent(readings: Iterable[StoredRun], apart_from: frozenset[Charge] = frozenset()) -> Usage:
    """By all of these runs together. A call that several of them hold counts once."""
    paid = {charge for reading in readings for charge in reading.charges} - apart_from
    costs = [charge.cost for charge in paid if charge.cost is not None]
    return Usage(
        calls=len(paid),
        input_tokens=sum(charge.input_tokens for charge in paid),
        cached_tokens=sum(charge.cached_tokens for charge in paid),
        output_tokens=sum(charge.output_tokens for charge in paid),
        estimated=any(charge.estimated for charge in paid),
        cost=math.fsum(costs) if costs else None,
    )


def with_runs(task: TaskResult, readings: Mapping[RunKey, StoredRun]) -> TaskResult:
    """The task's methods with their runs and figures."""
    own = sorted((e for e in readings if e.task == task.name), key=lambda entry: entry.number)
    methods = tuple(
        method_result(m.method, [readings[e].result for e in own if e.method == m.method])
        for m in task.methods
    )
    starts = {e.number: readings[e].start for e in own if readings[e].result.finished}.values()
    search, audited, holdout = (spread(start[index] for start in starts) for index in range(3))
    start = Figures(search=search, audited=audited, holdout=holdout)
    return task.model_copy(update={"methods": methods, "start": start})


def share_start(store: RunStore, siblings: Sequence[Path]) -> None:
    """Give a run what other methods' runs of its seed have learnt of the first population.

    A model would not write the same algorithms twice. The graph finds these replies and
    measurements in its record, as it would after a crash. What STABLE infers stays its own.
    """
    if any(c.level != "initial" for c in store.records.candidates().values()):
        return
    for folder in siblings:
        with RunStore.open(folder) as source, store.atomic():
            store.copy_first_population(source)
