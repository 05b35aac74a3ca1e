"""The best solutions that a run has seen. Each that was once the best stays, for forks."""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

from sqlite_utils import Database

from ..core.task_info import Solution, Split, TaskInfo
from .place import Place


class Found(NamedTuple):
    solution: Solution
    seed: int
    code_hash: str


class Solutions:
    """Scores compare only within a scale, so each scale has its own."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._losses: dict[tuple[int, Split], dict[int, float]] = {}

    def to_beat(self, scale: int, split: Split) -> dict[int, float]:
        """By instance, the least loss so far."""
        if (scale, split) not in self._losses:
            query = "SELECT number, min(loss) FROM solutions WHERE scale = ? AND split = ?"
            rows = self._db.execute(f"{query} GROUP BY number", [scale, split])
            self._losses[scale, split] = dict(rows.fetchall())
        return self._losses[scale, split]

    def add(
        self, scale: int, split: Split, place: Place, found: Iterable[Found], task_info: TaskInfo
    ) -> None:
        """Those that still are the best, since others were measured meanwhile."""
        losses, rows = self.to_beat(scale, split), []
        for solution, seed, code_hash in found:
            if (loss := task_info.loss(solution.score)) < losses.get(solution.number, float("inf")):
                losses[solution.number] = loss
                text = solution.text and zlib.compress(solution.text.encode())
                where = [scale, split, solution.number, place.key, place.tick]
                rows.append([*where, seed, code_hash, solution.score, loss, text])
        if rows:
            with self._db.atomic():
                self._db.conn.executemany(f"INSERT INTO solutions VALUES ({'?, ' * 9}?)", rows)

    def best(self, scale: int, split: Split) -> list[Found]:
        """By instance."""
        columns = "number, score, text, seed, code_hash, min(loss)"
        query = f"SELECT {columns} FROM solutions WHERE scale = ? AND split = ? GROUP BY number"
        found = []
        for number, score, packed, seed, code_hash, _ in self._db.execute(query, [scale, split]):
            text = packed and zlib.decompress(packed).decode()
            found.append(Found(Solution(number=number, score=score, text=text), seed, code_hash))
        return found

    def forget(self, scale: int, but: Place) -> None:
        """What an unfinished remeasurement found, unless it was the one at `but`."""
        query = "DELETE FROM solutions WHERE scale = ? AND place NOT LIKE ?"
        self._db.execute(query, [scale, f"{but.key}/%"])
        self._losses.clear()
