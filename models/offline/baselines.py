"""The offline designer's answers to the baselines. It reads no advice, and knows two operators."""

from random import Random

from ...core.questions import Critique, Crossover, Draft, Mutate, Rewrite, Summarise
from .variation import crossover, mutate


def rewrite(question: Rewrite, rng: Random) -> Draft:
    parent, *others = question.parents
    if others:
        partner = rng.choice(others)
        return crossover(Crossover(question.context, question.wanted, parent, partner), rng)
    return mutate(Mutate(question.context, question.wanted, parent), rng)


def critique(question: Critique) -> str:
    ours, best = question.parent.result.by_instance, question.best.result.by_instance
    gaps = [question.context.task_info.loss(a - b) for a, b in zip(ours, best, strict=True)]
    if max(gaps) <= 0:
        return "No measured algorithm is better. Look for gains on every instance."
    at = gaps.index(max(gaps))
    return (
        f"It is furthest behind the best algorithm on instance {at + 1}:"
        f" {ours[at]:.6g} against {best[at]:.6g}."
    )


def summarise(question: Summarise) -> str:
    """Rules can add nothing to an earlier summary."""
    best, worst = question.entries[0], question.entries[-1]
    span = f"The archive's fitness runs from {best.fitness:.6g}, the best, to {worst.fitness:.6g}."
    return question.previous or span
