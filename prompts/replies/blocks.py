"""A reply as lines of prose, blocks of code, and edits."""

import re
import textwrap
from collections.abc import Iterator

from markdown_it import MarkdownIt

from ...core.code.syntax import parse
from .edits import Edit, with_edits
from .notes import Block
from .text import answer_lines

CODE = re.compile(r"^[ \t]*+(?:def \w|import \w|return\b)|\blambda\b", re.M)
DEF = re.compile(r"^def (\w++)", re.M)
_MARKDOWN = MarkdownIt("zero").enable(["fence", "code", "list", "heading"]).disable("inline")
_FENCE_WITHIN_LINE = re.compile(
    r"([:.!](?= ?```(?:python|py)$)|^[^`\n]*+(?<=[\w)\]])(?=```$)) ?", re.M
)
_FIRST_INDENTED = re.compile(r"^(?=(?: {4}|\t)(?:def|import|from) )", re.M)


def split(reply: str) -> Iterator[str | Block]:
    """The lines of prose, the blocks of code and the edits, in their order."""
    for piece in with_edits(answer_lines(reply)):
        yield from [piece] if isinstance(piece, Edit) else _blocks(piece)


def _blocks(text: str) -> Iterator[str | Block]:
    if DEF.search(text) and parse(text):
        yield Block(tidy(text))
        return
    # Markdown wants a fence at the start of a line, and a blank line before indented code.
    text = _FENCE_WITHIN_LINE.sub("\\1\n", text.removeprefix("```markdown\n"))
    if "```" not in text and "~~~" not in text:
        text = _FIRST_INDENTED.sub("\n", text, count=1)
    lines, done = text.split("\n"), 0
    for token in _MARKDOWN.parse(text):
        fenced = token.type == "fence"
        is_code = token.info or CODE.search(token.content)
        if not token.map or not (fenced or (token.type == "code_block" and is_code)):
            continue
        start, end = token.map
        closed = not fenced or end - start == token.content.count("\n") + 2
        yield from lines[done:start]
        yield Block(tidy(token.content), unclosed=bool(is_code) and not closed)
        done = end
    yield from lines[done:]


def tidy(code: str) -> str:
    code = code.lstrip("\n")
    return (textwrap.dedent(code) if code[:1].isspace() else code).rstrip() + "\n"
