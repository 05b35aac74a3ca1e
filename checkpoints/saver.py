"""`checkpoints.sqlite`: LangGraph's own checkpoints of a run."""

import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from dataclasses import dataclass
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver

from ..core.errors import StableError, UsageError
from . import files
from .place import tick

THREAD: RunnableConfig = {"configurable": {"thread_id": "run"}}


@dataclass(frozen=True)
class Checkpoint:
    """The main graph after one of its nodes."""

    number: int
    id: str
    time: str
    node: str
    state: dict[str, Any]

    @property
    def phase(self) -> int:
        return self.state["phase"]

    @property
    def tick(self) -> int:
        return tick(self.phase, self.node)


def _serializer() -> JsonPlusSerializer:
    # By default a checkpoint may name any class to import and call; a run may be a stranger's.
    return JsonPlusSerializer(allowed_msgpack_modules=None)


def _require_intact(connection: sqlite3.Connection, path: Path) -> None:
    if problem := files.damage(connection):
        raise StableError(
            f"The checkpoints are damaged ({problem}). Delete {path} and resume: they are"
            " rebuilt from the run's record, with no call or evaluation repeated."
        )


class _DirectSaver(SqliteSaver):
    """Writes on the event loop, as the record does.

    `AsyncSqliteSaver` hands every statement to a thread, which costs several times the statement.
    """

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return self.get_tuple(config)

    async def aput(self, *arguments: Any, **options: Any) -> RunnableConfig:
        saved = self.put(*arguments, **options)
        if not saved.get("configurable", {})["checkpoint_ns"]:
            _drop_ended_subgraphs(self.conn, saved)
        return saved

    async def aput_writes(self, *arguments: Any, **options: Any) -> None:
        self.put_writes(*arguments, **options)


@asynccontextmanager
async def open_saver(folder: Path) -> AsyncIterator[SqliteSaver]:
    path = folder / files.CHECKPOINTS
    with closing(files.connect(path, write=True)) as connection:
        _require_intact(connection, path)
        try:
            saver = _DirectSaver(connection, serde=_serializer())
            saver.setup()
            # No flush for each step: a power cut may cost the last ones, which the record repeats.
            connection.execute("PRAGMA synchronous = NORMAL")
            yield saver
            if connection.execute("PRAGMA freelist_count").fetchone()[0]:
                connection.execute("VACUUM")
        finally:
            files.fold_journal(connection)


def _drop_ended_subgraphs(connection: sqlite3.Connection, latest: RunnableConfig) -> None:
    """They are nine tenths of the file, and nothing can start from one once its phase has ended."""
    ended = "thread_id = :thread_id AND checkpoint_ns > '' AND checkpoint_id < :checkpoint_id"
    with connection:
        for table in ("writes", "checkpoints"):
            connection.execute(f"DELETE FROM {table} WHERE {ended}", latest.get("configurable", {}))


@contextmanager
def _snapshot(folder: Path) -> Iterator[sqlite3.Connection]:
    """A copy in memory, because LangGraph's saver writes to any file that it opens."""
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as memory:
        if (path := folder / files.CHECKPOINTS).exists():
            with files.storage_errors(folder), closing(files.connect(path, write=False)) as source:
                _require_intact(source, path)
                source.backup(memory)
        SqliteSaver(memory).setup()
        yield memory


def follows_a_node(item: CheckpointTuple, parent: CheckpointTuple | None) -> bool:
    """False for the two checkpoints that take in an invocation's input."""
    return parent is not None and "input" not in (c.metadata.get("source") for c in (item, parent))


def read_checkpoints(folder: Path) -> list[Checkpoint]:
    """The main graph's, oldest first."""
    main: RunnableConfig = {"configurable": {"thread_id": "run", "checkpoint_ns": ""}}
    with _snapshot(folder) as memory, files.storage_errors(folder):
        saved = list(SqliteSaver(memory, serde=_serializer()).list(main))
    checkpoints: list[Checkpoint] = []
    for parent, item in pairwise([None, *reversed(saved)]):
        if item is None or not follows_a_node(item, parent):
            continue
        values = item.checkpoint["channel_values"]
        state = {k: v for k, v in values.items() if k.isidentifier() and not k.startswith("_")}
        state.pop("seal", None)
        node = "offspring" if state.get("offspring") else state["node"]
        when = item.checkpoint["ts"]
        checkpoints.append(Checkpoint(len(checkpoints), item.checkpoint["id"], when, node, state))
    return checkpoints


def find_checkpoint(folder: Path, name: str | int) -> Checkpoint:
    """By its id or its number in `stable history`, or `last`."""
    checkpoints = read_checkpoints(folder)
    names = {key: c for c in checkpoints for key in (c.id, str(c.number), "last")}
    if found := names.get(str(name).strip().lower()):
        return found
    raise UsageError(f"{folder} has no checkpoint {name!r}. `stable history {folder}` lists them.")


def copy_checkpoints(source: Path, target: Path, last: Checkpoint) -> None:
    """Give `target` the main graph's checkpoints up to `last`, with no work begun after it."""
    with _snapshot(source) as memory:
        _cut(memory, last.id)
        (path := target / files.CHECKPOINTS).unlink(missing_ok=True)
        memory.execute("VACUUM INTO ?", [str(path)])


def rewind(folder: Path, tick: int) -> None:
    """Drop the checkpoints from a tick on. The graph makes them again from the record."""
    if checkpoints := read_checkpoints(folder):
        kept = list(takewhile(lambda point: point.tick < tick, checkpoints))
        if kept != checkpoints:
            with closing(files.connect(folder / files.CHECKPOINTS, write=True)) as connection:
                _cut(connection, kept[-1].id if kept else "")


def _cut(connection: sqlite3.Connection, last: str) -> None:
    with connection:
        connection.execute("DELETE FROM writes")
        later = "checkpoint_ns != '' OR checkpoint_id > ?"
        connection.execute(f"DELETE FROM checkpoints WHERE {later}", [last])
