"""The record of a run: its answers, measurements, decisions and candidates, by place."""

import json
from collections.abc import Mapping
from typing import Any, Literal

from sqlite_utils import Database

from ..core.algorithm import Algorithm, Candidate, Component, digest
from .place import TICKS_PER_PHASE, Place

Kind = Literal[
    "answer", "measurement", "similarity", "clusters", "plans", "outcome", "candidate", "archive",
    "audit",
]  # fmt: skip


def component_keys(algorithm: Algorithm) -> dict[str, str]:
    """What stands for an algorithm in the graph's state and in the record."""
    return {name: digest([part.code, part.idea]) for name, part in algorithm.components.items()}


def pack(candidate: Candidate) -> dict[str, Any]:
    return candidate.model_dump(mode="json") | {"algorithm": component_keys(candidate.algorithm)}


class Records:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._components: dict[str, Component] = {}
        self._candidates: dict[str, Candidate] = {}

    def get(self, place: Place) -> Any:
        """The JSON value stored at a place, or None."""
        row = self._db.execute("SELECT value FROM records WHERE place = ?", [place.key]).fetchone()
        return json.loads(row[0]) if row else None

    def put(self, place: Place, kind: Kind, value: object) -> None:
        insert = "INSERT INTO records (place, tick, kind, value) VALUES (?, ?, ?, ?)"
        self._db.execute(insert, [place.key, place.tick, kind, json.dumps(value)])

    def all(self, kind: Kind) -> dict[str, Any]:
        """By place, oldest first."""
        query = "SELECT place, value FROM records WHERE kind = ? ORDER BY tick, rowid"
        return {place: json.loads(value) for place, value in self._db.execute(query, [kind])}

    def places(self, kind: Kind) -> list[str]:
        return [
            row[0] for row in self._db.execute("SELECT place FROM records WHERE kind = ?", [kind])
        ]

    def fallbacks(self) -> int:
        """How many answers rules gave in place of a model."""
        where = "kind = 'answer' AND json_extract(value, '$.by') = 'fallback'"
        return self._db.table("records").count_where(where)

    def last_phase(self) -> int:
        """The latest phase of which anything is stored."""
        query = "SELECT max(tick) FROM (SELECT tick FROM records UNION ALL SELECT tick FROM calls)"
        return (self._db.execute(query).fetchone()[0] or 0) // TICKS_PER_PHASE

    def put_algorithm(self, algorithm: Algorithm, place: Place) -> None:
        rows = [
            {"key": key, "tick": place.tick, **algorithm.components[name].model_dump()}
            for name, key in component_keys(algorithm).items()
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
            self._components[key] = Component(code=row["code"], idea=row["idea"])
        return Algorithm(components={name: self._components[key] for name, key in keys.items()})

    def unpack(self, packed: Mapping[str, Any]) -> Candidate:
        return Candidate.model_validate(
            {**packed, "algorithm": self.algorithm(packed["algorithm"])}
        )

    def candidates(self) -> dict[str, Candidate]:
        """By id, oldest first: those whose phase has ended."""
        query = "SELECT value FROM records WHERE kind = 'candidate' ORDER BY tick, rowid"
        unread = self._db.execute(f"{query} LIMIT -1 OFFSET ?", [len(self._candidates)])
        for (value,) in unread.fetchall():
            candidate = self.unpack(json.loads(value))
            self._candidates[candidate.id] = candidate
        return self._candidates
