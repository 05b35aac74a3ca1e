"""Every finished run of a comparison's folder, keyed by all that decides its result."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

from sqlite_utils import Database

from ...checkpoints import files
from ...core.algorithm import Value
from ...core.errors import UsageError
from ...reports.comparison.data import COMPARISON

RESULTS = "results.sqlite"

V = TypeVar("V", bound=Value)


class Results:
    def __init__(self, db: Database) -> None:
        self._db = db
        db.table("results").create({"key": str, "value": str}, pk="key", if_not_exists=True)

    def get(self, key: str, kind: type[V]) -> V | None:
        row = self._db.execute("SELECT value FROM results WHERE key = ?", [key]).fetchone()
        return kind.model_validate_json(row[0]) if row else None

    def put(self, key: str, value: Value) -> None:
        row = {"key": key, "value": value.model_dump_json()}
        self._db.table("results").insert(row, replace=True)


def require_usable(folder: Path) -> None:
    """Refuse a folder in which someone else's files could be overwritten."""
    if (folder / RESULTS).is_file() or (folder / COMPARISON).is_file():
        return
    if folder.is_file() or any(folder.glob("*")):
        raise UsageError(f"{folder} is neither empty nor a comparison. Choose another --out.")


@contextmanager
def open_results(folder: Path) -> Iterator[Results]:
    folder.mkdir(parents=True, exist_ok=True)
    with files.storage_errors(folder), closing(files.connect(folder / RESULTS, write=True)) as link:
        yield Results(Database(link, execute_plugins=False))
