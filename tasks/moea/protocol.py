"""How `stable compare` runs the algorithms of a multi-objective task."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ComparisonProtocol:
    defaults: Mapping[str, int]
    """The paper's `runs`, `evaluations` and `population`."""
    tables: tuple[str, ...]
    """The paper's tables that were measured with them."""
    time_limit: float
    """CPU seconds for one run at the default budget, and in proportion above it."""
    handles_constraints: bool
    population_option: str
    """The option of `make_task` that `--population` sets."""
    population_noun: str
