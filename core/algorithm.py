"""Components, algorithms, and the candidates of a search."""

import hashlib
import json
from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, computed_field

from .code.languages import PYTHON
from .code.syntax import code_digest

Level = Literal["initial", "upper", "lower"]
Source = Literal["measured", "inherited", "duplicate", "failed"]
Cause = Literal[
    "exception", "invalid", "time", "memory", "crash", "output", "budget", "build", "reply"
]
"""Of a failure. `reply` means that the model gave no code."""


class Value(BaseModel):
    """Immutable data that goes to and from JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid")


def digest(data: object) -> str:
    """A short, stable name for JSON data."""
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]


class Component(Value):
    code: str
    """The source of one module, which defines the component's function, or a program's region."""
    idea: str = ""
    language: str = PYTHON

    @property
    def code_hash(self) -> str:
        return code_digest(self.code, self.language)

    def changed(self, *, code: str | None = None, idea: str | None = None) -> "Component":
        code, idea = self.code if code is None else code, self.idea if idea is None else idea
        return Component(code=code, idea=idea, language=self.language)


class Insight(Value):
    """How one component fares within one algorithm."""

    strength: str = ""
    drawback: str = ""


class Algorithm(Value):
    components: dict[Annotated[str, Field(pattern=r"^\w+$")], Component]
    """By function name, in the task's order. Like ids, the names end up in file names."""

    @property
    def code(self) -> dict[str, str]:
        return {name: component.code for name, component in self.components.items()}

    @property
    def code_hash(self) -> str:
        """Equal for algorithms that differ only in comments, docstrings, layout or ideas."""
        return digest({name: part.code_hash for name, part in self.components.items()})

    def text(self, space: str | None = None) -> str:
        """One component's code, or the whole algorithm's."""
        return self.components[space].code if space else "\n\n".join(self.code.values())

    def differences(self, other: "Algorithm") -> list[str]:
        """The components whose code is not the other's."""
        theirs = other.components
        return [n for n, part in self.components.items() if part.code_hash != theirs[n].code_hash]

    def replacing(self, components: Mapping[str, Component]) -> "Algorithm":
        return Algorithm(components={**self.components, **components})


class Diagnostics(Value):
    """What there is to know of an algorithm's run on one instance, beside its score."""

    size: str = ""
    """Of the instance, as `solve` got it."""
    metrics: dict[str, float | str] = {}
    feedback: str = ""
    printed: str = ""
    """The end of what the candidate printed."""


class Evaluation(Value):
    """An algorithm's results over several seeds. One failure fails the whole."""

    seeds: tuple[int, ...] = ()
    fitness: float | None = None
    """As the task defines it: the mean over seeds and instances."""
    by_seed: tuple[float, ...] = ()
    by_instance: tuple[float, ...] = ()
    scores: tuple[tuple[float, ...], ...] = ()
    """For each seed, the score on each instance."""
    cpu_seconds: float = 0.0
    """The slowest seed's."""
    component_seconds: dict[str, float] = {}
    """The CPU time within each component, in the slowest seed."""
    diagnostics: tuple[Diagnostics, ...] = ()
    """By instance: numbers are the seeds' mean, and texts are the first seed's."""
    cause: Cause | None = None
    error: str | None = None


class Race(Value):
    """An offspring against the incumbent, on the same seeds."""

    rival: str
    seeds: int
    """How many were fresh. With none, the figures are from the seeds that all candidates share."""
    gain: float
    """The mean of the seeds' differences. Positive is better, whichever way the task scores."""
    standard_error: float | None
    """None from a single seed."""
    won: bool


class Candidate(Value):
    """An algorithm that a search made, and what became of it."""

    model_config = ConfigDict(extra="ignore")  # its JSON has the computed fields too

    id: str = Field(pattern=r"^A[0-9]+$")
    phase: int
    slot: int
    level: Level
    operator: str
    """`start`, `write`, or one of its method's `operators`."""
    name: str | None = None
    """The name of a starting algorithm."""
    parents: tuple[str, ...] = ()
    space: str | None = None
    """At the lower level, the component that was evolved."""
    host: str | None = None
    """At the lower level, the algorithm that the new component was put in."""
    algorithm: Algorithm
    """Has no components if the reply held no code."""
    code_hash: str
    source: Source
    evaluated: bool = False
    """Whether it used one of the budget's evaluations."""
    result: Evaluation = Evaluation()
    """An heir's has only the fitness, and a duplicate's not even that."""
    loss: float | None = None
    """The fitness with its sign set so that lower is better. Ranking uses this."""
    same_as: str | None = None
    """The parent whose fitness an heir has, or the algorithm that a duplicate repeats."""
    insights: dict[str, Insight] = {}
    repairs: int = 0
    change: str = ""
    """What sets it apart from its first parent, in its maker's words."""
    race: Race | None = None
    tuning_passes: int = 0
    """Those that tuning its constants took."""

    @computed_field
    @property
    def fitness(self) -> float | None:
        return self.result.fitness

    @computed_field
    @property
    def error(self) -> str | None:
        return self.result.error
