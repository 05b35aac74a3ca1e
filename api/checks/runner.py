"""Measuring for `check`, where a failure of the task is a finding and not the end."""

import time
from dataclasses import dataclass

from ...core.algorithm import Algorithm
from ...core.errors import StableError
from ...core.evaluator import STARTER_TIME_LIMIT, time_limit
from ...core.seeds import seeds
from ...core.settings import Settings
from ...core.task_info import Split, TaskInfo
from ...evaluation.client import TaskClient
from .findings import Tell

SPLITS: dict[Split, str] = {"trial": "trial", "train": "training", "holdout": "held-out"}
MOST_INSTANCES = 50
"""Of one split, that are tried one by one."""
_CURES = {"time": " Or raise --time-limit.", "memory": " Or raise --memory-mb."}


@dataclass(frozen=True)
class CheckResult:
    scores: tuple[float, ...] = ()
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    cause: str | None = None
    """A `Measurement.cause`, or `task` if the task's own code failed."""
    error: str = ""


class CheckRunner:
    def __init__(
        self, client: TaskClient, task_info: TaskInfo, settings: Settings, tell: Tell
    ) -> None:
        self.client, self.task_info, self.tell = client, task_info, tell
        self.limit = time_limit(settings, task_info, STARTER_TIME_LIMIT)
        self.seeds = seeds(settings.seed, "evaluation", min(max(settings.repeats, 3), 10))
        self.errors: set[str] = set()
        """Those that have been reported."""

    async def measure(
        self, algorithm: Algorithm, split: Split, repeat: int = 0, only: int | None = None
    ) -> CheckResult:
        began = time.monotonic()
        try:
            result = await self.client.measure(
                self.task_info, algorithm, split, self.seeds[repeat], self.limit, only=only
            )
        except StableError as error:
            return CheckResult(cause="task", error=str(error))
        seconds = time.monotonic() - began
        return CheckResult(
            result.scores, seconds, result.cpu_seconds, result.cause, result.error or ""
        )

    async def one_by_one(self, algorithm: Algorithm, split: Split) -> dict[str, CheckResult]:
        """By name. The trial instances have none, so they are run together."""
        if split == "trial":
            return {"": await self.measure(algorithm, split)}
        names = (self.task_info.train if split == "train" else self.task_info.holdout)[
            :MOST_INSTANCES
        ]
        return {name: await self.measure(algorithm, split, only=i) for i, name in enumerate(names)}

    def fail(self, heading: str, outcome: CheckResult) -> None:
        """An error is spelled out once, however many algorithms meet it."""
        if outcome.error in self.errors:
            return self.tell("failed", f"{heading}, with an error that is shown above.")
        self.errors.add(outcome.error)
        cure = _CURES.get(outcome.cause or "", "")
        if outcome.cause == "exception" and "PermissionError" in outcome.error:
            cure = "\nIf `solve` or a component needs a file, list it in the task's `files`."
        self.tell("failed", f"{heading}:\n{outcome.error}{cure}")
