"""`experiment`: methods x tasks x runs, each an ordinary run in a folder of its own."""

import logging
import shutil
import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...checkpoints import files
from ...checkpoints.calls import Usage
from ...checkpoints.locking import lock
from ...core.errors import Fault, StableError, UsageError
from ...core.forecast import Range, forecast, total
from ...core.settings import LIMITS, NONE, Settings
from ...core.task_info import Inputs
from ...nodes.events import Event, Listener, NodeRan
from ...nodes.runtime.context import RunContext
from ...nodes.runtime.pause import Interrupted
from ...reports.experiment import table
from ...reports.experiment.data import EXPERIMENT_FILE, ExperimentResult, read_experiment
from ...reports.experiment.page import write_experiment_report
from ...reports.html.page import is_watched
from ..resources import Resources
from ..search.commands import drive
from ..search.outcomes import RunInterrupted
from ..search.session import new_run, open_run, split_model_argument
from ..settings import as_arguments, new_settings
from . import plan
from .runs import (
    RunKey,
    StoredRun,
    begun,
    fingerprint,
    read_run,
    share_start,
    spent,
    with_runs,
)

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

_log = logging.getLogger(__name__)


def experiment(
    tasks: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    methods: str | Sequence[str],
    runs: int = 3,
    remeasure: bool = False,
    model: "str | BaseChatModel | None" = None,
    config: str | Path | None = None,
    listener: Listener | None = None,
    **settings: Any,
) -> ExperimentResult:
    """Make the runs that `out` still lacks, and write the table, curves and report there.

    The token, cost and minute limits hold for all runs together. Raises `RunPaused` after a fault
    and `RunInterrupted` after Ctrl-C; the same call goes on from there. If a task has changed,
    `remeasure` lets its runs be measured again.
    """
    if settings.get("method") is not None:
        raise UsageError("An experiment takes `methods`, not `method`.")
    if not 1 <= runs <= plan.MOST_RUNS:
        raise UsageError(f"--runs must be from 1 to {plan.MOST_RUNS}.")
    name, chat_model = split_model_argument(model)
    chosen = new_settings(config, settings | {"model": name, "method": "stable"})
    folder, names = Path(out), plan.method_names(methods)
    plan.require_usable(folder)
    with Resources() as resources:  # a missing model or key is refused before the folder is made
        resources.designers(chosen, "experiment", chat_model)
    subjects = plan.describe(tasks if isinstance(tasks, list | tuple) else [tasks], chosen)
    folder.mkdir(parents=True, exist_ok=True)
    with lock(folder):
        stored, readings = _earlier(folder, chosen, [(t, m) for t in subjects for m in names])
        outdated = plan.outdated(folder, subjects, readings, chosen, remeasure)
        outline = plan.outline(chosen, subjects, names, readings, stored)
        work = _Experiment(
            folder, chosen, chat_model, listener, subjects, outline, readings, outdated
        )
        # Every method has its first run before any has its second, so a part is a fair table too.
        numbers = range(1, runs + 1)
        return work.complete([RunKey(t, m, k) for k in numbers for t in subjects for m in names])


def _earlier(
    folder: Path, settings: Settings, named: Sequence[tuple[str, str]]
) -> tuple[ExperimentResult | None, dict[RunKey, StoredRun]]:
    """What the folder holds, once it is known to compare with what `settings` will give."""
    if not (folder / EXPERIMENT_FILE).is_file():
        return None, {}
    stored = read_experiment(folder)
    known = [(task.name, row.method) for task in stored.tasks for row in task.methods]
    pairs = dict.fromkeys([*known, *named])
    readings = {e: read_run(folder, e) for pair in pairs for e in begun(folder, *pair)}
    if readings:
        cure = "Give the same settings again, or choose another --out."
        plan.require_same(stored.settings, settings, f"The experiment in {folder}", cure)
    for entry, reading in readings.items():
        whose, cure = f"The run {folder / entry.name}", "Move it away to have it run again."
        plan.require_same(reading.settings, plan.settings_of(entry, settings), whose, cure)
    return stored, readings


@dataclass
class _Experiment:
    folder: Path
    settings: Settings
    chat_model: "BaseChatModel | None"
    listener: Listener | None
    subjects: Mapping[str, plan.Subject]
    outline: ExperimentResult
    readings: dict[RunKey, StoredRun]
    outdated: Sequence[RunKey]
    """The runs to measure again, before any other."""
    began: float = field(default_factory=time.monotonic)

    def complete(self, entries: Sequence[RunKey]) -> ExperimentResult:
        finished = {entry for entry, reading in self.readings.items() if reading.result.finished}
        entries = list(dict.fromkeys([*self.outdated, *entries]))
        waiting = [entry for entry in entries if entry not in finished or entry in self.outdated]
        self._announce([entry for entry in waiting if entry not in self.readings])
        for position, entry in enumerate(waiting, len(entries) - len(waiting) + 1):
            _log.info("Run %d of %d: %s", position, len(entries), entry.name)
            self._save(f"{entry.name} has not finished.", at_work=True)
            try:
                self._run(entry)
            except (StableError, KeyboardInterrupt) as error:
                reason = str(error) or "Interrupted."
                if address := self.settings.dask:  # the folder may be passed on
                    reason = reason.replace(address, "ADDRESS")
                self._save(f"{entry.name}: {reason}")
                raise
        return self._save(None)

    def _announce(self, entries: Sequence[RunKey]) -> None:
        starts, ranges = {(entry.task, entry.number) for entry in self.readings}, []
        for entry in entries:
            task_info, settings = (
                self.subjects[entry.task].task_info,
                plan.settings_of(entry, self.settings),
            )
            ranges.append(
                forecast(task_info, settings, shared_start=(entry.task, entry.number) in starts)
            )
            starts.add((entry.task, entry.number))
        low, high = total(r.low for r in ranges), total(r.high for r in ranges)
        if high.calls:
            _log.info("Expect the %d new runs to take %s.", len(entries), Range(low, high))

    def _save(self, reason: str | None, at_work: bool = False) -> ExperimentResult:
        tasks = tuple(with_runs(task, self.readings) for task in self.outline.tasks)
        status = "paused" if reason else "finished"
        in_all = spent(self.readings.values())
        result = self.outline.model_copy(
            update={"status": status, "reason": reason, "tasks": tasks, "spent": in_all}
        )
        table.write(result, self.folder)
        if not (at_work and is_watched(self.folder)):  # or the open page would stop reloading
            write_experiment_report(self.folder, at_work)
        return result

    def _run(self, entry: RunKey) -> None:
        path, subject = self.folder / entry.name, self.subjects[entry.task]
        try:
            with self._open(entry, path) as context:
                same = fingerprint(context.task_info, context.store.added(1)) == subject.fingerprint
                if same and self._agrees(entry, context.store.inputs()):
                    return self._drive(entry, context)
            if entry not in self.readings:  # it was made a moment ago
                shutil.rmtree(path)
            raise plan.changed_task(entry.task, "of a change while this command ran")
        finally:
            if (path / files.RECORD).is_file():
                self.readings[entry] = read_run(self.folder, entry)

    def _agrees(self, entry: RunKey, inputs: Inputs) -> bool:
        """Whether the task's other runs had the same data."""
        waiting = self.outdated[self.outdated.index(entry) :] if entry in self.outdated else ()
        others = (r for e, r in self.readings.items() if e.task == entry.task and e not in waiting)
        return all(inputs.agrees_with(other.inputs) for other in others)

    def _open(self, entry: RunKey, path: Path) -> AbstractContextManager[RunContext]:
        task, settings = self.subjects[entry.task].source, plan.settings_of(entry, self.settings)
        # The limits are the experiment's, so a run has none of its own.
        options: dict[str, Any] = as_arguments(settings) | dict.fromkeys(LIMITS, NONE)
        options["model"] = self.chat_model or settings.model
        if entry not in self.readings:
            return new_run(task, path, listener=self.listener, **options)
        options = {name: options[name] for name in (*plan.FREE, "model", "steps")}
        options["remeasure"] = entry in self.outdated
        return open_run(path, task=task, listener=self.listener, **options)

    def _drive(self, entry: RunKey, context: RunContext) -> None:
        others = [other for other in self.readings if other != entry]
        siblings = [o for o in others if (o.task, o.number) == (entry.task, entry.number)]
        share_start(context.store, [self.folder / sibling.name for sibling in siblings])
        elsewhere = spent(
            (self.readings[other] for other in others), frozenset(context.store.calls.charges())
        )
        self._hold_to_limits(context, elsewhere)
        summary, _ = drive(context)
        if isinstance(context.gate.reason, Interrupted):  # it came as the run was ending
            raise RunInterrupted(summary)

    def _hold_to_limits(self, context: RunContext, elsewhere: Usage) -> None:
        def check(usage: Usage) -> None:
            tokens = sum(part.input_tokens + part.output_tokens for part in (elsewhere, usage))
            cost = (elsewhere.cost or 0) + (usage.cost or 0)
            if reached := self.settings.limit_reached(tokens, cost):
                context.gate.close(Fault(f"The experiment {reached}"))

        def listen(event: Event) -> None:
            if isinstance(event, NodeRan):
                check(event.usage)
            if self.listener:
                self.listener(event)

        context.listener, loop = listen, context.loop
        loop.call_soon_threadsafe(check, context.store.calls.total())
        context.minute_limit, context.opened = self.settings.minute_limit, self.began
