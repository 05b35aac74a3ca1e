"""How the search went: what paid off, the clusters, the failures and the tokens."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from ...checkpoints.calls import Usage
from ...checkpoints.run_view import RunView
from ...core.algorithm import Candidate
from ..html.charts import BLUE, GREY, ORANGE, PALE, RED, SKY, Chart, stacked
from .words import level_name, operator_name

FATES = (
    ("Beat its parents", BLUE),
    ("Measured, no better", SKY),
    ("Inherited", PALE),
    ("Duplicate", GREY),
    ("Failed", RED),
)
CAUSES = {
    "reply": "The reply held no usable code",
    "build": "It did not compile",
    "exception": "The code raised an exception",
    "invalid": "The result broke the task's rules",
    "time": "It ran out of time",
    "memory": "It ran out of memory",
    "crash": "Its process died",
    "output": "Its output was too large",
    "budget": "It overspent the oracle's budget",
}


@dataclass
class Tally:
    fates: Counter[str] = field(default_factory=Counter)
    """By source, except that a measured offspring that beat its parents and host is `better`."""
    records: int = 0
    """How many were the best so far."""

    @property
    def counts(self) -> list[int]:
        return [self.fates[k] for k in ("better", "measured", "inherited", "duplicate", "failed")]


def payoff(run: RunView) -> list[tuple[str, dict[str, Tally], Chart]]:
    """The offspring by level and by operator."""

    def level(c: Candidate) -> str:
        return level_name(run, c.level) + (f": {c.space}" if c.space else "")

    def operator(c: Candidate) -> str:
        return operator_name(c.operator)

    found = []
    for name, key in (("level", level), ("operator", operator)):
        tallies = _tally(run, key)
        rows = {row: tally.counts for row, tally in tallies.items()}
        if len(rows) > 1 or (rows and name == "operator"):
            found.append((name, tallies, stacked(f"By {name}", "Offspring", rows, FATES)))
    return found


def _tally(run: RunView, key: Callable[[Candidate], str]) -> dict[str, Tally]:
    tallies: dict[str, Tally] = defaultdict(Tally)
    records = {candidate.id for candidate in run.records}
    for c in run.candidates.values():
        if c.parents:
            bar = min((r.loss for r in run.relatives(c) if r.loss is not None), default=None)
            better = c.source == "measured" and bar is not None and (c.loss or 0) < bar
            better = c.race.won if c.race else better
            tallies[key(c)].fates["better" if better else c.source] += 1
            tallies[key(c)].records += c.id in records
    return dict(sorted(tallies.items(), key=lambda item: (-item[1].fates["better"], item[0])))


def failures(run: RunView) -> dict[str, dict[str, list[str]]]:
    """The failed candidates' ids, by cause and by their error's last line, commonest first."""
    failed = [c for c in run.candidates.values() if c.source == "failed"]
    found = {}
    for cause, _ in Counter(c.result.cause for c in failed).most_common():
        errors = defaultdict(list)
        for c in failed:
            if c.result.cause == cause:
                errors[(c.error or "").strip().rpartition("\n")[2]].append(c.id)
        ordered = sorted(errors.items(), key=lambda item: -len(item[1]))
        found[CAUSES.get(cause or "", str(cause))] = dict(ordered)
    return found


def token_chart(steps: dict[str, Usage]) -> Chart:
    rows = {
        step: [use.input_tokens - use.cached_tokens, use.cached_tokens, use.output_tokens]
        for step, use in steps.items()
    }
    parts = (("Input", BLUE), ("Cached input", SKY), ("Output", ORANGE))
    return stacked("Tokens by step", "Tokens", rows, parts)
