"""`fork`: a new run from a checkpoint of another, which is only read."""

import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...checkpoints import files
from ...checkpoints.saver import Checkpoint, copy_checkpoints, find_checkpoint
from ...checkpoints.store import RunStore
from ...core.algorithm import Algorithm
from ...core.errors import UsageError
from ...core.settings import Settings, changing
from ...core.task_info import Inputs
from ..algorithms import resolve, resolve_all
from ..resources import Resources, locate_task
from ..settings import changed_settings
from .session import changed_problems, new_header, refuse_changes, require_room
from .summary import Summary, summarise
from .task_changes import find_change


def fork(
    run: str | Path,
    out: str | Path,
    *,
    at: str | int = "last",
    add: Sequence[str | Path] = (),
    remeasure: bool = False,
    task: str | Path | None = None,
    config: str | Path | None = None,
    **settings: Any,
) -> Summary:
    """Make a paused run in `out` that has this one's past up to `at`. Continue it with `resume`.

    `add` names algorithms that join the archive. The budget grows by what they use, unless
    `evaluations` is given. With `remeasure`, the fork measures its past again when it is resumed;
    if `method` has another graph, that begins anew from the archive's designs.
    """
    folder = Path(out)
    files.require_unused(folder)
    add = [add] if isinstance(add, str | Path) else add
    with RunStore.open(Path(run)) as source:
        point = find_checkpoint(source.folder, at)
        before = source.settings(point.phase + 1)
        chosen = changed_settings(before, config, settings)
        refuse_changes(before, chosen, changing("never"), "A fork takes algorithms with --add.")
        keep_budget = (
            settings.get("evaluations") is not None or chosen.evaluations != before.evaluations
        )
        if not remeasure:
            refuse_changes(before, chosen, changing("remeasure"), "Fork with --remeasure.")
        if chosen.method_info.graph == before.method_info.graph:
            _copy_past(source, point, folder, chosen, add, task, keep_budget, remeasure)
        elif remeasure:
            _begin_anew(source, point, folder, chosen, add, task, keep_budget)
        else:
            raise UsageError(
                f"{chosen.method} is another graph than {before.method}, and cannot take over"
                " its state. Fork with --remeasure to start it from the archive's designs."
            )
    with RunStore.open(folder) as store:
        return summarise(store)


def _copy_past(
    source: RunStore,
    point: Checkpoint,
    folder: Path,
    settings: Settings,
    add: Sequence[str | Path],
    task: str | Path | None,
    keep_budget: bool,
    remeasure: bool,
) -> None:
    old = source.header()
    later = [r for r in source.records.remeasurements() if r.tick > point.tick]
    task_info = later[0].before if later else old.task_info
    added = resolve_all(add, old.task_info)
    if not keep_budget:
        settings = settings.model_copy(update={"evaluations": settings.evaluations + len(added)})
    require_room(settings, point.state, len(added))
    try:
        ref = locate_task(old, source.folder, task, changed_problems(source.settings(), settings))
    except UsageError:
        if task is not None:
            raise
        ref = old.task  # a fork runs nothing, so the task can be named on resume
    header = new_header(secrets.token_hex(4), ref, task_info, settings, folder).model_copy(
        update={"seed": old.seed, "forked_from": _origin(source, point)}
    )
    with RunStore.create(folder, header) as store:
        store.copy_prefix(source, point.tick, point.phase + 1)
        store.change_settings(point.phase + 1, settings, added)
        store.set_must_remeasure(remeasure or bool(later) or source.must_remeasure())
        if later:  # the source's inputs are those of its later scores
            store.set_inputs(Inputs(digests={"the task since that checkpoint": ""}))
        copy_checkpoints(source.folder, folder, point)


def _begin_anew(
    source: RunStore,
    point: Checkpoint,
    folder: Path,
    settings: Settings,
    add: Sequence[str | Path],
    task: str | Path | None,
    keep_budget: bool,
) -> None:
    """The archive's designs are the starting algorithms, so no old fitness enters the new run."""
    if not point.state["archive"]:
        raise UsageError("The archive is empty at that checkpoint. Start a new run instead.")
    old = source.header()
    ref = locate_task(old, source.folder, task, changed_problems(source.settings(), settings))
    with Resources() as resources:
        client = resources.client(ref, settings, trusted=True)
        task_info, _ = resources.wait(find_change(client, source, probe=False))
    designs: dict[str, Algorithm] = {
        f"{source.folder.absolute().name}:{name}": resolve(f"{source.folder}:{name}", task_info)
        for name in point.state["archive"]
    } | resolve_all(add, task_info)
    left = settings.evaluations - point.state["used"]
    budget = settings.evaluations if keep_budget else left + len(designs)
    if budget < len(designs):
        raise UsageError(f"--evaluations must cover the {len(designs)} designs to measure again.")
    settings = settings.model_copy(
        update={"evaluations": budget, "from_scratch": True, "start": ()}
    )
    header = new_header(secrets.token_hex(4), ref, task_info, settings, folder)
    with RunStore.create(
        folder, header.model_copy(update={"forked_from": _origin(source, point)})
    ) as store:
        store.set_inputs(client.inputs)
        store.change_settings(0, settings)
        store.change_settings(1, settings, designs)


def _origin(source: RunStore, point: Checkpoint) -> str:
    return f"{source.folder.absolute().name} at checkpoint {point.number}"
