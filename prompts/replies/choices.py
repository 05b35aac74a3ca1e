"""Reading the ids or the number that a reply ends on."""

import re
from collections.abc import Sequence

from .text import answer_lines

_ID = re.compile(r"\ba\d++\b")
_REJECTED = re.compile(r"\bnot a\d++(?:,? but)?|(?<=: )none\b.*")
_ID_RUN = re.compile(r"\W*+(?:\d{1,3}[.)] )?(?:(?:and|then|algorithm|id|a\d++)\b\W*+)++")
_NOUNS = r"(?: (?:ids?|parents?|algorithms?|hosts?|candidates?|is|are)){0,3}"
_ID_LABELS = [
    re.compile(
        rf"(?<!not )(?<!for )(?<!why )(?<!also )(?<!least )\b(?:{words}){_NOUNS} ?[:=]"
        rf"|^\W*+(?:final )?(?:{words}){_NOUNS}$"
    )
    for words in ("selected|recommended", "selection|recommendation|chosen|choice|answer")
] + [re.compile(r"\b(?:i|we) (?:would )?(?:select|recommend|choose|pick)\b:?")]
_NUMBERING = re.compile(r"^\d{1,3}[.)] ")
_ASIDE = re.compile(r"\([^()]*+\)")

_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_NUMBER = rf"(\d{{1,6}}|{'|'.join(_WORDS)})\b(?![.-]\d|[.)] a\d)"
_BARE_COUNT = re.compile(rf"[ #>{{\[(]*+{_NUMBER}[ .)\]}}]*+$")
_CLUSTERS = re.compile(rf"\b(?:clusters|answer)(?: \(?k\)?)? ?(?:[:=]|is) ?(?:k ?= ?)?{_NUMBER}")
_K = re.compile(rf"\bk ?(?:[:=]|is) ?{_NUMBER}")
_COUNTED = re.compile(rf"(?<![\w.-]){_NUMBER} clusters?\b")


def read_ids(text: str, valid: Sequence[str]) -> list[str]:
    """The valid ids of the reply's answer, once each and in its order."""
    spellings = {name.lower(): name for name in valid}
    ids = dict.fromkeys(_answer([_REJECTED.sub("-", line) for line in _plain_lines(text)]))
    return [spellings[name] for name in ids if name in spellings]


def read_count(text: str) -> int | None:
    """The number of clusters that the reply settles on."""
    lines = _plain_lines(text)
    if not lines:
        return None
    last, whole = lines[-1], "\n".join(_join_counts(lines))
    for numbers in (
        _CLUSTERS.findall(last)[-1:],
        _BARE_COUNT.findall(last) if _BARE_COUNT.match(last) else [],
        _K.findall(last) if _K.match(last) else [],
        _CLUSTERS.findall(whole)[-1:],
        _K.findall(last),
        _COUNTED.findall(last),
        _K.findall(whole),
        lines[:1] if lines[0].isdecimal() and _BARE_COUNT.match(lines[0]) else [],
    ):
        if len(set(numbers)) == 1:
            return _WORDS.index(numbers[0]) + 1 if numbers[0] in _WORDS else int(numbers[0])
    return None


def _join_counts(lines: list[str]) -> list[str]:
    """Puts a number that stands alone back on the line of its label."""
    following = [*lines[1:], ""]
    return [
        f"{line.rstrip(': ')}: {after}" if _BARE_COUNT.match(after) else line
        for line, after in zip(lines, following, strict=True)
    ]


def _plain_lines(text: str) -> list[str]:
    """The lines that say anything, in lower case, without emphasis, quotes or fences."""
    lines = (line for line in answer_lines(text) if not re.fullmatch(r"\s*+```\w*+\s*+", line))
    plain = (re.sub(r"[*`\"'$]", "", line.lower().replace("_", " ")).split() for line in lines)
    return [line for line in map(" ".join, plain) if re.search(r"\w", line)]


def _answer(lines: list[str]) -> list[str]:
    for label in _ID_LABELS:
        for at in reversed(range(len(lines))):
            rest = label.split(lines[at])
            if len(rest) > 1 and (ids := _labelled(rest[-1], lines, at + 1)):
                return ids
    alone = []
    for line in reversed(lines):
        if not _ID_RUN.fullmatch(line):
            break
        alone += reversed(_ID.findall(line))
    mentioned = _ID.findall(" ".join(lines))
    return alone[::-1] or (mentioned if len(set(mentioned)) == 1 else [])


def _labelled(rest: str, lines: list[str], start: int) -> list[str]:
    """The ids after a label: on its own line, or else listed below it."""
    first = _ID.search(rest)
    ids = _listed(rest[first.start() :]) if first else []
    if ids and not rest.endswith(","):
        return ids
    asides = 0
    for at in range(start, len(lines)):
        found = _listed(lines[at])
        # One item's own sub-points may stand between it and the next.
        asides = 0 if found else asides + 1
        if not found and not (ids and lines[at][0] in "-•" and asides <= 3):
            break
        if ids and found and lines[at][0] == "a" != lines[at - 1][0] and not rest.endswith(","):
            break
        ids += found
    return ids


def _listed(line: str) -> list[str]:
    """The ids that lead the line's clauses, leaving out those in the reasons given for them."""
    ids: list[str] = []
    sentence = _ASIDE.sub(" ", _NUMBERING.sub("", line)).partition(". ")[0]
    for clause in re.split(r"[,;]", sentence):
        run = _ID_RUN.match(clause)
        if run is None or not _ID.search(run[0]):
            break
        ids += _ID.findall(run[0])
        if _ID.search(clause, run.end()):
            break
    return ids
