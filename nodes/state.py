"""The graph's typed state. It holds ids and small values; the run's record holds the rest.

A node returns the keys that it changes, so a state's type is also that of its updates.
"""

from typing import Annotated, Any

from typing_extensions import TypedDict  # pydantic, in Studio, refuses Python 3.11's own

from ..core.algorithm import Level, Source
from ..core.settings import AuditMode


def gather(so_far: list[str], arrived: list[str]) -> list[str]:
    """Offspring join in slot order. An empty update clears the list for the next phase."""
    return so_far + arrived if arrived else []


class _HasDraft(TypedDict, total=False):
    draft: dict[str, str]
    """The keys of its components in the record. It is empty until it has any."""


class Plan(_HasDraft):
    """How one offspring is to be made."""

    id: str
    slot: int
    operator: str
    name: str | None
    parents: list[str]
    space: str | None
    """The component that is varied, at the lower level. None for a whole algorithm."""


class NextPhase(TypedDict):
    """What the settings say of the next phase. The conditional edge reads it."""

    budget: int
    levels: list[str]
    newcomers: bool
    """Starting algorithms are waiting to be evaluated or written."""
    audit: AuditMode


class Seal(TypedDict):
    """How a node left the state, so that the next can tell whether someone has edited it."""

    place: list[Any]
    """The fields of the node's `Place`."""
    checksums: dict[str, int]


class NoInput(TypedDict):
    """The graph takes `{}`: the task and settings come with its context."""


class OffspringOutput(TypedDict, total=False):
    offspring: Annotated[list[str], gather]
    """The ids of this phase's offspring that are complete."""


class SearchState(OffspringOutput, total=False):
    node: str
    """The node of the main graph that ran last."""
    phase: int
    """From 1. A phase makes a batch of offspring, then updates the archive."""
    level: Level
    turn: int
    """Upper and lower phases so far."""
    made: int
    """Candidates so far."""
    used: int
    """Evaluations so far."""
    default_time_limit: float | None
    archive: list[str]
    """Best first."""
    best_fitness: float | None
    """That of the archive's best measured algorithm."""
    outlook: NextPhase
    """What the settings say of the next phase. Stored checkpoints fix the key's name."""
    parents: list[str]
    cluster_counts: list[int]
    """k for whole algorithms, or for each component space."""
    plans: list[Plan]
    champion: str | None
    scale: int
    """How often the run had been measured again by this point."""
    seal: Seal


class NicheState(SearchState, total=False):
    """PartEvo's main graph."""

    niches: list[list[str]]
    """Each is best first, and keeps the size that it began with."""
    unplaced: list[str]
    """Starting algorithms that are in no niche yet."""


class OffspringUpdate(_HasDraft, OffspringOutput, total=False):
    """What the nodes of an offspring's subgraph change."""

    written: list[str]
    """The components that the designer wrote, and may repair."""
    host: str | None
    repairs: int
    must_measure: bool
    source: Source | None
    evaluated: bool
    result: dict[str, Any]
    """Its `Evaluation` as JSON data: that of the last trial, until it has a fitness."""
    same_as: str | None
    change: str
    stated: dict[str, dict[str, str]]
    """By component, the strength and drawback that came with its code."""
    race: dict[str, Any] | None
    tuning_passes: int


class OffspringState(Plan, OffspringUpdate, total=False):
    """One offspring's subgraph. It sees the search as it was when the phase began."""

    phase: int
    level: Level
    archive: list[str]
    used: int
    default_time_limit: float | None
    scale: int
    seal: Seal
    edited_search: dict[str, Any] | None
    """The main graph's state, if it was edited after the plans were made."""
