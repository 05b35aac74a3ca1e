"""An experiment's result, as it is saved in `experiment.json`. Fitness is as the task gives it."""

from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from ...checkpoints.calls import Usage
from ...core.algorithm import Value
from ...core.errors import StableError
from ...core.settings import Settings

EXPERIMENT_FILE = "experiment.json"

Curve = tuple[tuple[int, float], ...]
"""The best measured fitness so far, as steps: each (x, fitness) holds until the next x.

x is evaluations or tokens. The last point marks where the search ended.
"""


class Spread(Value):
    mean: float
    sd: float | None
    """The sample standard deviation. None for a single run."""
    count: int
    """The runs that have this figure."""


class RunResult(Value):
    number: int
    """From 1. Runs of one number share their seed and their first population."""
    seed: int
    folder: str
    """Its name within the experiment's folder."""
    finished: bool
    search_fitness: float | None
    """The best that the search measured. It is partly luck."""
    audit_fitness: float | None
    """The champion's, on fresh seeds."""
    holdout_fitness: float | None
    usage: Usage
    """As if it had run alone: the calls for a shared first population are included."""
    cpu_seconds: float | None = None
    """Of the search's measurements, races and tuning, without builds or the audit."""
    fallbacks: int
    """Answers that rules gave because a model's were unusable."""
    by_evaluations: Curve
    by_tokens: Curve
    """Input and output tokens together. Empty if no model was called."""


class Figures(Value):
    """One row of the table."""

    search: Spread | None = None
    audited: Spread | None = None
    holdout: Spread | None = None


class MethodResult(Figures):
    """One method on one task. Only finished runs count in its figures and curves."""

    method: str
    runs: tuple[RunResult, ...] = ()
    """Those that have begun."""
    calls: Spread | None = None
    tokens: Spread | None = None
    cpu_seconds: Spread | None = None
    by_evaluations: Curve = ()
    """The median over the runs, like the next."""
    by_tokens: Curve = ()

    @property
    def finished(self) -> int:
        return sum(run.finished for run in self.runs)


class TaskResult(Value):
    name: str
    maximize: bool
    fingerprint: str
    """Of the task and of the user's own starting algorithms."""
    start: Figures = Figures()
    """The best starting algorithm's."""
    methods: tuple[MethodResult, ...] = ()


class ExperimentResult(Value):
    status: Literal["paused", "finished"]
    reason: str | None = None
    """Why it paused."""
    designer: str
    """Who wrote the algorithms, in words for a caption."""
    offline: bool
    """No model was used."""
    settings: Settings
    """Those that all runs share. Each has its own `method`, and run k has `seed` + k - 1."""
    tasks: tuple[TaskResult, ...]
    spent: Usage | None = None
    """By all runs, finished or not. A call that several runs share counts once."""


def read_experiment(folder: Path) -> ExperimentResult:
    path = folder / EXPERIMENT_FILE
    try:
        return ExperimentResult.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except (ValidationError, UnicodeDecodeError):
        raise StableError(f"{path} is damaged, or is not an experiment's result.") from None
