"""Edits to a long component: lines to find, and the lines to put in their place."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from .notes import Block

_BEGIN = re.compile(r"([ \t]*+)<{5,9} ?SEARCH\s*+", re.I)
_MIDDLE = re.compile(r"[ \t]*+={5,9}\s*+")
_END = re.compile(r"[ \t]*+>{5,9} ?REPLACE\s*+", re.I)
_FENCE = re.compile(r"[ \t]*+(?:```|~~~)")


@dataclass(eq=False)
class Edit(Block):
    code: str = ""
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)

    def places(self, code: str) -> list[int]:
        """The lines at which it matches. It takes whole lines, and ignores spaces at their ends."""
        lines, old = [line.rstrip() for line in code.split("\n")], [x.rstrip() for x in self.old]
        if not any(old):
            return []
        starts = (at for at, line in enumerate(lines) if line == old[0])
        return [at for at in starts if lines[at : at + len(old)] == old]

    def applied(self, code: str, at: int) -> str:
        lines = code.split("\n")
        return "\n".join([*lines[:at], *self.new, *lines[at + len(self.old) :]])


def with_edits(lines: Sequence[str]) -> Iterator[str | Edit]:
    """The edits, and the texts between them, without the fences around edits."""
    text: list[str] = []
    opening: int | None = None  # where in `text` the present fence began
    around = False  # whether that fence holds edits
    rest = iter(lines)
    for line in rest:
        if begin := _BEGIN.fullmatch(line):
            around = around or opening is not None
            # What else that fence holds is read as prose, such as a component's name.
            yield "\n".join(x for at, x in enumerate(text) if at != opening) + "\n"
            yield _edit(rest, begin[1])
            text, opening = [], None
        elif around and _FENCE.match(line):
            around = False
        else:
            if _FENCE.match(line):
                opening = len(text) if opening is None else None
            text.append(line)
    yield "\n".join(text) + "\n"


def _edit(lines: Iterator[str], indent: str) -> Edit:
    edit = Edit(unclosed=True)
    side = edit.old
    for line in lines:
        if _MIDDLE.fullmatch(line) and side is edit.old:
            side = edit.new
        elif any(marker.fullmatch(line) for marker in (_BEGIN, _MIDDLE, _END)):
            edit.unclosed = side is edit.old or not _END.fullmatch(line)
            break
        else:
            side.append(line.removeprefix(indent))
    return edit
