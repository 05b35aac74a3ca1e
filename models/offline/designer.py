"""The offline designer: rules that answer every question without a model.

It is also the control that shows what a model adds, and the fallback for unusable choices.
"""

from random import Random
from typing import Any, TypeVar

from ...core.clustering import best_k
from ...core.code.similarity import similarity_matrix
from ...core.questions import (
    CountClusters,
    Critique,
    Crossover,
    Draft,
    Improve,
    Infer,
    Mutate,
    Question,
    Recommend,
    Repair,
    Rewrite,
    Select,
    Summarise,
    Write,
)
from .baselines import critique, rewrite, summarise
from .insights import infer
from .variation import crossover, improve, mutate, write

A = TypeVar("A")

COMPARED = 60
"""Selection weighs diversity among this many of the best; comparing all pairs is quadratic."""

JITTER = 0.15
"""Lets close calls go either way, so that an unchanged archive need not give the same parents."""


def answer_by_rules(question: Question[A]) -> A:
    """The same question always gets the same answer."""
    return _answer(question, Random(question.context.seed))


def _answer(question: Question[Any], rng: Random) -> Any:
    match question:
        case Select():
            return _select(question, rng)
        case CountClusters():
            return best_k(question.similarity, question.most, question.context.seed)
        case Recommend():
            return _recommend(question)
        case Write():
            return write(question, rng)
        case Crossover():
            return crossover(question, rng)
        case Mutate():
            return mutate(question, rng)
        case Improve():
            return improve(question, rng)
        case Repair():
            return Draft(problem="The offline designer cannot repair code.")
        case Infer():
            return infer(question)
        case Rewrite():
            return rewrite(question, rng)
        case Critique():
            return critique(question)
        case Summarise():
            return summarise(question)
    raise TypeError(f"No rule answers a {type(question).__name__}.")


def _select(question: Select, rng: Random) -> list[str]:
    """The best, then each time the one with the most rank plus distance from those chosen."""
    pool = question.archive[:COMPARED]
    alike = similarity_matrix(
        [candidate.algorithm.text() for candidate in pool], question.context.task_info.language()
    )
    merit = [1 - rank / len(pool) + rng.uniform(0, JITTER) for rank in range(len(pool))]
    chosen, rest = [0] if pool else [], list(range(1, len(pool)))
    while rest and len(chosen) < question.count:
        chosen.append(max(rest, key=lambda i: merit[i] - max(alike[i][j] for j in chosen)))
        rest.remove(chosen[-1])
    ordered = [*(pool[i] for i in chosen), *question.archive[COMPARED:]]
    return [candidate.id for candidate in ordered[: question.count]]


def _recommend(question: Recommend) -> str:
    """The best host in which the component makes an algorithm that the archive lacks."""
    known = {candidate.algorithm.code_hash for candidate in question.archive}
    for host in question.archive:
        if host.algorithm.replacing({question.space: question.component}).code_hash not in known:
            return host.id
    return question.archive[0].id
