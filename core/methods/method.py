"""All that the rest of the program knows of a search method."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ..algorithm import Candidate
from ..archive import best_of

FIRST_OPERATORS = {"start": "starting algorithm", "write": "made for the first population"}
"""Those of every method's first population."""

Calls = tuple[str, float, float, float]
"""A step; its calls; and for one call, the tokens of code and analysis shown and asked for."""


@dataclass(frozen=True)
class Workload:
    """What a forecast assumes of a search."""

    population: int
    components: int
    offspring: float
    lower_share: float
    """Of the offspring, those made at the lower level."""
    code: float
    """Tokens of one algorithm."""
    semantics: int
    """Tokens of one component's idea, strength and drawback."""


@dataclass(frozen=True, kw_only=True)
class Method:
    name: str
    graph: str
    """As `module:function`, what wires it. With a name, reading a run needs no LangGraph."""
    stages: Mapping[str, int] = field(default_factory=lambda: {"draw_parents": 3})
    """Its own nodes of the main graph, each with its order in a phase, from 1 to 3."""
    operators: Mapping[str, str]
    """The ways in which it makes offspring, each with the words that a report uses."""
    forecast: Callable[[Workload], Iterable[Calls]]
    """The calls that it makes, apart from those of `write`, `repair` and `infer`."""
    levels: tuple[str, ...] = ("upper",)
    """Those that take turns."""
    names_levels: bool = False
    """Whether reports speak of an upper and a lower level."""
    insights: bool = False
    """Whether components have strengths and drawbacks."""
    one_call: bool = False
    """Whether the reply with the code states those, and may edit long components."""
    inheritance: bool = False
    races: bool = False
    """Whether it spends passes outside the budget, on races and on tuning constants."""
    free_at_end: Callable[[Sequence[Candidate], float], int] = lambda *_: 0
    """Given all candidates and `--tuning`, the offspring that it still makes with no token left."""
    archive_of: Callable[[Sequence[Candidate], int], list[Candidate]] = best_of
    """Given all of a run's candidates and N, the archive that they make once measured again."""

    @property
    def infers(self) -> bool:
        """Whether each offspring is analysed in a call of its own."""
        return self.insights and not self.one_call
