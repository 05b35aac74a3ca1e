"""Every model call of a run, and the account of what they cost."""

import math
import zlib
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlite_utils import Database

from ..core.algorithm import Candidate, Value
from .place import TICKS_PER_PHASE


class Call(Value):
    place: str
    attempt: int
    step: str
    model: str
    prompt: str
    reply: str
    cut_off: bool
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    estimated: bool
    cost: float | None
    seconds: float


class Usage(Value):
    calls: int = 0
    input_tokens: int = 0
    """Cached ones included."""
    cached_tokens: int = 0
    output_tokens: int = 0
    estimated: bool = False
    """Some counts come from the texts' lengths, because the server gave none."""
    cost: float | None = None
    """Of the calls whose model had prices."""


class Charge(NamedTuple):
    """One paid call. Its copy in another run is equal to it, and no other call took as long."""

    place: str
    tick: int
    seconds: float
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    estimated: bool
    cost: float | None

    @property
    def owner(self) -> str:
        """The candidate or the phase that it was for, such as `A17` or `phase3`."""
        return self.place.partition("/")[0]

    @property
    def phase(self) -> int:
        return self.tick // TICKS_PER_PHASE


_TOTALS = """count(*) AS calls, sum(input_tokens) AS input_tokens, sum(cost) AS cost,
    sum(cached_tokens) AS cached_tokens, sum(output_tokens) AS output_tokens,
    max(estimated) AS estimated"""


class CallLog:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._total: Usage | None = None

    def add(self, call: Call, tick: int) -> None:
        # Prompts repeat the task and the archive, and would be most of a run's size.
        packed = {"prompt": zlib.compress(call.prompt.encode()), "tick": tick}
        self._db.table("calls").insert(call.model_dump() | packed)
        self._total = self._total and _with(self._total, call)

    def under(self, place: str) -> list[Call]:
        """The calls at a place or below it, such as `A17`, `A17/repair` or `phase3`, in order."""
        within = "place = ? OR (place > ? AND place < ?)"  # "0" is the character after "/"
        query = f"SELECT * FROM calls WHERE {within} ORDER BY rowid"
        return [_call(row) for row in self._db.query(query, [place, f"{place}/", f"{place}0"])]

    def total(self) -> Usage:
        """Summed once and then kept up, since a listener is told it after every node."""
        self._total = self._total or _usage(next(self._db.query(f"SELECT {_TOTALS} FROM calls")))
        return self._total

    def by_step(self) -> dict[str, Usage]:
        rows = self._db.query(f"SELECT step, {_TOTALS} FROM calls GROUP BY step")
        return {row.pop("step"): _usage(row) for row in map(dict, rows)}

    def charges(self) -> list[Charge]:
        """Every call, in order and without its texts."""
        rows = self._db.execute(f"SELECT {', '.join(Charge._fields)} FROM calls ORDER BY rowid")
        return [Charge(*row) for row in rows]

    def tokens_by_owner(self, before_phase: float = math.inf) -> Counter[str]:
        """In and out together."""
        tokens = Counter[str]()
        for charge in self.charges():
            if charge.phase < before_phase:
                tokens[charge.owner] += charge.input_tokens + charge.output_tokens
        return tokens

    def tokens_of(self, candidates: Iterable[Candidate]) -> list[int]:
        """Each one's own. The first of a phase also bears those of the phase's choices."""
        tokens = self.tokens_by_owner()
        return [tokens[c.id] + tokens.pop(f"phase{c.phase}", 0) for c in candidates]

    def models(self) -> list[str]:
        return [row["model"] for row in self._db.query("SELECT DISTINCT model FROM calls")]


def _with(usage: Usage, call: Call) -> Usage:
    return Usage(
        calls=usage.calls + 1,
        input_tokens=usage.input_tokens + call.input_tokens,
        cached_tokens=usage.cached_tokens + call.cached_tokens,
        output_tokens=usage.output_tokens + call.output_tokens,
        estimated=usage.estimated or call.estimated,
        cost=usage.cost if call.cost is None else (usage.cost or 0) + call.cost,
    )


def _call(row: dict[str, Any]) -> Call:
    del row["tick"]
    return Call.model_validate(row | {"prompt": zlib.decompress(row["prompt"]).decode()})


def _usage(row: dict[str, Any]) -> Usage:
    return Usage(**{name: value for name, value in row.items() if value is not None})
