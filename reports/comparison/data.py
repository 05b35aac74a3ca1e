"""What `stable compare` found, with every run's value. It is saved as `comparison.json`."""

from pathlib import Path
from typing import Literal, Self

from pydantic import ValidationError

from ...core.algorithm import Value
from ...core.errors import UsageError
from ...tasks.registry import PROTOCOLS

COMPARISON = "comparison.json"

Indicator = Literal["igd+", "hv"]
Mark = Literal["+", "-", "="]
"""The marked algorithm is better than the first, worse than it, or not shown to differ."""


class Conditions(Value):
    task: str
    indicator: Indicator
    runs: int
    evaluations: int
    population: int
    """In the surrogate task, the size of the starting sample."""
    seed: int
    time_limit: float
    """CPU seconds for one run of an algorithm made of components."""

    @property
    def population_noun(self) -> str:
        return PROTOCOLS[self.task].population_noun

    @property
    def maximize(self) -> bool:
        return self.indicator == "hv"


class Entrant(Value):
    """One of the algorithms that ran."""

    name: str
    source: str
    """As the user gave it."""
    code_hash: str
    population: int
    trained_on: tuple[str, ...] | None
    """The problems that its search scored it on; None if that is not known."""
    reconstruction: str | None = None
    """For a published algorithm of which part had to be inferred, a sentence that says which."""

    @property
    def label(self) -> str:
        """Its name wherever a reader sees it."""
        return f"{self.name} (reconstruction)" if self.reconstruction else self.name


class Outcome(Value):
    """One run."""

    seed: int
    status: Literal["scored", "infeasible", "failed"]
    value: float | None = None
    """Only a scored run has one."""
    error: str | None = None
    cpu_seconds: float = 0.0


class Cell(Value):
    """One algorithm's runs on one problem. Mean, sd and median are of the scored runs."""

    algorithm: str
    problem: str
    trained: bool
    outcomes: tuple[Outcome, ...]
    mean: float | None
    sd: float | None
    median: float | None
    infeasible: int
    failed: int
    p_value: float | None
    """Against the first algorithm, uncorrected. None for that one, and if the runs are too few."""
    mark: Mark | None
    """After the correction for the number of pairs."""
    best: bool
    """It has the fewest unscored runs on the problem, and among those the best mean."""


class Pair(Value):
    """The test of two algorithms on one problem."""

    problem: str
    algorithms: tuple[str, str]
    p_value: float
    corrected: float
    """By Holm's method, for the number of pairs on this problem."""
    winner: str | None
    """None if no difference was shown."""


class Figure(Value):
    """A cell of the paper's tables: published, and not rerun. None where the paper has NaN."""

    algorithm: str
    problem: str
    mean: float | None
    sd: float | None


class Comparison(Value):
    protocol: Conditions
    problems: tuple[str, ...]
    algorithms: tuple[Entrant, ...]
    """The table marks the others against the first."""
    cells: tuple[Cell, ...]
    pairs: tuple[Pair, ...] = ()
    """Every pair on every problem, or none if the runs are too few to test."""
    totals: dict[str, dict[Mark, int]]
    """For each algorithm that has marks, how many of each."""
    published: tuple[Figure, ...] = ()

    def cell(self, algorithm: str, problem: str) -> Cell:
        return next(c for c in self.cells if (c.algorithm, c.problem) == (algorithm, problem))

    def between(self, one: str, other: str) -> list[Pair]:
        return [pair for pair in self.pairs if {*pair.algorithms} == {one, other}]

    def wins(self, one: str, other: str) -> int:
        """The problems on which `one` is significantly better than `other`."""
        return sum(pair.winner == one for pair in self.between(one, other))

    def label(self, algorithm: str) -> str:
        return next(entrant.label for entrant in self.algorithms if entrant.name == algorithm)

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            return cls.model_validate_json((folder / COMPARISON).read_bytes())
        except (OSError, ValidationError) as error:
            raise UsageError(f"{folder} holds no readable comparison: {error}") from None
