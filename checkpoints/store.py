"""Creating and opening `run.sqlite`: what a run is, its settings over time, and its status."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import TypeAdapter
from sqlite_utils import Database

from ..core.algorithm import Algorithm, Value
from ..core.errors import StableError, UsageError
from ..core.settings import Settings
from ..core.task_info import Inputs, TaskInfo, TaskRef
from . import files
from .calls import CallLog
from .locking import is_locked, lock
from .place import TICKS_PER_PHASE, Place
from .records import Records
from .schema import FORMAT_VERSION, migrations
from .solutions import Solutions

Status = Literal["running", "paused", "finished"]
_ADDED = TypeAdapter(dict[str, Algorithm])


class Header(Value):
    """What a run is."""

    id: str
    created: str
    task: TaskRef
    paths_from_run: dict[str, str] = {}
    """The task's files relative to the run's folder, to find them after a move or a copy."""
    task_info: TaskInfo
    """The task that the run's latest scores are from."""
    seed: int
    """Gives the seeds that candidates run on. A fork keeps it, whatever its own seed."""
    forked_from: str | None = None


class RunStore:
    def __init__(
        self, folder: Path, db: Database, resources: ExitStack | None = None, writer: bool = True
    ) -> None:
        self._writer = writer
        self.db = db
        self.records = Records(db)
        self.calls = CallLog(db)
        self.solutions = Solutions(db)
        self._resources = resources or ExitStack()
        self._find_folder = self._resources.enter_context(files.follow(folder))

    @property
    def folder(self) -> Path:
        """Where it is now. People rename the folder of a run that is at work."""
        return self._find_folder()

    @classmethod
    def open(cls, folder: Path, *, write: bool = False) -> Self:
        path = folder / files.RECORD
        if not folder.is_dir():
            why = "it is a file, and a run is a folder" if folder.exists() else "it does not exist"
            raise UsageError(f"{folder} is not a run: {why}.")
        if not path.is_file():
            raise UsageError(f"{folder} is not a run: it has no {files.RECORD}.")
        with ExitStack() as resources, files.storage_errors(folder):
            if write:
                resources.enter_context(lock(folder))
            connection = resources.enter_context(closing(files.connect(path, write=write)))
            db = Database(connection, execute_plugins=False)
            version = _known_format(folder, db)
            if write:
                if problem := files.damage(connection):
                    raise StableError(f"{path} is damaged, and was left as it is: {problem}.")
                migrations.apply(db)
                db.enable_wal()
                resources.callback(files.fold_journal, connection)
            elif version < FORMAT_VERSION:  # a reader changes no file, so it migrates a copy
                memory = sqlite3.connect(":memory:", check_same_thread=False)
                connection.backup(resources.enter_context(closing(memory)))
                migrations.apply(db := Database(memory, execute_plugins=False))
            return cls(folder, db, resources.pop_all(), writer=write)

    @classmethod
    @contextmanager
    def create(cls, folder: Path, header: Header) -> Iterator[Self]:
        """A new store to fill. It becomes a run when the block ends."""
        files.require_unused(folder)
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / files.UNFINISHED
        path.touch()
        with lock(folder), files.storage_errors(folder):
            files.require_unused(folder)
            path.write_bytes(b"")
            with (
                closing(files.connect(path, write=True)) as connection,
                cls(folder, Database(connection, execute_plugins=False)) as store,
            ):
                migrations.apply(store.db)
                store.set_header(header)
                store.set_status("paused")
                yield store
            path.rename(folder / files.RECORD)

    def __enter__(self) -> Self:
        self._resources.enter_context(files.storage_errors(self.folder))
        return self

    def __exit__(self, *error: Any) -> None:
        self._resources.__exit__(*error)

    def atomic(self) -> AbstractContextManager[object]:
        """For several writes that go together, or reads of one moment of a run at work."""
        return self.db.atomic()

    def header(self) -> Header:
        return Header.model_validate_json(self.db.table("meta").get("header")["value"])

    def set_header(self, header: Header) -> None:
        self._set("header", header.model_dump_json())

    def inputs(self) -> Inputs:
        """What else the latest scores depend on."""
        return Inputs.model_validate_json(self._get("inputs") or "{}")

    def set_inputs(self, inputs: Inputs) -> None:
        self._set("inputs", inputs.model_dump_json())

    def must_remeasure(self) -> bool:
        """Whether measuring again was asked for, and has not ended."""
        return bool(self._get("remeasure"))

    def set_must_remeasure(self, wanted: bool) -> None:
        self._set("remeasure", "yes" if wanted else "")

    def stale_from(self) -> int | None:
        """The tick from which the run's checkpoints may lack a change that the record has."""
        return json.loads(self._get("stale_from") or "null")

    def set_stale_from(self, tick: int | None) -> None:
        """Of several ticks the earliest stays, until None clears it."""
        earlier = self.stale_from()
        first = tick if tick is None or earlier is None else min(tick, earlier)
        self._set("stale_from", json.dumps(first))

    def status(self) -> tuple[Status, str | None]:
        """The status, and why the run paused."""
        status, reason = json.loads(self.db.table("meta").get("status")["value"])
        if status == "paused" and not self._writer and is_locked(self.folder):
            return "running", None
        return status, reason

    def set_status(self, status: Literal["paused", "finished"], reason: str | None = None) -> None:
        """A run at work is stored as paused, which is what it is after a crash."""
        self._set("status", json.dumps([status, reason]))

    def settings(self, phase: int | None = None) -> Settings:
        """Those in force in a phase, or the latest."""
        query = "SELECT value FROM settings WHERE ? IS NULL OR phase <= ? ORDER BY id DESC"
        value = self.db.execute(query, [phase, phase]).fetchone()[0]
        return Settings.model_validate_json(value).without_command()  # the file may be anyone's

    def hints(self) -> dict[int, str | None]:
        """By phase, each change of the hint."""
        rows = self.db.execute("SELECT DISTINCT max(phase, 1) FROM settings ORDER BY 1").fetchall()
        hints = [(0, None), *((phase, self.settings(phase).hint) for (phase,) in rows)]
        return {phase: hint for (_, before), (phase, hint) in pairwise(hints) if hint != before}

    def added(self, phase: int) -> dict[str, Algorithm]:
        """By name, the user's own algorithms that join the run in a phase."""
        rows = self.db.execute("SELECT added FROM settings WHERE phase = ? ORDER BY id", [phase])
        return {name: code for (row,) in rows for name, code in _ADDED.validate_json(row).items()}

    def change_settings(
        self, phase: int, settings: Settings, added: Mapping[str, Algorithm] | None = None
    ) -> None:
        value = settings.without_command().model_dump_json(exclude={"unconfined"})
        algorithms = _ADDED.dump_json(dict(added or {})).decode()
        self.db.table("settings").insert({"phase": phase, "value": value, "added": algorithms})

    def copy_prefix(self, source: "RunStore", tick: int, phase: int) -> None:
        """Take what another run held at a tick, and its settings up to a phase."""
        for table in ("components", "records", "calls", "solutions"):
            rows = source.db.table(table).rows_where("tick <= ?", [tick], order_by="rowid")
            self.db.table(table).insert_all(rows)
        rows = source.db.table("settings").rows_where("phase <= ?", [phase], order_by="id")
        self.db.table("settings").insert_all(rows)
        self.set_inputs(source.inputs())
        self.set_stale_from(source.stale_from())

    def copy_first_population(self, source: "RunStore") -> None:
        """Take the replies and measurements of another run's first population.

        Its analysis and its races are its method's own.
        """
        # One that was measured again holds its first scores on another scale.
        kinds = "'answer'" if source.records.remeasurements() else "'answer', 'measurement'"
        shared = "tick = ? AND place NOT LIKE '%/infer' AND place NOT LIKE '%/race/%'"
        tables = {"records": f"{shared} AND kind IN ({kinds})", "calls": shared}
        tables |= {"solutions": shared} if "measurement" in kinds else {}
        starts = source.db.execute("SELECT tick FROM records WHERE place LIKE 'phase%/initialize'")
        for (start,) in starts.fetchall():
            moment = Place(start // TICKS_PER_PHASE, "offspring").tick
            for table, where in tables.items():
                rows = source.db.table(table).rows_where(where, [moment], order_by="rowid")
                self.db.table(table).insert_all(rows, ignore=True)

    def _get(self, key: str) -> str | None:
        row = self.db.execute("SELECT value FROM meta WHERE key = ?", [key]).fetchone()
        return row[0] if row else None

    def _set(self, key: str, value: str) -> None:
        self.db.table("meta").insert({"key": key, "value": value}, replace=True)


def _known_format(folder: Path, db: Database) -> int:
    version = db.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise StableError(
            f"The run in {folder} has format {version}, newer than this program's"
            f" {FORMAT_VERSION}. Upgrade stable-aad to open it."
        )
    if version < 1:
        raise StableError(f"{folder / files.RECORD} is damaged, or is not a run's record.")
    return version
