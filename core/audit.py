"""The final audit's size, its finalists and its result."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import JsonValue

from .algorithm import Candidate, Evaluation, Value
from .archive import best_measured, leading, ranked
from .paired import Verdict
from .settings import AuditMode


@dataclass(frozen=True)
class AuditSize:
    measured: int
    """Finalists from among all measured algorithms."""
    heirs: int
    """Finalists from among the archive's heirs."""
    final_seeds: int
    """Fresh seeds that rank the finalists."""
    contest_seeds: tuple[int, ...]
    """Further seeds for the best design against the best start, in all, after each round."""
    report_seeds: int
    """Further seeds for the figures reported, so that those carry no selection bias."""
    holdout_seeds: int
    contributions: bool


SIZES: dict[AuditMode, AuditSize] = {
    "full": AuditSize(5, 5, 5, (5, 10, 20, 40), 10, 5, contributions=True),
    "quick": AuditSize(3, 1, 3, (5, 10, 20), 5, 1, contributions=False),
}
CONTEST_CONFIDENCE = 0.99
"""Of each round's two-sided interval. A design that is no better wins at most 2% of contests."""


class Contest(Value):
    """The best design against the best start, on seeds that did not choose it."""

    challenger: str
    seeds: int
    finding: Verdict
    gain: float | None = None
    """The challenger's. Positive is better."""
    margin: float | None = None
    """Half the width of its interval at `CONTEST_CONFIDENCE`."""

    @property
    def text(self) -> str:
        verdict = {"better": "was better than", "worse": "was worse than", "equal": "tied with"}
        how = verdict.get(self.finding, "could not be told from")
        return f"On {self.seeds} deciding seeds, {self.challenger} {how} the best start."


class Standing(Value):
    """One algorithm's audited figures."""

    id: str
    train: Evaluation
    holdout: Evaluation | None = None
    sketches: tuple[JsonValue, ...] = ()
    """One per training instance, from the first seed."""


class Audit(Value):
    mode: AuditMode
    champion: str
    audited: Standing | None = None
    """The champion's. None if the audit was off, or every finalist failed on fresh seeds."""
    baseline: Standing | None = None
    """The best starting algorithm's, on the same seeds."""
    finalists: dict[str, Evaluation] = {}
    """Each one's result on the seeds that ranked them, or the failure that ruled it out."""
    contest: Contest | None = None
    """None if no design works, or no start does."""
    contributions: dict[str, Evaluation] = {}
    """The champion with this one component put back to the baseline's, on the same seeds."""


def finalists(
    candidates: Sequence[Candidate], archive: Sequence[Candidate], size: AuditSize
) -> list[Candidate]:
    """The best start is one too, since all that passed it in the search may have been lucky."""
    heirs = [c for c in ranked(archive) if c.source == "inherited"]
    chosen, starter = (
        leading(candidates)[: size.measured] + heirs[: size.heirs],
        best_starter(candidates),
    )
    return chosen if starter is None or starter in chosen else [*chosen, starter]


def reserves(candidates: Sequence[Candidate], chosen: Sequence[Candidate]) -> list[Candidate]:
    """The other designs with a better fitness than the best start, for when all `chosen` fail."""
    starter, order = best_starter(candidates), ranked(candidates)
    ahead = order[: order.index(starter)] if starter in order else order
    return [c for c in leading(ahead) if c not in chosen]


def best_starter(candidates: Sequence[Candidate]) -> Candidate | None:
    """The best algorithm that the run began with: one it was given, or else one written for it."""
    given = best_measured(c for c in candidates if c.phase == 1)
    return given or best_measured(c for c in candidates if c.level == "initial")
