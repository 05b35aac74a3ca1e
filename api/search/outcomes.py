"""How `run`, `resume` and `step` end, beside returning a summary."""

from dataclasses import dataclass

from ...core.errors import StableError
from ...nodes.events import NodeRan
from .summary import Summary


class RunPaused(StableError):
    """A fault or a limit paused the run. It can be resumed."""

    def __init__(self, summary: Summary) -> None:
        super().__init__(summary.reason)
        self.summary = summary


class RunInterrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM paused the run. It can be resumed."""

    def __init__(self, summary: Summary) -> None:
        super().__init__()
        self.summary = summary


@dataclass(frozen=True)
class Stepped:
    ran: list[NodeRan]
    next: list[str]
    """The nodes that wait to run; none if the run has finished."""
    summary: Summary
