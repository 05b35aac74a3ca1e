"""Text and numbers as a page shows them."""

import io
import json
import math
import re
import tokenize
from collections.abc import Callable, Iterable
from pathlib import Path

from ...core.algorithm import Component
from ...core.amounts import count as count
from ...core.code.languages import C_LIKE, PYTHON, with_prose

Cleaner = Callable[[str], str]

_UNSEEN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ELSEWHERE = ("home", "Users")
"""Top folders that are private on whichever machine made the run."""
_PUBLIC = {"dev", "proc", "sys"}


def cleaner(folders: Iterable[Path] = ()) -> Cleaner:
    """Cuts this machine's paths down to their last name, and writes out control characters.

    A path in free text ends at a space, so `folders` are those to recognise whole.
    """
    tops = {*_ELSEWHERE, *(path.name for path in Path("/").glob("*/"))} - _PUBLIC
    known = {str(folder.absolute())[1:] for folder in folders} - {""}
    roots = "|".join(map(re.escape, sorted(known | tops, key=len, reverse=True)))
    name = r"[^\s/'\"`:,;()<>]+"
    paths = re.compile(rf"/(?<![\w.)\]]/)(?<![\w.]://)(?:{roots})(?![\w-])(?:/{name})*")

    def last_name(match: re.Match[str]) -> str:
        folder, _, last = match[0].rpartition("/")
        if not folder:
            return match[0]
        return "..." if folder[1:] in _ELSEWHERE else f".../{last}"

    def clean(text: str) -> str:
        return _visible(paths.sub(last_name, text))

    return clean


def sparing(components: Iterable[Component], clean: Cleaner) -> Cleaner:
    """A cleaner that knows these lines of code, also in a prompt, a reply or a patch.

    Only their texts and comments can hold a path: `x /var/len(x)` is a division.
    """
    known: dict[str, str] = {}
    for code, language in {(_visible(part.code), part.language) for part in components}:
        if clean(code) != code:
            cleaned = _clean_code(code, language, clean)
            for line, result in zip(code.split("\n"), cleaned.split("\n"), strict=True):
                if known.get(line.strip(), line.strip()) == line.strip():  # cleaning prevails
                    known[line.strip()] = result.strip()

    def spare(text: str) -> str:
        for line in (text.strip(), text[1:].strip() if text[:1] in "+-" else ""):
            if line and line in known:
                return _visible(text.replace(line, known[line]))
        return clean(text)

    return spare if known else clean


def _clean_code(code: str, language: str, clean: Cleaner) -> str:
    if language != PYTHON:
        return with_prose(code, clean) if language in C_LIKE else clean(code)
    try:
        tokens = list(tokenize.generate_tokens(io.StringIO(code).readline))
    except (tokenize.TokenError, SyntaxError):
        return clean(code)
    lines = code.split("\n")
    for token in reversed(tokens):
        if token.type != tokenize.OP and "/" in token.string:
            (first, start), (last, end) = token.start, token.end
            text = lines[first - 1][:start] + clean(token.string) + lines[last - 1][end:]
            lines[first - 1 : last] = text.split("\n")
    return "\n".join(lines)


def _visible(text: str) -> str:
    return _UNSEEN.sub(lambda match: ascii(match[0]).strip("'"), text.replace("\r\n", "\n"))


def to_json(value: object, clean: Cleaner) -> str:
    def cleaned(item: object) -> object:
        match item:
            case str():
                return clean(item)
            case float():
                return item if math.isfinite(item) else None
            case dict():
                return {key: cleaned(inner) for key, inner in item.items()}
            case list() | tuple():
                return [cleaned(inner) for inner in item]
        return item

    return json.dumps(cleaned(value), separators=(",", ":"))


def number(value: float | None, digits: int = 6) -> str:
    """Fewer digits bring no exponent: 1234 to three is 1230."""
    if value is None:
        return "\N{EN DASH}"
    return f"{float(f'{value:.{digits}g}') + 0.0:.{max(digits, 6)}g}"


def rounded_to(value: float, resolution: float) -> str:
    """The value, down to the second digit of `resolution`, such as its uncertainty."""
    if not (resolution and math.isfinite(resolution) and math.isfinite(value)):
        return number(value)
    decimals = 1 - math.floor(math.log10(abs(resolution)))
    if decimals <= 7 and abs(value) < 1e9:
        return f"{value:z.{max(decimals, 0)}f}"
    digits = decimals + 1 + math.floor(math.log10(abs(value))) if value else 1
    return number(value, min(max(digits, 2), 12))


def plural(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def direction(maximize: bool) -> str:
    return f"{'higher' if maximize else 'lower'} is better"
