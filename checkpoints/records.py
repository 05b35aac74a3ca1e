"""The record of a run: its answers, measurements, decisions and candidates, by place."""

import json
from collections import Counter
from collections.abc import Mapping
from typing import Any, Literal

from pydantic_core import to_jsonable_python
from sqlite_utils import Database

from ..core.algorithm import Algorithm, Candidate, Component, digest
from ..core.code.languages import PYTHON
from ..core.remeasurement import Remeasurement
from .place import TICKS_PER_PHASE, Place

Kind = Literal[
    "answer", "measurement", "similarity", "clusters", "plans", "outcome", "candidate", "archive",
    "audit", "edit", "remeasurement", "outdated", "samples",
]  # fmt: skip

REVISIONS: dict[Kind, int] = {"outcome": 4, "audit": 3, "plans": 2}
"""Of the kinds of decision; 1 where none is given. Raise one when the same answers and scores can
lead to another decision. What an earlier revision decided is then taken from the record."""


def component_keys(algorithm: Algorithm) -> dict[str, str]:
    """What stands for an algorithm in the graph's state and in the record."""
    return {
        name: digest([part.code, part.idea, *{part.language} - {PYTHON}])
        for name, part in algorithm.components.items()
    }


def pack(candidate: Candidate) -> dict[str, Any]:
    return dict(candidate) | {"algorithm": component_keys(candidate.algorithm)}


class Records:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._components: dict[str, Component] = {}
        self._candidates: dict[int, dict[str, Candidate]] = {}
        self._remeasurements: list[Remeasurement] | None = None

    def get(self, place: Place) -> Any:
        """The JSON value stored at a place, or None."""
        row = self._db.execute("SELECT value FROM records WHERE place = ?", [place.key]).fetchone()
        return json.loads(row[0]) if row else None

    def put(self, place: Place, kind: Kind, value: object) -> None:
        insert = "INSERT INTO records (place, tick, kind, value, revision) VALUES (?, ?, ?, ?, ?)"
        text = json.dumps(value, default=to_jsonable_python)
        self._db.execute(insert, [place.key, place.tick, kind, text, REVISIONS.get(kind, 1)])

    def remove(self, place: Place) -> None:
        """With all that lies below it."""
        within = "place = :key OR (place > :key || '/' AND place < :key || '0')"
        self._db.execute(f"DELETE FROM records WHERE {within}", {"key": place.key})

    def is_older(self, place: Place) -> bool:
        """Whether a decision is stored there that an earlier revision of the method made."""
        query = "SELECT kind, revision FROM records WHERE place = ?"
        row = self._db.execute(query, [place.key]).fetchone()
        return row is not None and row[1] < REVISIONS.get(row[0], 1)

    def all(self, kind: Kind) -> dict[str, Any]:
        """By place, oldest first."""
        query = "SELECT place, value FROM records WHERE kind = ? ORDER BY tick, rowid"
        return {place: json.loads(value) for place, value in self._db.execute(query, [kind])}

    def places(self, kind: Kind) -> list[str]:
        return [
            row[0] for row in self._db.execute("SELECT place FROM records WHERE kind = ?", [kind])
        ]

    def answers_by(self) -> Counter[str]:
        query = "SELECT json_extract(value, '$.by') FROM records WHERE kind = 'answer'"
        return Counter(by for (by,) in self._db.execute(query))

    def last_phase(self) -> int:
        """The latest phase of which anything is stored."""
        query = "SELECT max(tick) FROM (SELECT tick FROM records UNION ALL SELECT tick FROM calls)"
        return (self._db.execute(query).fetchone()[0] or 0) // TICKS_PER_PHASE

    def latest_measurement(self, code_hash: str, seed: int) -> Any:
        """Of this code on the training instances."""
        where = "kind = 'measurement' AND place LIKE ? ORDER BY rowid DESC"
        row = self._db.execute(
            f"SELECT value FROM records WHERE {where}", [f"%/{code_hash}/train/{seed}"]
        )
        return json.loads(row.fetchone()[0])

    def last_tick(self) -> int:
        return self._db.execute("SELECT max(tick) FROM records").fetchone()[0] or 0

    def frontier(self) -> Place:
        """The latest node of the main graph that has decided something, the audit aside."""
        main = "place LIKE 'phase%' AND kind != 'measurement' AND place NOT LIKE 'phase%/audit/%'"
        query = f"SELECT place, tick FROM records WHERE {main} ORDER BY tick DESC LIMIT 1"
        key, tick = self._db.execute(query).fetchone() or ("phase0/start", 0)
        return Place(tick // TICKS_PER_PHASE, key.split("/")[1])

    def remeasurements(self) -> list[Remeasurement]:
        """Oldest first. The run's *scale* is the number of them that have taken effect."""
        if self._remeasurements is None:
            stored = self.all("remeasurement").values()
            self._remeasurements = [Remeasurement.model_validate(value) for value in stored]
        return self._remeasurements

    def add_remeasurement(self, after: Place, remeasurement: Remeasurement) -> None:
        """It sets aside the results of the unfinished phase and the audit. Their replies stay."""
        scale = len(self.remeasurements()) + 1
        results = (
            "kind IN ('measurement', 'similarity', 'samples', 'outcome', 'audit') AND tick > ?"
        )
        update = f"UPDATE records SET kind = 'outdated', place = ? || place WHERE {results}"
        self._db.execute(update, [f"outdated/{scale}/", after.tick])
        place = Place(after.phase, after.node, detail=f"remeasurement/{scale}")
        self.put(place, "remeasurement", remeasurement)
        self._remeasurements = None

    def put_algorithm(self, algorithm: Algorithm, place: Place) -> None:
        keys = component_keys(algorithm).values()
        rows = [
            {
                "key": key,
                "tick": place.tick,
                "code": part.code,
                "idea": part.idea,
                "language": part.language,
            }
            for key, part in zip(keys, algorithm.components.values(), strict=True)
            if key not in self._components
        ]
        self._db.table("components").insert_all(rows, ignore=True)

    def remember(self, algorithm: Algorithm) -> dict[str, str]:
        """Keep an algorithm's components at hand, and give their keys."""
        keys = component_keys(algorithm)
        self._components.update({keys[name]: part for name, part in algorithm.components.items()})
        return keys

    def algorithm(self, keys: Mapping[str, str]) -> Algorithm:
        for key in set(keys.values()) - self._components.keys():
            row = self._db.table("components").get(key)
            self._components[key] = Component(
                code=row["code"], idea=row["idea"], language=row["language"]
            )
        return Algorithm(components={name: self._components[key] for name, key in keys.items()})

    def unpack(self, packed: Mapping[str, Any]) -> Candidate:
        return Candidate.model_validate(
            {**packed, "algorithm": self.algorithm(packed["algorithm"])}
        )

    def candidates(self, scale: int | None = None) -> dict[str, Candidate]:
        """By id, oldest first: those whose phase has ended. By default on the latest scale."""
        done = self.remeasurements()[:scale]
        known, results = (
            self._candidates.setdefault(len(done), {}),
            done[-1].results if done else {},
        )
        query = "SELECT value FROM records WHERE kind = 'candidate' ORDER BY tick, rowid"
        for (value,) in self._db.execute(f"{query} LIMIT -1 OFFSET ?", [len(known)]).fetchall():
            packed = json.loads(value)
            known[packed["id"]] = self.unpack(packed | results.get(packed["id"], {}))
        return known
