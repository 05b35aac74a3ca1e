"""The top of a run's report: what the search found, and how sure that is."""

import math
import re
from dataclasses import dataclass

from ...checkpoints.run_view import RunView
from ...core.algorithm import Evaluation
from ...core.audit import Audit
from ...core.methods.race import is_noiseless
from ...core.paired import Paired, Verdict, estimate, paired
from ...core.task_info import TaskInfo
from ..html.gains import interval
from ..html.text import number, plural, rounded_to
from .words import title

BADGES: dict[Verdict, str] = {
    "better": "Better, beyond noise",
    "worse": "Worse, beyond noise",
    "noise": "Within noise",
    "equal": "No difference",
    "one seed": "One seed: noise unknown",
}
LEVEL = 0.05
"""Of the two-sided sign test over instances, which stands in where there is only one seed."""


@dataclass(frozen=True)
class SplitResult:
    """The champion beside the best starting algorithm, on one set of instances."""

    name: str
    instances: tuple[str, ...]
    champion: Evaluation
    baseline: Evaluation | None
    """None if there is none, or it is the champion."""
    maximize: bool
    noiseless: bool = False
    """Whether in training the seed made no difference to either algorithm."""

    @property
    def pair(self) -> Paired | None:
        if self.baseline and self.baseline.by_seed and self.champion.by_seed:
            return paired(self.champion.by_seed, self.baseline.by_seed, self.maximize)
        return None

    @property
    def finding(self) -> Verdict | None:
        """One seed is enough if seeds make no difference, or if the instances agree."""
        if (pair := self.pair) is None or pair.finding != "one seed":
            return pair and pair.finding
        side: Verdict = "better" if pair.gain.mean > 0 else "worse"
        signs = [gain * pair.gain.mean > 0 for *_, gain in self.by_instance() if gain]
        chance = sum(math.comb(len(signs), n) for n in range(signs.count(False) + 1))
        return side if self.noiseless or 2 * chance / 2 ** len(signs) < LEVEL else "one seed"

    @property
    def ahead(self) -> int:
        """The instances on which the champion has the better mean."""
        return sum(gain > 0 for *_, gain in self.by_instance())

    def result(self, evaluation: Evaluation) -> str:
        if not evaluation.by_seed:
            return f"failed ({evaluation.cause})"
        return interval(estimate(evaluation.by_seed), self.resolution)

    @property
    def resolution(self) -> float:
        """One for all its figures, so that they line up and the gain is their difference."""
        runs = [estimate(e.by_seed) for e in (self.champion, self.baseline) if e and e.by_seed]
        margin = max((run.margin or 0 for run in runs), default=0)
        sizes = (margin, self.pair.gain.resolution if self.pair else 0)
        coarsest = min(filter(None, sizes), default=0)

        def adds_up(resolution: float) -> bool:
            ours, theirs = runs[0].mean, runs[-1].mean
            a, b, gain = (float(rounded_to(x, resolution)) for x in (ours, theirs, ours - theirs))
            return math.isclose(a - b, gain, abs_tol=resolution / 1000)

        return next(filter(adds_up, (coarsest / 10**n for n in range(4) if runs)), coarsest)

    def by_instance(self) -> list[tuple[str, float, float, float]]:
        """Each instance's name, both means and the gain."""
        theirs, sign = self.baseline.by_instance if self.baseline else (), 2 * self.maximize - 1
        rows = zip(self.instances, self.champion.by_instance, theirs, strict=False)
        return [(name, a, b, sign * (a - b)) for name, a, b in rows]


@dataclass(frozen=True)
class Answer:
    headline: str
    sentences: tuple[str, ...] = ()
    splits: tuple[SplitResult, ...] = ()


def answer(run: RunView) -> Answer:
    if run.leader is None:
        return Answer("No algorithm works yet" if run.candidates else "No results yet")
    if not (run.audit and run.audit.audited):
        return _unaudited(run)
    splits, champion = tuple(_splits(run, run.audit)), run.leader
    if run.starter is None:
        alone = "No starting algorithm worked, so there is nothing to compare it with."
        return Answer(f"{champion.id} is the champion", (alone,), splits)
    if run.starter.id == champion.id:
        kept = f"The champion is {title(champion)}, the best of those that the search began with."
        why = (kept, run.audit.contest.text) if run.audit.contest else (kept,)
        return Answer("No new design beat the best starting algorithm", why, splits)
    names = zip(splits, (title(run.starter), run.starter.id), strict=False)
    sentences = [_sentence(split, champion.id, starter) for split, starter in names]
    if champion.operator == "start":
        sentences.insert(0, f"{title(champion)} is itself a starting algorithm: no new design won.")
    return Answer(_headline(champion.id, splits), tuple(sentences), splits)


def about_the_score(task: TaskInfo) -> str:
    """What is measured, or else the task's first sentence about its score."""
    if task.score_name:
        return f"The score is {task.score_name.rstrip('.')}."
    sentences = re.split(r"(?<=[.!?])\s+|\n\n", task.description)
    for pattern in (r"\bscore\s+is\b", r"\b(score|fitness|minimi[sz]|maximi[sz])"):
        if found := next((s for s in sentences if re.search(pattern, s, re.I)), None):
            return f"The task says: “{' '.join(found.split())[:400]}”"
    return "The task does not say what its score measures."


def contributions(run: RunView) -> dict[str, Paired | Evaluation]:
    """By component, the champion's gain over itself without it, or the failure without it."""
    if not (run.audit and run.audit.audited):
        return {}
    whole = run.audit.audited.train.by_seed
    return {
        name: paired(whole, without.by_seed, run.task_info.maximize) if without.by_seed else without
        for name, without in run.audit.contributions.items()
    }


def _splits(run: RunView, audit: Audit) -> list[SplitResult]:
    assert audit.audited
    ours, task_info = audit.audited, run.task_info
    theirs = audit.baseline if audit.baseline and audit.baseline.id != ours.id else None
    both = (standing.train for standing in (ours, theirs) if standing)
    rules = task_info.maximize, is_noiseless(*both)
    splits = [SplitResult("training", task_info.train, ours.train, theirs and theirs.train, *rules)]
    if ours.holdout:
        other = theirs and theirs.holdout
        splits.append(SplitResult("held-out", task_info.holdout, ours.holdout, other, *rules))
    return splits


def _unaudited(run: RunView) -> Answer:
    assert run.leader
    if run.audit is None:
        why = "The audit, on fresh seeds, comes when the search ends."
    elif run.audit.mode == "off":
        why = "The audit was off."
    else:
        why = "Every finalist failed on fresh seeds, so do not rely on this algorithm."
    score = number(run.leader.fitness)
    if run.starter is None or run.starter.id == run.leader.id:
        found = f"{title(run.leader)} scored {score} in the search."
        offspring = [c for c in run.candidates.values() if c.parents]
        if offspring and all(child.fitness is None for child in offspring):
            found += f" Each of the {len(offspring)} offspring failed or was a duplicate."
        yet = "" if run.audit else " yet"
        beaten = f"Nothing has beaten the best starting algorithm{yet}"
        return Answer(beaten if run.starter else f"{run.leader.id} leads, unaudited", (found, why))
    found = (
        f"It scored {score} in the search, against {number(run.starter.fitness)} for the best"
        f" starting algorithm, {title(run.starter)}."
    )
    luck = "The best of many noisy scores is partly luck, so this gain may not be real."
    return Answer(f"{run.leader.id} leads, but is unaudited", (found, luck, why))


def _headline(champion: str, splits: tuple[SplitResult, ...]) -> str:
    train, held_out = splits[0].finding, splits[-1].finding
    if train is None:
        return f"{champion} is the champion; the best starting algorithm failed its audit"
    headline = {
        "better": f"{champion} beats the best starting algorithm",
        "worse": f"{champion} is worse than the best starting algorithm on fresh seeds",
        "equal": f"{champion} scores the same as the best starting algorithm",
    }.get(train, f"{champion} is not clearly better than the best starting algorithm")
    if not splits[-1].champion.by_seed:
        return f"{headline}, and fails on held-out instances"
    if train != "better":
        differs = held_out == "better"
        return f"{headline}, though it wins on held-out instances" if differs else headline
    if held_out and held_out != "better":
        doubt = "loses" if held_out == "worse" else "that is not confirmed"
        return f"{headline} in training, but {doubt} on held-out instances"
    return headline


def _sentence(split: SplitResult, champion: str, starter: str) -> str:
    where, pair = f"On the {plural(len(split.instances), f'{split.name} instance')}", split.pair
    if not split.champion.by_seed:
        return f"{where}, {champion} failed."
    if pair is None:
        return f"{where}, {starter} has no result, because it failed in the audit."
    seeds = plural(len(pair.gains), "fresh seed")
    if pair.finding == "equal":
        return f"{where}, it scored exactly as {starter} did, on {seeds}."
    size = rounded_to(abs(pair.gain.mean), split.resolution)
    side = f"{where}, it is {size} {'ahead of' if pair.gain.mean >= 0 else 'behind'} {starter}"
    if split.finding == "one seed":
        return f"{side}, but one seed cannot tell that from noise."
    if pair.gain.margin is None:
        why = "in training the seed made no difference" if split.noiseless else "more than chance"
        return f"{side} on one seed, and ahead on {split.ahead} of them ({why})."
    if pair.gain.margin == 0:
        return f"{side} on each of {seeds}: the seed makes no difference to that."
    noise = "which noise could explain" if pair.finding == "noise" else "which is more than noise"
    return f"{side}, {noise}; it won on {pair.wins} of {seeds}."
