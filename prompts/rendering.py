"""Turning a question into a prompt that fits the model's context."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..core.algorithm import Candidate, Component
from ..core.amounts import estimate_tokens
from ..core.errors import Fault
from ..core.methods.ledger import excerpt
from ..core.questions import CodeQuestion, Critique, Infer, Question
from . import evidence

_FOLDER = Path(__file__).with_name("templates")
DETAIL_LEVELS = (3, 2, 1, 0)
"""3 is everything. The templates drop the least useful detail at each level below."""


def fenced(text: str, language: str = "python") -> str:
    """A block that no run of backticks inside it can end."""
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}{language}\n{text.strip(chr(10))}\n{fence}"


def code(component: Component) -> str:
    return fenced(component.code, component.language)


def line(text: str, limit: int = 900) -> str:
    """Prose on one line, so that it cannot pass for a heading of the prompt."""
    flat = " ".join(text.split())
    return flat if len(flat) <= limit else flat[: limit - 3] + "..."


def versions(candidates: Sequence[Candidate], name: str) -> dict[str, tuple[str, Component]]:
    """By code hash, a label for each distinct version of one component."""
    found: dict[str, tuple[str, Component]] = {}
    for candidate in candidates:
        component = candidate.algorithm.components[name]
        found.setdefault(component.code_hash, (f"{name}#{len(found) + 1}", component))
    return found


TEMPLATES = Environment(
    loader=FileSystemLoader([_FOLDER, _FOLDER / "baselines"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters |= {"fenced": fenced, "code": code, "line": line, "number": "{:.6g}".format}
TEMPLATES.globals["versions"] = versions
TEMPLATES.globals["evidence"] = evidence
TEMPLATES.globals["excerpt"] = excerpt


def renderings(question: Question[Any], complaint: str | None = None) -> Iterator[str]:
    """The prompt at each level of detail, fullest first.

    `complaint` says what was wrong with the reply to the first try.
    """
    template = TEMPLATES.get_template(f"{question.step}.jinja")
    shared = vars(question.context) | vars(question) | {"complaint": complaint}
    shared["writes_code"] = isinstance(question, CodeQuestion)
    shared["reads_code"] = isinstance(question, CodeQuestion | Infer | Critique)
    return (template.render(shared, detail=detail).strip() for detail in DETAIL_LEVELS)


def render(question: Question[Any], limit: int | None, complaint: str | None = None) -> str:
    """The fullest prompt of at most `limit` tokens."""
    tokens = 0
    for prompt in renderings(question, complaint):
        tokens = estimate_tokens(prompt)
        if limit is None or tokens <= limit:
            return prompt
    raise Fault(
        f"The {question.step} prompt needs about {tokens:,} tokens even at its shortest, and the"
        f" model's context leaves {limit:,}. Raise --context-tokens, lower --max-tokens, or use a"
        " model with a larger context."
    )
