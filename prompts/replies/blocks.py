"""Telling a reply's code from its prose."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from ...core.code.syntax import parse

_FENCE = re.compile(r"```++|~~~++")
_PYTHON = ("python", "python3", "py", "py3")
_LEXEME = re.compile(r"\\.|\"\"\"|'''|[\"'#]")
_HEADER = re.compile(r"(?:async )?def \w++ ?\(|class \w++[:(]")
_BRANCH = re.compile(r"(?:if|elif|else|for|while|with|try|except|finally)\b")
_STATEMENT = re.compile(
    r"(?:import|from|assert) |@\w|r?(?:\"\"\"|''')|[\w.]++[(\[]|[\w., ]++(?::[^=]*+|[-+*/|])?="
)
_DEFINITION = re.compile(r"^[ \t]*+(?:(?:async )?def |class |import |from |\w++ = lambda)", re.M)


@dataclass(frozen=True)
class Block:
    code: str
    unclosed: bool = False
    """Whether the reply ended within this block's fence."""


def split(lines: Sequence[str]) -> list[str | Block]:
    """The lines of prose and the blocks of code, fenced or bare, in their order."""
    pieces: list[str | Block] = []
    loose: list[str] = []
    at, mind_strings, left_open = 0, True, -1
    while at < len(lines):
        opening = _opening(lines[at])
        if opening is None:
            loose.append(lines[at])
            at += 1
            continue
        lead, mark, language = opening
        pieces += _bare([*loose, lead] if lead else loose)
        loose, at = [], at + 1
        if language in ("markdown", "md"):
            continue
        body, closed, hidden = _body(lines, at, mark, mind_strings)
        if hidden and not (closed and parse(_dedent(body))):
            # A string that never ends hid the fence. Falling back for good keeps the work linear.
            mind_strings = False
            body, closed, _ = _body(lines, at, mark, mind_strings)
        if closed:
            pieces.append(Block(_dedent(body)))
        elif at + len(body) < len(lines):
            loose, left_open = body, at + len(body) + 1
        else:
            pieces += _unclosed(body, promised=language in _PYTHON and at != left_open)
        at += len(body)
    return pieces + _bare(loose)


def _opening(line: str) -> tuple[str, str, str] | None:
    """The prose before an opening fence, the fence's mark, and its language."""
    fence = _FENCE.search(line)
    if fence is None or fence[0][0] in line[fence.end() :]:
        return None
    lead, info = line[: fence.start()].strip(" \t-*"), line[fence.end() :].strip().lower()
    if lead and info not in _PYTHON and (info or not lead.endswith(":")):
        return None
    return lead, fence[0][:3], info.partition(" ")[0]


def _body(
    lines: Sequence[str], start: int, mark: str, mind_strings: bool
) -> tuple[list[str], bool, bool]:
    """A block's lines, whether a fence closed it, and whether one was passed over in a string.

    What precedes the closing fence on its line is the block's last line.
    """
    body: list[str] = []
    quote, hidden = "", False
    for at in range(start, len(lines)):
        line, quoted = lines[at], bool(quote)
        quote, exposed = _scan(line, quote) if mind_strings else ("", True)
        text = line.strip()
        if quoted and quote:
            hidden = hidden or mark in text
        elif not quoted and _FENCE.match(text) and text.lstrip("`~ ").lower() in _PYTHON:
            return body, False, hidden
        elif (text.startswith(mark) and not quoted) or (text.endswith(mark) and exposed):
            rest = "" if text.startswith(mark) else line.rstrip().rstrip(mark)
            return [*body, rest], True, hidden
        body.append(line)
    return body, False, hidden


def _scan(line: str, quote: str) -> tuple[str, bool]:
    """The triple quote still open after a line of Python, and whether the line ends in code."""
    for lexeme in _LEXEME.findall(line):
        if quote:
            quote = "" if lexeme.startswith(quote) else quote
        elif lexeme == "#":
            return "", False
        elif lexeme[0] != "\\":
            quote = lexeme
    return quote if len(quote) == 3 else "", not quote


def _unclosed(body: list[str], promised: bool) -> list[str | Block]:
    pieces = _bare(body)
    for at in reversed(range(len(pieces))):
        if isinstance(block := pieces[at], Block):
            pieces[at] = replace(block, unclosed=True)
            return pieces
    return [Block("", unclosed=True)] if promised else pieces


def _bare(lines: Sequence[str]) -> list[str | Block]:
    pieces: list[str | Block] = []
    at = 0
    while at < len(lines):
        is_code = _is_code(lines[at].strip())
        end = _end_of_code(lines, at) if is_code else at + 1
        code = _dedent(lines[at:end]) if is_code else ""
        pieces += [Block(code)] if _DEFINITION.search(code) else lines[at:end]
        at = end
    return pieces


def _end_of_code(lines: Sequence[str], start: int) -> int:
    margin, end, quote = _indent(lines[start]), start, ""
    for at in range(start, len(lines)):
        line, text = lines[at], lines[at].strip()
        if not quote and (not text or _indent(line) <= margin):
            if not text or (text.startswith("#") and not text.startswith("##")):
                continue
            if not (text[0] in ")]}" or _is_code(text)):
                break
        quote, end = _scan(line, quote)[0], at + 1
    return end


def _is_code(text: str) -> bool:
    """Whether a line outside any fence reads as the start of a statement."""
    bare = text.partition(" #")[0].rstrip()
    if _HEADER.match(text):
        return bare[-1] in ":,()" or parse(text) is not None
    if _BRANCH.match(text):
        return bare.endswith(":")
    if not _STATEMENT.match(text):
        return False
    continues = bare[-1] in "([{,\\" or bool(_scan(text, "")[0])
    return continues or parse(text.removeprefix("@")) is not None


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _dedent(lines: Sequence[str]) -> str:
    """Without the first statement's margin. A string's later lines may have less of one."""
    margin = next((_indent(line) for line in lines if line.strip()[:1] not in ("", "#")), 0)
    blank = len(list(takewhile(lambda line: not line.strip(), lines)))
    return "\n".join(line[min(margin, _indent(line)) :] for line in lines[blank:]).rstrip()
