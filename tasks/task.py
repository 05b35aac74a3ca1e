"""The public interface of a task. The built-in tasks use it and nothing else."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, SupportsFloat

Code = Callable[..., Any] | str | Path
"""A component's source: a function in the task's file, a module's text, or a module's path.

The first docstring in it is taken as the component's idea.
"""


class InvalidSolution(Exception):
    """Raised by `solve`, `score` or an oracle to fail this candidate alone.

    The model sees the message, and repairs its code from it.
    """


class Score(float):
    """A number that also tells the model why it is that number. `score` may return one."""

    metrics: Mapping[str, Any]
    """Named figures of this solution. Numbers are averaged over the seeds."""
    feedback: str
    solution: Any
    """Plain data to keep in place of what `solve` returned, if this score is the best yet."""

    def __new__(
        cls,
        value: SupportsFloat,
        metrics: Mapping[str, Any] | None = None,
        feedback: str | None = None,
        solution: Any = None,
    ) -> Self:
        if not isinstance(metrics, Mapping | None) or not isinstance(feedback, str | None):
            raise TypeError(
                "A Score takes a number, a dict as `metrics`, and a text as `feedback`."
            )
        self = super().__new__(cls, value)
        self.metrics, self.feedback, self.solution = dict(metrics or {}), feedback or "", solution
        return self

    @property
    def value(self) -> float:
        return float(self)


@dataclass(frozen=True)
class ComponentSpec:
    """One function that the search designs."""

    signature: str
    """Such as `priority(item, bins) -> scores`. It gives the component its name."""
    purpose: str
    start: Code | None = None


@dataclass(frozen=True)
class Oracle:
    """A function that stays outside the candidate's process, with a budget of calls."""

    function: Callable[[Any, Any], Any]
    """`function(instance, query) -> answer`. Queries and answers are plain data or arrays."""
    budget: int
    """For each instance."""
    batch: bool = False
    """If true, a query costs `len(query)` instead of 1."""


@dataclass(frozen=True, kw_only=True)
class Task:
    description: str
    """For the model: the problem, how the components are used, and what is scored."""
    components: Sequence[ComponentSpec]
    train: Sequence[Any] | Mapping[str, Any]
    """Instances of any type. A mapping names them for people; the model never sees a name."""
    holdout: Sequence[Any] | Mapping[str, Any] = ()
    """Instances for the final audit only."""
    solve: Callable[..., Any]
    """`solve(algorithm, instance, rng) -> solution`, run in the candidate's process.

    `algorithm` has one attribute per component. The solution is plain data or arrays. With an
    oracle there is a fourth argument, `oracle(query) -> answer`.
    """
    score: Callable[..., float]
    """`score(instance, solution)`, run outside it. Fitness is the mean score.

    With an oracle there is a third argument, the list of (query, answer) pairs.
    """
    maximize: bool = False
    score_name: str = ""
    """For reports: what a score is, with its unit. Such as `mean delay, in minutes`."""
    context: Sequence[str | Path | Callable[..., Any]] | None = None
    """Files, functions and classes that the model reads. By default, `solve` with its helpers."""
    oracle: Oracle | None = None
    trial: Sequence[Any] = ()
    """Instances for the quick run that finds broken code; by default the first of `train`."""
    time_limit: float | None = None
    """CPU seconds for one pass over the training instances."""
    files: Sequence[str | Path] = ()
    """Files and folders that candidates may read, relative to the task's file."""
    preload: Sequence[str] = ()
    """Slow modules that components use, imported once instead of once per candidate."""
    starters: Mapping[str, Mapping[str, Code]] = field(default_factory=dict)
    """Whole starting algorithms by name, beside the one that the components' `start` make."""
    named: Mapping[str, Mapping[str, Code]] = field(default_factory=dict)
    """Algorithms that users can name but a search does not start from."""
    prepare: Callable[[Any, int], Any] | None = None
    """`prepare(instance, seed) -> instance`, for instances that vary with the seed."""
    reveal: Callable[[Any], Any] | None = None
    """`reveal(instance)` is what `solve` gets instead of the instance."""
    calibrate: Callable[[Any], dict[str, Any]] | None = None
    """`calibrate(instance)` runs once per run. Its result, JSON data, is stored with the run and
    given to `score` as keyword arguments."""
    sketch: Callable[..., Any] | None = None
    """Takes the arguments of `score`, and gives JSON data for the report to draw."""
