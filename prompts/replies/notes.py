"""A reply's prose as notes: paragraphs, each with its label and the component it is about."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ...core.algorithm import Insight
from .text import answer_lines

MAX_NOTE_CHARS = 700

_LABELS = {
    word: label
    for label, words in {
        "idea": "idea ideas",
        "change": "change",
        "hypothesis": "hypothesis",
        "strength": "strength strengths advantage advantages pros",
        "drawback": "drawback drawbacks weakness weaknesses limitation limitations cons",
        "other": "code implementation reasoning analysis explanation note notes example usage",
    }.items()
    for word in words.split()
}
_FILLER = {"the", "main", "key", "core", "new", "design", "final", "of", "for", "component", "s"}
_MARKUP = re.compile(r"[\s>#*_`\"{•+-]*+(?:\d{1,2}[.)][\s*_`]++)?")
_BULLET = re.compile(r"\s*+(?:[-*+•]|\d{1,2}[.)])\s")
_SEPARATOR = re.compile(r"[:\uff1a]|\*\*|\s[-\u2013\u2014]\s")
_INLINE_LABEL = re.compile(
    r"(?<=[.,;|{])(?= ?[*_\"]{0,2}(?:strengths?|drawbacks?|weakness(?:es)?)[*_\"]{0,2}:)", re.I
)
_AFTER_HEAD = re.compile(r"[*_]*+(?:[\s:\u2013\u2014]|-++(?!\S))*+(?:\{\s*+$)?")
_JSON_STRING = re.compile(r'"((?:[^"\\]|\\.)*+)"')
_LONGEST_HEAD = 120
_BOLD = 7
"""The level of a heading that has no `#`."""


@dataclass(eq=False)
class Block:
    """A block of code among the notes."""

    code: str
    unclosed: bool = False


@dataclass
class Note:
    label: str
    """One of the values of `_LABELS`, or `heading`, or empty for plain prose."""
    component: str | None
    lines: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        lines = self.lines
        if len(lines) > 1 and lines[-1].endswith(":"):
            lines = lines[:-1]
        return shorten(" ".join(lines))


def shorten(text: str) -> str:
    """One line of at most MAX_NOTE_CHARS."""
    text = " ".join(text.split())
    if len(text) <= MAX_NOTE_CHARS:
        return text
    return text[: MAX_NOTE_CHARS - 3].rsplit(" ", 1)[0] + "..."


def read_insights(text: str, names: Sequence[str]) -> dict[str, Insight]:
    """The strength and drawback of each component for which the reply gives either."""
    lines = [
        "" if part.lstrip().startswith("```") else part
        for line in answer_lines(text)
        for part in _INLINE_LABEL.split(line)
    ]
    found: dict[str | None, dict[str, str]] = {}
    for note in annotate(lines, names):
        if isinstance(note, Note) and note.label in ("strength", "drawback"):
            said = note.text.removeprefix("- ").rstrip(",;| ")
            if said.count("}") > said.count("{"):
                said = said.rstrip("} ")
            if said:
                found.setdefault(note.component, {})[note.label] = said
    if len(names) == 1 and None in found:
        found.setdefault(names[0], found[None])
    return {name: Insight(**found[name]) for name in names if name in found}


def annotate(pieces: Iterable[str | Block], names: Sequence[str]) -> list[Note | Block]:
    """The lines gathered into notes. A `heading` note begins or ends a component's section."""
    outline = _Outline(names)
    for piece in pieces:
        if isinstance(piece, Block):
            outline.add(piece)
        else:
            outline.read(piece.strip())
    return outline.items


class _Outline:
    def __init__(self, names: Sequence[str]) -> None:
        self.spellings = {_words(name): name for name in sorted(names, key=len, reverse=True)}
        self.items: list[Note | Block] = []
        self.component: str | None = None
        self.level = _BOLD
        self.note: Note | None = None
        self.after_blank = False

    def add(self, item: Note | Block) -> None:
        self.items.append(item)
        self.note = item if isinstance(item, Note) and item.label != "heading" else None

    def read(self, line: str) -> None:
        if not line.strip("-*_={}[], "):
            self.after_blank = True
            return
        if not (self._label(line) or self._heading(line)):
            self._prose(line)
        self.after_blank = False

    def _label(self, line: str) -> bool:
        head, rest = _split(line)
        named, others = self._named(head)
        words = [word for word in others if word not in _FILLER]
        if len(words) != 1 or words[0] not in _LABELS or len(named) > 1:
            return False
        label = _LABELS[words[0]]
        if named and label == "other":
            return False
        self.add(Note(label, named[0] if named else self.component, [rest] if rest else []))
        return True

    def _heading(self, line: str) -> bool:
        head, rest = _split(line)
        hashes = len(line) - len(line.lstrip("#"))
        bold = line.startswith("**") and line.rstrip(":").endswith("**")
        marked = bool(hashes or bold) and len(line) <= _LONGEST_HEAD
        named, others = self._named(head.partition("(")[0])
        if len(named) == 1 and not set(others) - _FILLER:
            if not (marked or line.startswith("**") or not rest or _is_label(rest)):
                return False
        elif head and not set(_words(head).split()) - _FILLER - set("123456789"):
            named, rest = self._named(rest)[0], ""
            if not (marked or named):
                return False
        elif marked:
            named, rest = self._named(line)[0], ""
        else:
            return False
        if len(named) == 1 or (hashes or _BOLD) <= self.level:
            self.component = named[0] if len(named) == 1 else None
            self.level = hashes or _BOLD
            self.add(Note("heading", self.component))
        self.note = None
        if rest and not self._label(rest):
            self._prose(rest)
        return True

    def _prose(self, line: str) -> None:
        note = self.note
        if note is None or (self.after_blank and note.lines and not _BULLET.match(line)):
            self.add(Note("", self.component, [line]))
        else:
            note.lines.append(line)

    def _named(self, text: str) -> tuple[list[str], list[str]]:
        """The components that the text names, and its other words."""
        words, named = _words(text), []
        for spelling, name in self.spellings.items():
            if spelling in words:
                named.append(name)
                words = words.replace(spelling, " ")
        return named, words.split()


def _split(line: str) -> tuple[str, str]:
    """`- **Idea:** text` as `Idea` and `text`. A line without a short head has none."""
    line = _MARKUP.sub("", line, count=1)
    separator = _SEPARATOR.search(line, 0, _LONGEST_HEAD)
    if separator is None:
        return (line, "") if len(line) <= _LONGEST_HEAD else ("", line)
    head, rest = line[: separator.start()], _AFTER_HEAD.sub("", line[separator.end() :], count=1)
    if head.endswith('"') and (value := _JSON_STRING.match(rest)):
        return head, value[1]
    bold = rest.startswith("**") and rest.endswith("**")
    return head, rest.strip("*") if bold else rest


def _is_label(text: str) -> bool:
    return _words(_split(text)[0]).strip() in _LABELS


def _words(text: str) -> str:
    return " ".join(["", *re.findall(r"[^\W_]+", text.lower()), ""])
