"""The offline designer's strengths and drawbacks: what the per-instance results say."""

from ...core.algorithm import Candidate, Insight
from ...core.questions import Infer


def infer(question: Infer) -> dict[str, Insight]:
    return {name: _insight(question, name) for name in question.candidate.algorithm.components}


def _insight(question: Infer, name: str) -> Insight:
    candidate = question.candidate
    if not candidate.result.by_instance:
        heir = candidate.source == "inherited"
        origin = f"; its fitness is inherited from {candidate.same_as}" if heir else ""
        return Insight(
            strength=f"Unknown: this algorithm was not measured{origin}.",
            drawback="Unknown: it has no results by instance.",
        )
    other = _yardstick(question, name)
    if other is None:
        return _alone(question)
    losses = [
        question.context.task_info.loss(ours - theirs)
        for ours, theirs in zip(candidate.result.by_instance, other.result.by_instance, strict=True)
    ]
    setting = _setting(candidate, other, name)
    return Insight(
        strength=f"{setting} {_lead(candidate, other, [-loss for loss in losses], 'better')}.",
        drawback=f"{setting} {_lead(candidate, other, losses, 'worse')}.",
    )


def _yardstick(question: Infer, name: str) -> Candidate | None:
    """The measured algorithm that says most about this component: one that differs in it alone."""
    candidate = question.candidate
    others = [
        other
        for other in (*question.parents, question.best)
        if other and other.result.by_instance and other.id != candidate.id
    ]

    def confounding(other: Candidate) -> tuple[bool, int]:
        differing = candidate.algorithm.differences(other.algorithm)
        return name not in differing, len(differing)

    return min(others, key=confounding, default=None)


def _setting(candidate: Candidate, other: Candidate, name: str) -> str:
    differing = candidate.algorithm.differences(other.algorithm)
    if name not in differing:
        return f"Against {other.id}, which has the same {name}, the algorithm is"
    if len(differing) == 1:
        return f"Against {other.id}, which differs only in {name}, the algorithm is"
    return f"Against {other.id}, which differs in {' and '.join(differing)}, the algorithm is"


def _lead(candidate: Candidate, other: Candidate, margins: list[float], word: str) -> str:
    count = sum(margin > 0 for margin in margins)
    if not count:
        return f"{word} on no instance"
    at = margins.index(max(margins))
    ours, theirs = candidate.result.by_instance[at], other.result.by_instance[at]
    digits = next(n for n in range(4, 18) if f"{ours:.{n}g}" != f"{theirs:.{n}g}")
    where = f"instance {at + 1} ({ours:.{digits}g} against {theirs:.{digits}g})"
    if count == 1:
        return f"{word} on {where}" + (" only" if len(margins) > 1 else "")
    return f"{word} on {count} of {len(margins)} instances, most on {where}"


def _alone(question: Infer) -> Insight:
    scores, loss = question.candidate.result.by_instance, question.context.task_info.loss
    best, worst = min(scores, key=loss), max(scores, key=loss)
    if best == worst:
        return Insight(
            strength=f"The algorithm scores {best:.4g} on every instance.",
            drawback="Unknown: there is no measured algorithm to compare it with.",
        )
    return Insight(
        strength=f"The algorithm's best score is {best:.4g}, on instance {scores.index(best) + 1}.",
        drawback=f"Its worst score is {worst:.4g}, on instance {scores.index(worst) + 1}.",
    )
