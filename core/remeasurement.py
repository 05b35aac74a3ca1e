"""A run's candidates, measured again after its task has changed."""

from typing import Any

from .algorithm import Candidate, Evaluation, Value
from .task_info import TaskInfo

RESULT_FIELDS = {"source", "result", "loss", "same_as", "race"}
"""What measuring again can change in a candidate."""


class Remeasurement(Value):
    tick: int
    """It takes effect after the node of the main graph that has this tick."""
    reason: str
    measured: int
    """How many algorithms ran again."""
    before: TaskInfo
    """The task until then, which a replay needs."""
    repeats: int
    results: dict[str, dict[str, Any]]
    """By id, the `RESULT_FIELDS` of every candidate so far."""
    archive: list[str]
    default_time_limit: float | None

    @property
    def text(self) -> str:
        count = f"{self.measured} algorithm{' was' if self.measured == 1 else 's were'}"
        return f"{count} measured again, because {self.reason}."


def with_result(candidate: Candidate, result: Evaluation, task_info: TaskInfo) -> Candidate:
    loss = None if result.fitness is None else task_info.loss(result.fitness)
    source = "failed" if loss is None else "measured"
    changes = {"source": source, "result": result, "loss": loss, "same_as": None, "race": None}
    return candidate.model_copy(update=changes)
