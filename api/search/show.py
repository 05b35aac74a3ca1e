"""`show` and `history`. They only read, so they work while a run is at work."""

from pathlib import Path
from typing import Any, overload

from ...checkpoints.run_view import RunView
from ...checkpoints.store import RunStore
from ...core.algorithm import Value
from ...core.errors import UsageError
from .summary import Detail, Summary, summarise


class HistoryEntry(Value):
    number: int
    id: str
    node: str
    """The node that had just run."""
    phase: int
    level: str
    used: int
    time: str


class SummaryAt(Summary):
    """A run whose candidates, archive and used evaluations are those of one checkpoint."""

    checkpoint: HistoryEntry
    state: dict[str, Any]


@overload
def show(run: str | Path, candidate: None = None, *, at: str | int | None = None) -> Summary: ...
@overload
def show(run: str | Path, candidate: str, *, at: str | int | None = None) -> Detail: ...
def show(
    run: str | Path, candidate: str | None = None, *, at: str | int | None = None
) -> Summary | Detail:
    """The run, the run at a checkpoint, or one candidate with its prompts and replies."""
    with RunStore.open(Path(run)) as store, store.atomic():
        if candidate is not None:
            if at is not None:
                raise UsageError("A candidate never changes. Give either its id or --at.")
            found, names = RunView(store).find(candidate), store.header().task_info.train
            return Detail(candidate=found, instances=names, calls=store.calls.under(found.id))
        if at is None:
            return summarise(store)
        from ...checkpoints.saver import find_checkpoint  # LangGraph is slow to import

        point = find_checkpoint(store.folder, at)
        summary = summarise(store, point.tick)
        return SummaryAt(**dict(summary), checkpoint=_entry(point), state=point.state)


def history(run: str | Path) -> list[HistoryEntry]:
    """The main graph's checkpoints, oldest first. A fork or a replay can start at any."""
    from ...checkpoints.saver import read_checkpoints

    with RunStore.open(Path(run)) as store:
        return [_entry(point) for point in read_checkpoints(store.folder)]


def _entry(point: Any) -> HistoryEntry:
    where = {key: point.state[key] for key in ("phase", "level", "used")}
    return HistoryEntry(number=point.number, id=point.id, node=point.node, time=point.time, **where)
