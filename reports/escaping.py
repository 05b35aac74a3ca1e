"""Text from users and models as text in Markdown and CSV files."""

import csv
import io
import re
from collections.abc import Iterable, Sequence


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def as_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", printable(text))


def as_csv(rows: Iterable[Sequence[object]]) -> str:
    """No text in it is a formula to a spreadsheet."""

    def inert(text: str) -> str:
        return f"'{text}" if text.lstrip().startswith(tuple("=+-@")) else text

    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(
        [inert(printable(cell)) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return buffer.getvalue()
