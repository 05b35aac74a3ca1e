"""The run folders of an experiment: reading them, and giving them one first population."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..checkpoints.files import RECORD
from ..checkpoints.place import TICKS_PER_PHASE, tick
from ..checkpoints.store import RunStore
from ..core.algorithm import Algorithm, Candidate, digest
from ..core.archive import best_measured
from ..core.audit import best_starter
from ..core.brief import Brief
from ..core.settings import Settings
from ..reports.experiment_data import Figures, RunResult, TaskResult
from ..reports.experiment_figures import best_so_far, method_result, spread
from .summary import summarise


@dataclass(frozen=True)
class Entry:
    """One run's place in the experiment."""

    task: str
    method: str
    number: int

    @property
    def name(self) -> str:
        return f"{self.task}-{self.method}-{self.number}"


@dataclass(frozen=True)
class Reading:
    result: RunResult
    settings: Settings
    fingerprint: str
    start: tuple[float | None, ...]
    """The best starting algorithm's fitness in the search, audited and held out."""


def fingerprint(brief: Brief, own: Mapping[str, Algorithm]) -> str:
    return digest([brief.fingerprint, [algorithm.code_hash for algorithm in own.values()]])


def begun(folder: Path, task: str, method: str) -> Iterator[Entry]:
    for record in folder.glob(f"*/{RECORD}"):
        if found := re.fullmatch(rf"{re.escape(task)}-{method}-([1-9][0-9]*)", record.parent.name):
            yield Entry(task, method, int(found[1]))


def read_run(folder: Path, entry: Entry) -> Reading:
    with RunStore.open(folder / entry.name) as store:
        summary, everyone = summarise(store), list(store.records.candidates().values())
        tokens, origin = _tokens(store, everyone), fingerprint(store.header().brief, store.added(1))
        usage = store.calls.total()
    best, starter = best_measured(everyone), best_starter(everyone)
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
        fallbacks=summary.model.fallbacks,
        by_evaluations=best_so_far((c, c.evaluated) for c in everyone),
        by_tokens=best_so_far(zip(everyone, tokens, strict=True)),
    )
    audited = (baseline.audit_fitness, baseline.holdout_fitness) if baseline else (None, None)
    start = (starter.fitness if starter else None, *audited)
    return Reading(result, summary.settings, origin, start)


def _tokens(store: RunStore, candidates: Iterable[Candidate]) -> list[int]:
    """Each candidate's own. The first of a phase also bears those of the phase's choices."""
    spent: Counter[str] = Counter()
    for place, count in store.db.execute("SELECT place, input_tokens + output_tokens FROM calls"):
        spent[place.partition("/")[0]] += count
    return [spent[c.id] + spent.pop(f"phase{c.phase}", 0) for c in candidates]


def with_runs(task: TaskResult, readings: Mapping[Entry, Reading]) -> TaskResult:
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
        with RunStore.open(folder) as source, store.db.atomic():
            for moment in _starting_ticks(source):
                shared = "tick = ? AND place NOT LIKE '%/infer'"
                learnt = f"{shared} AND kind IN ('answer', 'measurement')"
                for table, where in (("records", learnt), ("calls", shared)):
                    rows = source.db.table(table).rows_where(where, [moment], order_by="rowid")
                    store.db.table(table).insert_all(rows, ignore=True)


def _starting_ticks(store: RunStore) -> list[int]:
    rows = store.db.execute("SELECT tick FROM records WHERE place LIKE 'phase%/initialize'")
    return [tick(moment // TICKS_PER_PHASE, "offspring") for (moment,) in rows.fetchall()]
