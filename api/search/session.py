"""Making a new run, or opening a stored one, as the context that the graph runs with."""

import secrets
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...checkpoints import files
from ...checkpoints.place import BETWEEN_PHASES
from ...checkpoints.saver import read_checkpoints
from ...checkpoints.store import Header, RunStore
from ...core.algorithm import Algorithm
from ...core.errors import StableError, UsageError
from ...core.settings import FROM_PYTHON, OFFLINE, Settings, changing
from ...core.task_info import SCORING_REVISION, TaskInfo, TaskRef
from ...evaluation.client import TaskClient
from ...models.designer import Designer
from ...nodes.events import Listener, Opened
from ...nodes.runtime.context import RunContext
from ...nodes.runtime.record import RunRecord
from ...tasks.registry import name_of, task_ref
from ..algorithms import resolve_all
from ..resources import Resources, locate_task, paths_from_run
from ..settings import changed_settings, new_settings, require_commands_named
from .remeasure import remeasure as measure_again
from .supervision import supervise
from .task_changes import OUR_CHANGE, find_change, reworded

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel


@contextmanager
def new_run(
    task: str | Path,
    out: str | Path | None = None,
    *,
    model: "str | BaseChatModel | None" = None,
    config: str | Path | None = None,
    listener: Listener | None = None,
    **settings: Any,
) -> Iterator[RunContext]:
    """Check everything, then make a run in `out` and give its context."""
    name, chat_model = split_model_argument(model)
    chosen = new_settings(config, settings | {"model": name})
    ref = task_ref(task, chosen.task_options)
    run_id = secrets.token_hex(4)
    folder = Path(out) if out else _default_folder(ref, run_id)
    files.require_unused(folder)
    with Resources() as resources:
        designers = resources.designers(chosen, run_id, chat_model)
        client = resources.client(ref, chosen, trusted=chosen.offline and not chosen.start)
        task_info = resources.load(client.describe(), chosen)
        own = resolve_all(chosen.start, task_info)
        _require_a_beginning(task_info, chosen, own)
        resources.check_models()
        with RunStore.create(folder, new_header(run_id, ref, task_info, chosen, folder)) as store:
            store.change_settings(0, chosen)
            store.set_inputs(client.inputs)
            if own:
                store.change_settings(1, chosen, own)
        store = resources.enter_context(RunStore.open(folder, write=True))
        yield _ready(
            _context(resources, store, designers, client, chosen, listener),
            resources,
            client,
            chosen,
        )


@contextmanager
def open_run(
    run: str | Path,
    *,
    remeasure: bool = False,
    model: "str | BaseChatModel | None" = None,
    task: str | Path | None = None,
    config: str | Path | None = None,
    listener: Listener | None = None,
    **settings: Any,
) -> Iterator[RunContext]:
    """Become a run's writer and give its context. Changed settings apply from the next phase.

    A run whose task has changed is refused, unless `remeasure` lets its candidates run again.
    """
    name, chat_model = split_model_argument(model)
    with Resources() as resources:
        store = resources.enter_context(RunStore.open(Path(run), write=True))
        header, stored = store.header(), store.settings()
        chosen = changed_settings(stored, config, settings | {"model": name})
        require_commands_named(chosen, config, settings | {"model": name})
        refuse_changes(stored, chosen, changing("never", "fork"), "Fork the run instead.")
        if not (remeasure := remeasure or store.must_remeasure()):
            refuse_changes(stored, chosen, changing("remeasure"), "Add --remeasure.")
        designers = resources.designers(chosen, header.id, chat_model)
        ref = locate_task(header, store.folder, task, changed_problems(stored, chosen))
        trusted = chosen.offline and not (
            store.calls.total().calls or header.forked_from or chosen.start
        )
        client = resources.client(ref, chosen, trusted=trusted)
        finished = store.status()[0] == "finished"
        more = any(
            getattr(chosen, n) != getattr(stored, n) for n in ("evaluations", "tokens", "audit")
        )
        goes_on = more or not finished
        looking = find_change(client, store, probe=goes_on and not remeasure)
        now, change = resources.load(looking, chosen)
        if change and change != OUR_CHANGE and not remeasure:
            raise changed_task(store.folder, change)
        remeasure = remeasure or (bool(change) and goes_on)
        changed = chosen.without_command() != stored
        if changed or not finished:
            resources.check_models()
        if changed:
            _store_change(store, chosen, remeasure)
        where = {"task": ref, "paths_from_run": paths_from_run(ref, store.folder)}
        task_info = header.task_info if change else reworded(header.task_info, now)
        store.set_header(header.model_copy(update=where | {"task_info": task_info}))
        context = _context(resources, store, designers, client, chosen, listener)
        if remeasure:
            supervise(context, measure_again(context, client, now, change))
        yield _ready(context, resources, client, chosen)


def changed_task(folder: Path, change: str) -> StableError:
    command = shlex.join(["stable", "resume", str(folder), "--remeasure"])
    return StableError(
        f"The task has changed: new scores would not compare with the old, because {change}."
        f" Restore it, or measure the run's algorithms again and go on with `{command}`."
    )


def changed_problems(old: Settings, new: Settings) -> dict[str, Any]:
    """The options of a built-in task that differ."""
    return {k: v for k, v in new.task_options.items() if v != old.task_options.get(k)}


def _store_change(store: RunStore, settings: Settings, remeasure: bool) -> None:
    last = read_checkpoints(store.folder)[-1:]
    require_room(settings, last[0].state if last else {})
    phase = max(store.records.last_phase(), last[0].phase if last else 0) + 1
    with store.atomic():
        store.change_settings(phase, settings)
        store.set_status("paused")
        store.set_must_remeasure(remeasure)  # the new settings may be on another scale


def new_header(
    run_id: str, ref: TaskRef, task_info: TaskInfo, settings: Settings, folder: Path
) -> Header:
    return Header(
        id=run_id,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        task=ref,
        paths_from_run=paths_from_run(ref, folder),
        task_info=task_info,
        seed=settings.seed,
    )


def split_model_argument(
    model: "str | BaseChatModel | None",
) -> "tuple[str | None, BaseChatModel | None]":
    return (model, None) if model is None or isinstance(model, str) else (FROM_PYTHON, model)


def refuse_changes(old: Settings, new: Settings, names: list[str], cure: str) -> None:
    for name in names:
        if getattr(old, name) != getattr(new, name):
            raise UsageError(f"--{name.replace('_', '-')} cannot change within a run. {cure}")


def require_room(settings: Settings, state: Mapping[str, Any], added: int = 0) -> None:
    """A phase that has begun keeps the slots that the old budget gave it."""
    least = state.get("used", 0)
    if state and state["node"] not in BETWEEN_PHASES:
        least = min(state["outlook"]["budget"], least + (len(state["plans"]) or 10**9))
    if settings.evaluations < least + added:
        raise UsageError(
            f"--evaluations must be at least {least + added} at this point of the run."
        )


def _require_a_beginning(
    task_info: TaskInfo, settings: Settings, own: Mapping[str, Algorithm]
) -> None:
    if len(own) > settings.evaluations:
        raise UsageError(f"--evaluations must cover the {len(own)} algorithms given by --start.")
    has_code = own or (task_info.starters and not settings.from_scratch)
    if not has_code and settings.for_step("write").model == OFFLINE:
        raise UsageError(
            "The offline designer only varies existing code, and this run has no starting"
            " algorithm. Name a model, give --start, or give every component starting code."
        )


def _default_folder(ref: TaskRef, run_id: str) -> Path:
    return Path("runs") / f"{name_of(ref)}-{datetime.now():%Y%m%d-%H%M}-{run_id[:4]}"


def _context(
    resources: Resources,
    store: RunStore,
    designers: Mapping[str, Designer],
    client: TaskClient,
    settings: Settings,
    listener: Listener | None,
) -> RunContext:
    loop, limiter = resources.background.loop, resources.limiter(settings)
    run = RunContext(RunRecord(store), designers, client, loop, limiter, listener)
    run.minute_limit = settings.minute_limit
    return run


def _ready(
    run: RunContext, resources: Resources, client: TaskClient, settings: Settings
) -> RunContext:
    """From here on, the run's scores are on the client's task."""
    store = run.store
    if run.task_info.revision == SCORING_REVISION:
        store.set_inputs(client.inputs)
        client.on_inputs = store.set_inputs
    if run.listener:
        candidates, usage = tuple(store.records.candidates().values()), store.calls.total()
        run.listener(
            Opened(store.folder, run.task_info, settings, candidates, usage, resources.confinement)
        )
    return run
