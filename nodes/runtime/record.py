"""The record as a run uses it: everything is looked up before it is done, and stored before use."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any, Literal

from pydantic_core import to_jsonable_python

from ...checkpoints.decisions import first_change
from ...checkpoints.place import Place
from ...checkpoints.records import Kind
from ...checkpoints.store import RunStore
from ...core.algorithm import Algorithm, Candidate
from ...core.errors import StableError
from ...core.questions import Question

Work = Callable[[], Awaitable[Any]]


class Decided(Exception):
    """An earlier revision of the method completed this offspring without this step."""


class RunRecord:
    """A replay puts a read-only one in its place."""

    writable = True

    def __init__(self, store: RunStore) -> None:
        self.store, self._records = store, store.records
        self.taken: set[str] = set()
        """The places whose decision is an earlier revision's, and was taken from the record."""

    def get(self, place: Place) -> Any:
        return self._records.get(place)

    def algorithm(self, keys: Mapping[str, str]) -> Algorithm:
        return self._records.algorithm(keys)

    def outcome(self, phase: int, name: str) -> Candidate:
        """An offspring that is complete, in the phase under way."""
        return self._records.unpack(self.get(Place(phase, "outcome", name)))

    def added(self, phase: int) -> dict[str, Algorithm]:
        return self.store.added(phase)

    def atomic(self) -> AbstractContextManager[object]:
        return self.store.atomic()

    def keep(self, algorithm: Algorithm, place: Place) -> dict[str, str]:
        """Store an algorithm's components, and give the keys that stand for it in the state."""
        if self.writable:
            self._records.put_algorithm(algorithm, place)
        return self._records.remember(algorithm)

    def set_status(self, status: Literal["paused", "finished"]) -> None:
        if self.writable:
            self.store.set_status(status)

    async def answer(self, place: Place, question: Question[Any], ask: Work) -> Any:
        return await self.recall(place, "answer", ask)

    async def recall(self, place: Place, kind: Kind, find_out: Work) -> Any:
        """What the run learns from outside: it is found out once."""
        if (value := self.get(place)) is None:
            self._missing(place)
            value = await find_out()
            self._records.put(place, kind, value)
        return value

    def settle(self, place: Place, kind: Kind, value: Any) -> Any:
        """What the run decides, as JSON data. A node that runs again must decide the same."""
        if (stored := self.get(place)) is None:
            self._missing(place)
            self._records.put(place, kind, value)
        elif change := first_change(stored, value):
            if self._is_taken(place):
                return stored
            self._differs(place, change)
        return to_jsonable_python(value)

    async def decide(self, place: Place, kind: Kind, work: Work) -> Any:
        """`settle` for a decision whose work an earlier revision may have done another way."""
        return self.get(place) if self._is_taken(place) else self.settle(place, kind, await work())

    def _is_taken(self, place: Place) -> bool:
        if older := self._records.is_older(place):
            self.taken.add(place.key)
        return older

    def _missing(self, place: Place) -> None:
        making = place.candidate and place.node != "update_archive"
        if making and self._is_taken(Place(place.phase, "outcome", place.candidate)):
            raise Decided

    def _differs(self, place: Place, change: str) -> None:
        raise StableError(
            f"{place.key} came out differently from the run's record: {change} To change a run's"
            " course, fork it."
        )
