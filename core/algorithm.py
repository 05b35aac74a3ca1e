"""Components, algorithms, and the candidates of a search."""

import hashlib
import json
from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, computed_field

from .code.syntax import code_digest

Level = Literal["initial", "upper", "lower"]
Source = Literal["measured", "inherited", "duplicate", "failed"]
Cause = Literal["exception", "invalid", "time", "memory", "crash", "output", "budget", "reply"]
"""Of a failure. `reply` means that the model gave no code."""


class Value(BaseModel):
    """Immutable data that goes to and from JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid")


def digest(data: object) -> str:
    """A short, stable name for JSON data."""
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]


class Component(Value):
    code: str
    """The source of one module, which defines the component's function."""
    idea: str = ""

    @property
    def code_hash(self) -> str:
        return code_digest(self.code)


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

    def replacing(self, components: Mapping[str, Component]) -> "Algorithm":
        return Algorithm(components={**self.components, **components})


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
    cause: Cause | None = None
    error: str | None = None


class Candidate(Value):
    """An algorithm that a search made, and what became of it."""

    model_config = ConfigDict(extra="ignore")  # its JSON has the computed fields too

    id: str = Field(pattern=r"^A[0-9]+$")
    phase: int
    slot: int
    level: Level
    operator: str
    """`start`, `write`, `mutation`, or a crossover branch of `core.methods.operator`."""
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

    @computed_field
    @property
    def fitness(self) -> float | None:
        return self.result.fitness

    @computed_field
    @property
    def error(self) -> str | None:
        return self.result.error
