"""A reply as a chat window gives it: where it ends, and the fence that may be around it."""

import re

_FENCE = re.compile(r"\s*(`{3,}|~{3,})\s*([\w+-]*)\s*")
_END = re.compile(r"[\s#>*_`]*(END)[\s#*_`.]*", re.IGNORECASE)
_RULE = re.compile(r"\s*(-{3,}|\*{3,})?\s*")
_PROSE = ("markdown", "md", "text", "txt", "plaintext")


def finished(content: str) -> str | None:
    """The reply without its END line, if there are both."""
    lines, closing = content.strip().split("\n"), []
    while lines and (_FENCE.fullmatch(lines[-1]) or not lines[-1].strip()):
        closing = [*lines.pop().split(), *closing]
    if not lines or not (end := _END.fullmatch(lines.pop())):
        return None
    if _open_fences(lines):
        # Within code, this may be a name, a comment, or the start of a line still being written.
        whole_line = end[0].strip() == "END" and content.endswith("\n")
        if end[1] != "END" or not (closing or whole_line):
            return None
    while lines and _RULE.fullmatch(lines[-1]):
        lines.pop()
    if (
        closing
        and lines
        and _FENCE.fullmatch(lines[-1])
        and _open_fences(lines) > _open_fences(lines[:-1])
    ):
        lines, closing = lines[:-1], closing[1:]  # END had a block to itself
    return "\n".join(_unwrapped([*lines, *closing])).strip("\n").rstrip() or None


def unfinished(content: str) -> str:
    """Why `finished` does not take it."""
    last = content.strip().rpartition("\n")[2]
    if not last:
        return "it holds no text."
    if _END.fullmatch(content):
        return "it has no reply above END."
    if _END.fullmatch(last):
        return "its END is within a code block that is not closed."
    return f"its last line is {last[:60]!r}, and must be END."


def _open_fences(lines: list[str]) -> int:
    """As a chat model nests them: a fence that names a language opens a block, even in another."""
    marks: list[str] = []
    for fence in filter(None, map(_FENCE.fullmatch, lines)):
        if marks and not fence[2] and fence[1].startswith(marks[-1]):
            marks.pop()
        else:
            marks.append(fence[1])
    return len(marks)


def _unwrapped(lines: list[str]) -> list[str]:
    first = _FENCE.fullmatch(lines[0]) if lines else None
    if first is None or first[2].lower() not in ("", *_PROSE):
        return lines
    inner = lines[1:] if _open_fences(lines) else lines[1:-1]
    if not (_open_fences(lines) or _FENCE.fullmatch(lines[-1])):
        return lines
    if fences := [line for line in inner if _FENCE.fullmatch(line)]:
        return inner if _open_fences([lines[0], fences[0]]) else lines
    return lines if any(line.startswith(("def ", "class ")) for line in inner) else inner
