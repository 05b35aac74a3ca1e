"""Designers answer the questions that nodes put."""

from collections.abc import Awaitable, Callable
from typing import Literal, Protocol

from ..core.questions import A, Question
from .offline.designer import answer_by_rules
from .responder import Reply, Responder

By = Literal["model", "rules", "fallback"]
"""`fallback`: a model was asked, and rules gave all or part of the answer in its place."""

Caller = Callable[[Responder, int, str, bool], Awaitable[Reply]]
"""`call(responder, attempt, prompt, roomier)`: a call that the run records, or has recorded."""


class Designer(Protocol):
    async def answer(self, question: Question[A], call: Caller) -> tuple[A, By]: ...


class OfflineDesigner:
    """Rules, and no model."""

    async def answer(self, question: Question[A], call: Caller) -> tuple[A, By]:
        return answer_by_rules(question), "rules"
