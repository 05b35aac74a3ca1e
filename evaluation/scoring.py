"""Calling the task's own functions for one instance, and deciding who is to blame if they fail."""

import json
import math
import numbers
import reprlib
from collections.abc import Callable, Sized
from contextlib import suppress
from typing import Any

import numpy as np
from pydantic_core import to_json

from ..core.errors import TaskError, UsageError
from ..sandbox import codec
from ..sandbox.candidate.failures import Failure
from ..sandbox.candidate.process import CandidateProcess, Received
from ..sandbox.candidate.shipping import Unshippable
from ..sandbox.seeding import seed_everything
from ..tasks.task import InvalidSolution, Score, Task
from .copying import fresh
from .loading import user_traceback
from .programs.process import ProgramProcess

WORST = 1e300
"""A score beyond this, such as the largest float as a penalty, is cut so that it can be summed."""
MOST_SOLUTION_BYTES = 4 << 20
_VAST = 1e150
"""The square of a larger number overflows."""
_SPARE_EMPTY_BATCHES = 100
_BLAME = "If the candidate is at fault, raise InvalidSolution there: it then fails alone."
_PATHS = "It runs in a temporary folder, so start paths from `Path(__file__).parent`."


class InstanceRun:
    """One instance, from `prepare` to `score`.

    Each of the task's functions gets a copy. Only the oracle's changes last, until the score.
    """

    def __init__(
        self, task: Task, name: str, instance: Any, calibration: dict[str, Any] | None = None
    ) -> None:
        self.name = name
        self._task = task
        self._instance = self._original = instance
        """The original is kept, since its end could close what the copies share with it."""
        self._calibration = calibration or {}
        self._history: list[tuple[Received, bytes]] = []
        self._spent = self._empty_batches = 0

    def calibrate(self) -> dict[str, Any]:
        assert self._task.calibrate
        seed_everything("calibration")
        try:
            result = self._call("calibrate", self._task.calibrate, fresh(self._instance))
            result = self._json("calibrate", result)
        except (TaskError, Failure) as error:
            raise UsageError(str(error)) from None
        if not isinstance(result, dict):
            raise UsageError(f"`calibrate` must return a dict, not {reprlib.repr(result)}.")
        return result

    def play(self, process: CandidateProcess | ProgramProcess, seed: int) -> None:
        task = self._task
        if task.prepare:
            self._instance = self._call("prepare", task.prepare, fresh(self._instance), seed)
        shown = self._instance
        if task.reveal:
            shown = self._call("reveal", task.reveal, fresh(shown))
        self.shown = shown
        if task.oracle:  # also after `prepare`, which may have taken its result from a cache
            self._original, self._instance = self._instance, fresh(self._instance)
        try:
            self._solution = process.solve(shown, self._answer if task.oracle else None)
        except Unshippable as error:
            raise TaskError(
                f"Instance {self.name} cannot be sent to a candidate's process: {error}. "
                "Use `reveal` to send only what `solve` needs."
            ) from None

    def score(self) -> Score:
        try:
            return self._checked(self._on_solution("score", self._task.score))
        except TaskError:
            solution = self._solution.copy()
            if solution is None and self._task.oracle is None:
                raise Failure("invalid", "The result is None. Is a `return` missing?") from None
            _blame_wild_numbers("The solution", solution)
            _blame_wild_numbers("A query", [query.copy() for query, _ in self._history])
            raise

    def solution_text(self, score: Score) -> str | None:
        """The solution as JSON, unless that is too large."""
        kept = score.solution
        if kept is None:
            kept = self._solution.copy()
            if self._task.oracle:  # the queries may be all that there is to it
                kept = {"solution": kept, "history": self._pairs()}
        with suppress(ValueError):  # such as half of a surrogate pair, in a candidate's text
            text = to_json(kept, fallback=_data, bytes_mode="base64", inf_nan_mode="strings")
            return text.decode() if len(text) <= MOST_SOLUTION_BYTES else None
        return None

    def sketch(self) -> Any:
        assert self._task.sketch
        return self._json("sketch", self._on_solution("sketch", self._task.sketch))

    def _answer(self, received: Received) -> bytes:
        assert self._task.oracle
        query = received.copy()
        self._charge(query)
        try:
            answer = self._call("oracle", self._task.oracle.function, self._instance, query)
        except TaskError:
            if query is None:
                raise Failure("invalid", "A query is None. Is a `return` missing?") from None
            _blame_wild_numbers("A query", received.copy())
            raise
        try:
            encoded = codec.encode(answer)
        except codec.NotPlain as error:
            raise TaskError(f"The oracle must answer with plain data, not {error}.") from None
        self._history.append((received, encoded))
        return encoded

    def _charge(self, query: Any) -> None:
        """A refusal ends the child from here, so there is nothing for it to catch."""
        oracle = self._task.oracle
        assert oracle
        if oracle.batch and (not isinstance(query, Sized) or getattr(query, "ndim", 1) == 0):
            raise Failure("invalid", "A query must be a list or an array of points.")
        cost = len(query) if oracle.batch else 1
        self._spent += cost
        self._empty_batches += cost == 0
        if self._spent > oracle.budget:
            raise Failure(
                "budget", f"The code went past the budget of {oracle.budget} evaluations."
            )
        if self._empty_batches > oracle.budget + _SPARE_EMPTY_BATCHES:
            raise Failure("budget", "The code kept asking to evaluate no points.")

    def _on_solution(self, field: str, function: Callable[..., Any]) -> Any:
        arguments = [fresh(self._instance), self._solution.copy()]
        if self._task.oracle:
            arguments.append(self._pairs())
        return self._call(field, lambda: function(*arguments, **fresh(self._calibration)))

    def _pairs(self) -> list[tuple[Any, Any]]:
        return [(query.copy(), codec.decode(raw)) for query, raw in self._history]

    def _call(self, field: str, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except InvalidSolution as error:
            raise Failure("invalid", str(error) or "The solution is not valid.") from None
        except UsageError as error:
            raise TaskError(str(error)) from None
        except BaseException as error:
            hint = _BLAME if field in ("score", "oracle") else ""
            hint = _PATHS if isinstance(error, FileNotFoundError) else hint
            heading = f"The task's `{field}` failed on instance {self.name}."
            raise TaskError(f"{heading}\n{user_traceback(error)}\n{hint}".strip()) from None

    def _checked(self, given: Any) -> Score:
        value = max(-WORST, min(self._number(given), WORST))
        return Score(value, **vars(given)) if isinstance(given, Score) else Score(value)

    def _number(self, score: Any) -> float:
        value = codec.with_nan(score)
        if isinstance(value, np.ndarray | np.bool_) and value.size == 1:
            value = value.item()
        if isinstance(value, numbers.Real) and -math.inf < _as_float(value) < math.inf:
            return float(value)
        raise TaskError(
            f"The task's `score` gave {reprlib.repr(score)} on instance {self.name}, "
            f"but must give a finite number. {_BLAME}"
        )

    def _json(self, field: str, value: Any) -> Any:
        try:
            return json.loads(json.dumps(value, allow_nan=False, default=_listed))
        except (TypeError, ValueError) as error:
            raise TaskError(
                f"The task's `{field}` must give JSON data, but on instance {self.name}: {error}"
            ) from None


def _listed(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return codec.with_nan(value).tolist()
    raise TypeError(f"it has a {type(value).__name__}")


def _data(value: Any) -> Any:
    return _listed(value) if isinstance(value, np.ndarray | np.generic) else str(value)


def _as_float(value: Any) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf


def _blame_wild_numbers(what: str, value: Any) -> None:
    if _is_wild(value):
        raise Failure("invalid", f"{what} has NaN, infinity or a vast number.") from None


def _is_wild(value: Any) -> bool:
    if isinstance(value, np.ndarray | np.inexact) and value.dtype.kind in "fc":
        return not np.all(np.abs(value) < np.float64(_VAST))
    if isinstance(value, np.ndarray):
        return value.dtype == object and any(map(_is_wild, value.flat))
    if isinstance(value, dict):
        return any(map(_is_wild, value.values()))
    if isinstance(value, list | tuple | set | frozenset):
        return any(map(_is_wild, value))
    return isinstance(value, int | float) and not abs(value) < _VAST
