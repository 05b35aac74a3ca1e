"""What the search knows of a task: plain data, stored with the run."""

from typing import Literal

from pydantic import JsonValue

from .algorithm import Algorithm, Cause, Component, Diagnostics, Value
from .code.languages import PYTHON
from .program import ProgramInfo

Split = Literal["trial", "train", "holdout"]

SCORING_REVISION = 2
"""Raise it when a change to this package can move any algorithm's score, on any task."""


class TaskRef(Value):
    """How to load a task."""

    source: str
    """The name of a built-in task, or the absolute path of a Python file."""
    options: dict[str, JsonValue] = {}
    """Keyword arguments for a built-in task, such as `train` and `holdout`."""


class ComponentInfo(Value):
    """One of the task's components, as the model is told of it."""

    name: str
    signature: str
    purpose: str
    start: Component | None = None
    """The component's own starting code, if the task gives one."""


class TaskInfo(Value):
    name: str
    description: str
    components: tuple[ComponentInfo, ...]
    context: dict[str, str] = {}
    """By title, the texts that the model reads beside the description."""
    program: ProgramInfo | None = None
    starters: dict[str, Algorithm]
    named: dict[str, Algorithm] = {}
    """Algorithms that users can name but a search does not start from."""
    train: tuple[str, ...]
    """The instances' names. They are for people, and never go in a prompt."""
    holdout: tuple[str, ...] = ()
    maximize: bool = False
    score_name: str = ""
    time_limit: float | None = None
    calibration: dict[str, list[dict[str, JsonValue]]] = {}
    """By split, what `Task.calibrate` gave for each instance."""
    fingerprint: str
    """Of the code in the task's file, and of a built-in task's options. `Inputs` has the rest."""
    revision: int = 1
    """The `SCORING_REVISION` of the version that described it."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(info.name for info in self.components)

    def language(self, component: str | None = None) -> str:
        """That of a component, or of the first."""
        return self.program.regions[component or self.names[0]].language if self.program else PYTHON

    def loss(self, fitness: float) -> float:
        return -fitness if self.maximize else fitness


class Inputs(Value):
    """What a task's scores depend on beside its own file: data, modules, programs, libraries."""

    folder: str = ""
    """The task's, so that the files can be found after it was moved or copied."""
    digests: dict[str, str | None] = {}
    """By absolute path, or by a phrase for what is no file. None marks the task's own output."""

    def agrees_with(self, other: "Inputs") -> bool:
        shared = self.digests.items()
        return all(ours is None or other.digests.get(name) in (ours, None) for name, ours in shared)


class Solution(Value):
    """One that beat all earlier solutions of its instance."""

    number: int
    """The instance's, from 0."""
    score: float
    text: str | None
    """As JSON. None if it was too large to keep."""


class Measurement(Value):
    """One algorithm's result on one split with one seed."""

    scores: tuple[float, ...] = ()
    """One per instance; empty after a failure."""
    cpu_seconds: float = 0.0
    cause: Cause | None = None
    error: str | None = None
    """What went wrong, in words that a model can repair from. It never names an instance."""
    sketches: tuple[JsonValue, ...] = ()
    """If asked for, what `Task.sketch` gave for each instance."""
    component_seconds: dict[str, float] = {}
    diagnostics: tuple[Diagnostics, ...] = ()
    """If asked for, one per instance."""
    solutions: tuple[Solution, ...] = ()
    """If asked for. A run stores them apart from its measurements."""
