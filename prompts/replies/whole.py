"""Reading the replies of the baselines, which see an algorithm as one text with one idea."""

from ...core.algorithm import Component
from ...core.questions import Draft, Rewrite
from . import read_draft
from .blocks import split
from .notes import Note, annotate, shorten
from .text import answer_lines

MAX_ADVICE_CHARS = 4000


def read_rewrite(text: str, question: Rewrite) -> Draft:
    """The whole algorithm, each component with the one idea. What is left out is the parent's."""
    names = question.context.task_info.names
    written = read_draft(text, names, names)
    if not written.components:
        return written
    ideas = [
        note.text
        for note in annotate(split(answer_lines(text)), names)
        if isinstance(note, Note) and note.label == "idea" and not note.component and note.text
    ]
    apart = dict.fromkeys(part.idea for part in written.components.values())
    idea = ideas[-1] if ideas else shorten(" ".join(apart))
    whole = question.parents[0].algorithm.replacing(written.components)
    return Draft(components={k: Component(code=code, idea=idea) for k, code in whole.code.items()})


def read_advice(text: str) -> str:
    """A critique or a summary: the reply without the model's thinking."""
    return "\n".join(answer_lines(text)).strip()[:MAX_ADVICE_CHARS]
