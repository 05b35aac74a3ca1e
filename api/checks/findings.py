"""What `check` gives."""

from collections.abc import Callable
from typing import Literal

from ...core.algorithm import Value
from ...core.forecast import Forecast

Status = Literal["ok", "note", "warning", "failed"]


class Finding(Value):
    part: Literal["confinement", "model", "task"]
    status: Status
    text: str
    """For a warning or a failure, it ends with the cure."""


Tell = Callable[[Status, str], None]


class Checked(Value):
    ok: bool
    """Nothing failed. There may be warnings."""
    findings: list[Finding]
    seconds_per_evaluation: float | None = None
    """With all its seeds, on one worker. The oracle's and the score's time are included."""
    seed_noise: float | None = None
    """The standard deviation of one seed's fitness."""
    estimate: Forecast | None = None
    candidate_seconds: float | None = None
    """A full run's time for evaluations, trials and the audit, on all its workers."""
    model_seconds: float | None = None
    """A full run's time for replies, at an assumed speed."""
