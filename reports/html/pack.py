"""Bulky data for a page: compressed in blocks, which its script unpacks only when asked.

Prompts and code repeat each other at distances beyond deflate's window of 32 kB, so each distinct
line is kept once, and a text is the list of its lines' numbers.
"""

import json
import zlib
from base64 import b64encode
from functools import cache
from itertools import pairwise

from markupsafe import Markup

from .text import Cleaner, to_json

BLOCK_CHARS = 400_000


class Pack:
    def __init__(self, clean: Cleaner) -> None:
        self._clean = clean
        self._cleaned = cache(clean)
        self._texts: dict[str, int] = {}
        self._lines: dict[str, int] = {}
        self._blocks: list[tuple[int, Markup]] = []
        self._open: list[str] = []
        self._chars = 0
        self._items = 0

    def value(self, value: object) -> int:
        """Keep JSON data, and give the number that `item` in viewer.js takes."""
        return self._add(to_json(value, self._clean))

    def text(self, text: str) -> int:
        """Keep a text, and give the number that `text` in viewer.js takes."""
        lines = text.replace("\r\n", "\n").split("\n")
        numbers = [self._line(self._cleaned(line)) for line in lines]
        steps = ",".join(str(after - before) for before, after in pairwise([0, *numbers]))
        if steps not in self._texts:
            self._texts[steps] = self._add(f"[{steps}]")
        return self._texts[steps]

    def blocks(self) -> list[tuple[int, Markup]]:
        """Each block's first number, and its items as JSON, deflated, in Base64."""
        self._close()
        return self._blocks

    def _line(self, line: str) -> int:
        if line not in self._lines:
            self._lines[line] = self._add(json.dumps(line))
        return self._lines[line]

    def _add(self, item: str) -> int:
        self._open.append(item)
        self._items += 1
        self._chars += len(item)
        if self._chars > BLOCK_CHARS:
            self._close()
        return self._items - 1

    def _close(self) -> None:
        if self._open:
            packed = b64encode(zlib.compress(f"[{','.join(self._open)}]".encode())).decode()
            self._blocks.append((self._items - len(self._open), Markup(packed)))
            self._open, self._chars = [], 0
