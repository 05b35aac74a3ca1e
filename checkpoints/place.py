"""Places in a run. Everything that a run learns or decides is stored under one."""

from collections import ChainMap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ..core.methods import METHODS
from ..core.methods.method import Method

# The order, within a phase, of the main graph's nodes that all methods have. A method's own come
# from 1 to 3. `start` only runs between phases.
_STAGES = {
    "initialize": 0,
    "upper": 0,
    "lower": 0,
    "offspring": 4,
    "update_archive": 5,
    "start": 5,
    "audit": 6,
}
TICKS_PER_PHASE = 10
BETWEEN_PHASES = ("start", "update_archive", "audit")


def tick(phase: int, node: str) -> int:
    """A number that grows along the main graph. A fork keeps what has a tick up to its own."""
    return phase * TICKS_PER_PHASE + _stages()[node]


def check_stages(method: Method, nodes: Iterable[str]) -> None:
    """A stored place has only its node's name, so all methods must give that name one stage."""
    if missing := sorted(set(nodes) - _STAGES.keys() - method.stages.keys()):
        raise ValueError(f"`stages` of the method {method.name} lacks {', '.join(missing)}.")
    for node, stage in method.stages.items():
        if stage != (usual := _stages()[node]):
            raise ValueError(f"{node} of {method.name} is at {stage}, but has {usual} elsewhere.")


def _stages() -> Mapping[str, int]:
    return ChainMap(_STAGES, *(dict(method.stages) for method in METHODS.values()))


@dataclass(frozen=True)
class Place:
    phase: int
    node: str
    candidate: str | None = None
    """Set inside an offspring's subgraph."""
    detail: str = ""

    @property
    def key(self) -> str:
        """Such as `phase3/select` or `A17/repair/1`."""
        parts = (self.candidate or f"phase{self.phase}", self.node, self.detail)
        return "/".join(part for part in parts if part)

    @property
    def tick(self) -> int:
        inside = self.candidate and self.node not in _stages()
        return tick(self.phase, "offspring" if inside else self.node)
