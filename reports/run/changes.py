"""What a search learned: the changes that made its champion, and those that did not help."""

import re
from dataclasses import dataclass
from functools import cached_property

from ...checkpoints.run_view import RunView
from ...core.algorithm import Candidate
from ...core.code.constants import rewritten
from ...core.methods.plus import TUNE
from ...core.paired import Estimate, margin_of, paired
from .lineage import shared_lines

FEW = 5
"""So many changes of each kind are shown in full."""


@dataclass(frozen=True)
class Change:
    """An offspring beside the measured algorithm that it was made from."""

    candidate: Candidate
    base: Candidate
    maximize: bool

    @cached_property
    def gain(self) -> Estimate | None:
        """From its race, or else from the seeds that all candidates share. Positive is better."""
        ours, theirs, race = self.candidate.result, self.base.result, self.candidate.race
        if race:
            error = race.standard_error
            return Estimate(race.gain, error and margin_of(error, race.seeds or len(ours.seeds)))
        if self.candidate.source != "measured" or ours.fitness is None or theirs.fitness is None:
            return None
        scores = ours.by_seed or [ours.fitness], theirs.by_seed or [theirs.fitness]
        return paired(*scores, self.maximize).gain

    @property
    def helped(self) -> bool:
        race = self.candidate.race
        return race.won if race else self.gain is not None and self.gain.mean > 0

    @property
    def components(self) -> list[str]:
        """Those whose text differs, as in a diff."""
        before, after = self.base.algorithm.code, self.candidate.algorithm.code
        return [name for name in after if after[name].strip() != before[name].strip()]

    @property
    def ideas(self) -> list[tuple[str, str]]:
        """In its maker's words, or else what is new in the idea of each component that changed."""
        if self.candidate.change:
            return [("", self.candidate.change)]
        old, new = self.base.algorithm.components, self.candidate.algorithm.components
        named = {_added(old[name].idea, new[name].idea): name for name in self.components}
        return [(name if len(named) > 1 else "", idea) for idea, name in named.items() if idea]

    @property
    def constants(self) -> list[tuple[str, str, str, str]]:
        """If tuning made it: each moved constant's component, name, old value and new value."""
        old, new = self.base.algorithm.components, self.candidate.algorithm.components
        return [
            (name, constant.label, str(constant.value), value)
            for name in (self.components if self.candidate.operator == TUNE else ())
            for constant, value in rewritten(old[name].code, new[name].code, old[name].language)
        ]


def _added(old: str, new: str) -> str:
    sentences = re.split(r"(?<=\.)\s+", new)
    return " ".join(sentence for sentence in sentences if sentence not in old)


def changes(run: RunView) -> dict[str, Change]:
    """By id, for each with a parent or a rival. An heir is not measured, so it is no base."""
    found: dict[str, Change] = {}
    for c in run.candidates.values():
        if c.parents or c.race:
            base = _source(run, c)
            while base.source != "measured" and base.id in found:
                base = found[base.id].base
            found[c.id] = Change(c, base, run.task_info.maximize)
    return found


def _source(run: RunView, child: Candidate) -> Candidate:
    """Its rival, its host, or the parent that has most of its lines."""
    if name := child.race.rival if child.race else child.host:
        return run.candidates[name]
    parents = run.relatives(child)
    if not parents[1:]:
        return parents[0]
    return max(parents, key=lambda p: shared_lines(child.algorithm.text(), p.algorithm.text()))


def path(run: RunView, every: dict[str, Change]) -> list[Change]:
    """The changes from the best start to the leader, in order."""
    steps, reached = [], run.leader
    while reached and reached.id in every:
        steps.append(every[reached.id])
        reached = steps[-1].base
    if reached and run.starter and reached is not run.starter:
        steps.append(Change(reached, run.starter, run.task_info.maximize))
    return steps[::-1]


def largest(steps: list[Change]) -> set[str]:
    ranked = sorted(steps, key=lambda step: -step.gain.mean if step.gain else 0)
    return {step.candidate.id for step in ranked[:FEW]}


def in_vain(run: RunView, every: dict[str, Change]) -> list[Change]:
    """The latest first: those that were measured, did not help, and are no part of the leader."""
    ancestors = {run.leader.id} if run.leader else set()
    for c in reversed(run.candidates.values()):
        if c.id in ancestors:
            ancestors |= {relative.id for relative in run.relatives(c)}
    tried = (change for name, change in reversed(every.items()) if name not in ancestors)
    return [change for change in tried if change.gain and not change.helped]
