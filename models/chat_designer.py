"""The designer that asks a language model."""

from dataclasses import dataclass
from typing import Any

from ..core.questions import (
    A,
    CodeQuestion,
    CountClusters,
    Critique,
    Draft,
    Infer,
    Question,
    Recommend,
    Rewrite,
    Select,
    Summarise,
)
from ..prompts.rendering import render
from ..prompts.replies import (
    read_advice,
    read_count,
    read_draft,
    read_ids,
    read_insights,
    read_rewrite,
)
from .designer import By, Caller
from .offline.designer import answer_by_rules
from .responder import Responder

TRIES = 2
_CUT_OFF = "It was cut off at the token limit, so be briefer."


@dataclass(frozen=True)
class ParsedReply:
    answer: Any = None
    """As much of an answer as the reply held."""
    complaint: str | None = None
    """What is wrong or missing, in words for the model."""


@dataclass(frozen=True)
class ChatDesigner:
    responder: Responder

    async def answer(self, question: Question[A], call: Caller) -> tuple[A, By]:
        reading, partial, roomier, complaint = ParsedReply(), None, False, None
        for attempt in range(1, TRIES + 1):
            prompt = render(question, self.responder.prompt_tokens, complaint)
            reply = await call(self.responder, attempt, prompt, roomier)
            if reply.absence:
                reading = ParsedReply(complaint=f"No reply came: {reply.absence}.")
            elif reply.cut_off:
                reading = ParsedReply(complaint=_CUT_OFF)
            else:
                reading = read(question, reply.text)
            if reading.complaint is None:
                return reading.answer, "model"
            partial, roomier = reading.answer or partial, reply.cut_off
            # A server's words are not for the model, and may hold what its filter minds.
            complaint = "It was empty." if reply.absence else reading.complaint
        if isinstance(question, CodeQuestion):  # rules never write code in a model's name
            failure: Any = Draft(problem=reading.complaint)
            return failure, "model"
        return _completed(question, partial), "fallback"


def read(question: Question[Any], text: str) -> ParsedReply:
    names = question.context.task_info.names
    match question:
        case Rewrite():
            draft = read_rewrite(text, question)
            return ParsedReply(draft, None if draft.components else draft.problem)
        case Critique() | Summarise():
            advice = read_advice(text)
            return ParsedReply(advice, None if advice else "It was empty.")
        case CodeQuestion():
            draft = read_draft(
                text, question.wanted, names, question.shown, question.context.task_info.program
            )
            return ParsedReply(draft, None if draft.components else draft.problem)
        case Select():
            ids = read_ids(text, [member.id for member in question.archive])[: question.count]
            short = f"It named {len(ids)} of the archive's ids, and {question.count} are needed."
            return ParsedReply(ids, short if len(ids) < question.count else None)
        case Recommend():
            ids = read_ids(text, [member.id for member in question.archive])
            return (
                ParsedReply(ids[0])
                if ids
                else ParsedReply(complaint="It named no id from the archive.")
            )
        case CountClusters():
            if (count := read_count(text)) and count >= 1:
                return ParsedReply(min(count, question.most))
            return ParsedReply(complaint=f"It gave no number from 1 to {question.most}.")
        case Infer():
            insights = read_insights(text, names)
            missing = ", ".join(name for name in names if name not in insights)
            return ParsedReply(insights, f"It had no analysis of {missing}." if missing else None)
        case _:
            raise TypeError(f"No reader for {question.step}")


def _completed(question: Question[Any], partial: Any) -> Any:
    """The model's part of an answer, with the rest from rules."""
    rules = answer_by_rules(question)
    if partial and isinstance(question, Select):
        return list(dict.fromkeys([*partial, *rules]))[: question.count]
    if partial and isinstance(question, Infer):
        return rules | partial
    return rules
