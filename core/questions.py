"""The questions that nodes put to a designer, and the types of their answers."""

from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

from .algorithm import Algorithm, Candidate, Component, Insight, Value
from .methods.ledger import Attempt
from .task_info import TaskInfo

A = TypeVar("A")


class Draft(Value):
    """The components that a designer wrote."""

    components: dict[str, Component] = {}
    problem: str | None = None
    """Why there are none."""
    insights: dict[str, Insight] = {}
    change: str = ""
    """What the designer says that it changed, and why."""


@dataclass(frozen=True)
class PromptContext:
    """What every question comes with."""

    task_info: TaskInfo
    time_limit: float
    """CPU seconds for one pass over the training instances."""
    insights: bool
    """Whether strengths and drawbacks are part of the method."""
    seed: int
    """For a designer's own random draws. It differs from question to question."""
    request: str = ""
    """The question's place in the run, which makes its prompt unlike any other."""
    hint: str | None = None
    instance_time_limit: float | None = None
    one_call: bool = False
    """As `Method.one_call`."""


@dataclass(frozen=True)
class Question(Generic[A]):
    step: ClassVar[str]
    """Names the node, the prompt's template and the section of the settings."""
    answer_type: ClassVar[object]

    context: PromptContext


@dataclass(frozen=True)
class CodeQuestion(Question[Draft]):
    answer_type = Draft

    wanted: tuple[str, ...]
    """The components to write: all at the upper level, one at the lower."""

    @property
    def shown(self) -> list[Algorithm]:
        """The algorithms to be varied or mended."""
        return []


@dataclass(frozen=True)
class Write(CodeQuestion):
    """Write an algorithm for the first population."""

    step = "write"

    number: int
    """From 1, among the `total` that are written at once."""
    total: int
    start: Candidate | None = None
    """The best of the algorithms that the search was given."""

    @property
    def shown(self) -> list[Algorithm]:
        return [self.start.algorithm] if self.start else []


@dataclass(frozen=True)
class Crossover(CodeQuestion):
    step = "crossover"

    parent: Candidate
    partner: Candidate
    tried: tuple[Candidate, ...] = ()
    """The parent's earlier offspring at this level, and for this component."""

    @property
    def shown(self) -> list[Algorithm]:
        return [self.parent.algorithm, self.partner.algorithm]


@dataclass(frozen=True)
class Mutate(CodeQuestion):
    step = "mutate"

    parent: Candidate
    tried: tuple[Candidate, ...] = ()

    @property
    def shown(self) -> list[Algorithm]:
        return [self.parent.algorithm]


@dataclass(frozen=True)
class Improve(CodeQuestion):
    """For stable-plus: change the incumbent, in the light of its results and of the ledger."""

    step = "improve"

    operator: str
    incumbent: Candidate
    partner: Candidate | None
    """Another algorithm to draw on, in a merge."""
    ledger: tuple[Attempt, ...]
    """Oldest first."""
    tunes: bool
    """Whether the search tunes constants by itself."""
    number: int
    """The offspring's, within the run."""

    @property
    def shown(self) -> list[Algorithm]:
        return [c.algorithm for c in (self.incumbent, self.partner) if c]


@dataclass(frozen=True)
class Rewrite(CodeQuestion):
    """A baseline's operator: write a whole algorithm, with one idea."""

    step = "rewrite"

    method: str
    operator: str
    parents: tuple[Candidate, ...]
    """The first is the one to build on."""
    archive: tuple[Candidate, ...]
    """Best first."""
    advice: str
    """PartEvo's critique or summary, for the operators that use one."""
    number: int
    """The offspring's, within the run."""

    @property
    def shown(self) -> list[Algorithm]:
        return [parent.algorithm for parent in self.parents]


@dataclass(frozen=True)
class Repair(CodeQuestion):
    """Mend the `wanted` components, which the designer wrote, after a failed trial."""

    step = "repair"

    algorithm: Algorithm
    error: str

    @property
    def shown(self) -> list[Algorithm]:
        return [self.algorithm]


@dataclass(frozen=True)
class Select(Question[list[str]]):
    """Choose the ids of `count` good and diverse parents."""

    step = "select"
    answer_type = list[str]

    archive: tuple[Candidate, ...]
    """Best first."""
    count: int
    lower: bool


@dataclass(frozen=True)
class CountClusters(Question[int]):
    """Choose k, from 1 to `most`."""

    step = "recommend_clusters"
    answer_type = int

    parents: tuple[Candidate, ...]
    space: str | None
    """The component to cluster on; None for whole algorithms."""
    similarity: list[list[float]]
    most: int


@dataclass(frozen=True)
class Recommend(Question[str]):
    """Choose the id of the archive algorithm that a new component should go in."""

    step = "recommend_algorithm"
    answer_type = str

    archive: tuple[Candidate, ...]
    """Best first."""
    space: str
    component: Component
    parents: tuple[str, ...]


@dataclass(frozen=True)
class Infer(Question[dict[str, Insight]]):
    """Give each component's strength and drawback."""

    step = "infer"
    answer_type = dict[str, Insight]

    candidate: Candidate
    parents: tuple[Candidate, ...]
    """Its parents and, at the lower level, its host."""
    best: Candidate | None
    """The best measured algorithm when the phase began; None in the first phase."""


@dataclass(frozen=True)
class Critique(Question[str]):
    """For PartEvo: say what should change in an algorithm."""

    step = "critique"
    answer_type = str

    parent: Candidate
    best: Candidate


@dataclass(frozen=True)
class Summarise(Question[str]):
    """For PartEvo: say which techniques have paid so far, and which have not."""

    step = "summarise"
    answer_type = str

    entries: tuple[Candidate, ...]
    """Best first."""
    previous: str
