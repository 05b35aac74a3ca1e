"""What an experiment is to run, and whether its folder can take it. Nothing is spent here."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...checkpoints.locking import LOCK
from ...checkpoints.store import RunStore
from ...core.errors import UsageError
from ...core.methods import METHODS
from ...core.settings import STEPS, Settings, changing, method_named
from ...core.task_info import TaskInfo
from ...reports.experiment.data import EXPERIMENT_FILE, ExperimentResult, MethodResult, TaskResult
from ...tasks.registry import name_of, task_ref
from ..algorithms import resolve_all
from ..resources import Resources
from ..search.task_changes import OUR_CHANGE, find_change
from .runs import RunKey, StoredRun, fingerprint, starts_digest

MOST_RUNS = 1000
FREE = changing("command", "freely")
"""The settings that may change from one command to the next."""


@dataclass(frozen=True)
class Subject:
    """A task that the command names."""

    source: str
    task_info: TaskInfo
    fingerprint: str
    starts: str


def method_names(methods: str | Sequence[str]) -> list[str]:
    listing = methods if isinstance(methods, str) else ",".join(methods)
    names = [method_named(name).name for name in listing.split(",") if name.strip()]
    if not names:
        raise UsageError(f"--methods names none. Choices: {', '.join(METHODS)}.")
    return list(dict.fromkeys(names))


def describe(tasks: Sequence[Any], settings: Settings) -> dict[str, Subject]:
    """By name. All are loaded now, so that a fault in the last is not found hours later."""
    refs = {}
    for ref in (task_ref(task, settings.task_options) for task in tasks):
        name = re.sub(r"[^\w-]", "_", name_of(ref).lower())
        if refs.setdefault(name, ref) != ref:
            raise UsageError(f"Two tasks would both be called {name}. Rename one of the files.")
    if not refs:
        raise UsageError("An experiment needs at least one task.")
    subjects = {}
    for name, ref in refs.items():
        with Resources() as resources:
            task_info = resources.load(
                resources.client(ref, settings, trusted=True).describe(), settings
            )
        own = resolve_all(settings.start, task_info)
        subjects[name] = Subject(
            ref.source, task_info, fingerprint(task_info, own), starts_digest(own)
        )
    return subjects


def require_usable(folder: Path) -> None:
    """Refuse a folder in which someone else's files could be overwritten."""
    ours = {LOCK, f"{EXPERIMENT_FILE}.partial"}
    others = folder.is_file() or any(path.name not in ours for path in folder.glob("*"))
    if others and not (folder / EXPERIMENT_FILE).is_file():
        raise UsageError(f"{folder} is neither empty nor an experiment. Choose another --out.")


def require_same(old: Settings, new: Settings, whose: str, cure: str) -> None:
    for name in Settings.model_fields:
        if name not in FREE and (was := getattr(old, name)) != (now := getattr(new, name)):
            setting = name if name in ("steps", "extra_body") else f"--{name.replace('_', '-')}"
            raise UsageError(
                f"{whose} has {setting} {_shown(was)}, and this command has {_shown(now)}."
                f" Their results would not compare. {cure}"
            )


def _shown(value: object) -> str:
    text = ",".join(value) if isinstance(value, tuple) else "" if value is None else str(value)
    return text or "unset"


def outdated(
    folder: Path,
    subjects: Mapping[str, Subject],
    readings: Mapping[RunKey, StoredRun],
    settings: Settings,
    remeasure: bool,
) -> list[RunKey]:
    """The runs whose scores may not hold on their task as it is now."""
    found = []
    for name, subject in subjects.items():
        with Resources() as resources:
            ref = task_ref(subject.source, settings.task_options)
            client = resources.client(ref, settings.model_copy(update={"dask": None}), trusted=True)
            for entry in (entry for entry in readings if entry.task == name):
                if readings[entry].starts != subject.starts:
                    raise UsageError(
                        "An algorithm given by --start has changed since the experiment began, so"
                        " new runs would not compare with the old. Restore it, or choose another"
                        " --out."
                    )
                with RunStore.open(folder / entry.name) as store:
                    _, change = resources.wait(find_change(client, store, probe=not remeasure))
                if change not in (None, OUR_CHANGE) and not remeasure:
                    raise changed_task(name, change)
                found += [entry] if change or remeasure else []
    return found


def changed_task(name: str, change: str | None) -> UsageError:
    return UsageError(
        f"The task {name} has changed: new runs would not compare with the old, because {change}."
        " Restore it, or add --remeasure to measure the old runs' algorithms again."
    )


def settings_of(entry: RunKey, shared: Settings) -> Settings:
    seed = shared.seed + entry.number - 1
    return shared.model_copy(update={"method": entry.method, "seed": seed})


def outline(
    settings: Settings,
    subjects: Mapping[str, Subject],
    methods: Sequence[str],
    readings: Mapping[RunKey, StoredRun],
    stored: ExperimentResult | None,
) -> ExperimentResult:
    """With no figures yet: what has begun in the folder, then what the command adds."""
    tasks = {t.name: t for t in stored.tasks} if stored else {}
    for name, subject in subjects.items():
        maximize = subject.task_info.maximize
        tasks[name] = TaskResult(name=name, maximize=maximize, fingerprint=subject.fingerprint)
    for name, task in tasks.items():
        earlier = [entry.method for entry in readings if entry.task == name]
        names = dict.fromkeys([*earlier, *(methods if name in subjects else ())])
        rows = tuple(MethodResult(method=method) for method in names)
        tasks[name] = task.model_copy(update={"methods": rows})
    models = dict.fromkeys(str(settings.for_step(step).model) for step in STEPS)
    offline = "the offline designer (rules, no model)"
    return ExperimentResult(
        status="paused",
        designer=offline if settings.offline else ", ".join(models),
        offline=settings.offline,
        settings=settings.without_command(),
        tasks=tuple(task for task in tasks.values() if task.methods),
    )
