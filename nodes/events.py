"""What a run tells its listener while it works."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..checkpoints.calls import Call, Usage
from ..core.algorithm import Candidate
from ..core.settings import Settings
from ..core.task_info import TaskInfo


@dataclass(frozen=True)
class Opened:
    """The first event."""

    folder: Path
    task_info: TaskInfo
    settings: Settings
    candidates: tuple[Candidate, ...]
    usage: Usage
    confinement: str | None
    """The mechanism; None if candidates run unconfined."""


@dataclass(frozen=True)
class Pausing:
    """No new work starts; what is in flight is being finished."""

    reason: str


@dataclass(frozen=True)
class NodeRan:
    node: str
    phase: int
    candidate: str | None
    """With `slot`, set inside an offspring's subgraph."""
    slot: int | None
    changes: dict[str, tuple[object, object]]
    """By key of the state, its value before and after."""
    calls: tuple[Call, ...]
    usage: Usage
    """The whole run's, so far."""


@dataclass(frozen=True)
class Busy:
    """What is in flight."""

    calls: int
    measurements: int


@dataclass(frozen=True)
class Delivered:
    """An offspring is complete. It may yet prove to be the twin of another in its phase."""

    candidate: Candidate


Event = Opened | Pausing | NodeRan | Busy | Delivered
Listener = Callable[[Event], None]
