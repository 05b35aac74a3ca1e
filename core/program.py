"""A user's program as a search knows it: the regions to design, and the files around them."""

import ast
import difflib
import os
import re
from collections.abc import Iterator, Mapping

from .algorithm import Value
from .code.languages import PYTHON, language_of
from .code.syntax import parse

BOM = "\ufeff"
UNPROTECTED = (
    "This score is not protected: a candidate runs inside its evaluator, and can reach or forge"
    " the score. Read the champion's code before you trust it."
)
START, END = "EVOLVE-BLOCK-START", "EVOLVE-BLOCK-END"


class Region(Value):
    file: str
    """Its path within the program's folder."""
    first: int
    end: int
    """Its lines, from 0, as a slice takes them."""

    @property
    def language(self) -> str:
        return language_of(self.file)


class ProgramInfo(Value):
    files: dict[str, str]
    """Those that have regions, exactly as they were saved."""
    regions: dict[str, Region]
    commands: tuple[str, ...] = ()
    """How it is built and run, for the model to read."""
    protected: bool = True
    """False if the candidate runs within what scores it."""

    def start(self, name: str) -> str:
        """A region's own code, without its indentation."""
        return unindented("".join(self._lines(name)))[0]

    def spliced(self, code: Mapping[str, str]) -> dict[str, str]:
        """The files that this code changes. Each keeps its ends of line and its byte order mark."""
        changed = {
            name: self._indented(name, code[name])
            for name in self.regions
            if code[name].strip("\n") != self.start(name).strip("\n")
        }
        files = {self.regions[name].file for name in changed}
        return {file: self._with(file, changed) for file in self.files if file in files}

    def patch(self, code: Mapping[str, str]) -> str:
        """A diff that `patch -p1` applies in the program's folder."""
        return "".join(
            line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
            for file, text in self.spliced(code).items()
            for line in _diff(file, self.files[file], text)
        )

    def around(self, file: str) -> str:
        """The file, with a line in place of each region."""
        gaps = {name: f"{self._margin(name)}<<< {name} >>>\n" for name in self.regions}
        return self._with(file, gaps).removeprefix(BOM).replace("\r\n", "\n")

    def _with(self, file: str, texts: Mapping[str, str]) -> str:
        lines = lines_of(self.files[file])
        own = [
            (self.regions[name], t) for name, t in texts.items() if self.regions[name].file == file
        ]
        for region, text in sorted(own, key=lambda pair: -pair[0].first):
            lines[region.first : region.end] = [text]
        return BOM * self.files[file].startswith(BOM) + "".join(lines)

    def _lines(self, name: str) -> list[str]:
        region = self.regions[name]
        return lines_of(self.files[region.file])[region.first : region.end]

    def _margin(self, name: str) -> str:
        region, own = self.regions[name], "".join(self._lines(name))
        marker = lines_of(self.files[region.file])[region.first - 1 : region.first]
        return unindented(own if own.strip() else "".join(marker))[1]

    def _indented(self, name: str, code: str) -> str:
        """Lines that stood outside the margin, and the new lines of a long string, get none."""
        old, margin = self._lines(name), self._margin(name)
        flush = {line.rstrip("\r\n") for line in old if not line.startswith(margin)} | {""}
        text = self.files[self.regions[name].file]
        newline = "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
        code, carried = code.strip("\n"), set(self.start(name).split("\n"))
        strings = _within_strings(code) if margin and self.regions[name].language == PYTHON else ()
        new = [
            line if line in flush or (at in strings and line not in carried) else margin + line
            for at, line in enumerate(code.split("\n"), 1)
        ]
        blank = [not line.strip() for line in old] + [False]
        before = blank.index(False)
        after = [*blank[-2::-1], False].index(False) if before < len(old) else 0
        whole = [*old[:before], *(line + newline for line in new), *old[len(old) - after :]]
        return "".join(whole)


def lines_of(text: str) -> list[str]:
    """With their ends, and without a byte order mark. As for `patch`, only LF ends a line."""
    return re.findall(r"[^\n]*\n|[^\n]+", text.removeprefix(BOM))


def unindented(code: str) -> tuple[str, str]:
    """The code without the margin of its indented lines, and that margin."""
    lines = code.replace("\r\n", "\n").strip("\n").split("\n")
    indents = [line[: len(line) - len(line.lstrip())] for line in lines if line.strip()]
    margin = os.path.commonprefix([*filter(None, indents)]) if indents and indents[0] else ""  # noqa: RUF071
    return "".join(f"{line.removeprefix(margin)}\n" for line in lines), margin


def _within_strings(code: str) -> set[int]:
    """The lines, from 1, that begin inside a string that is no docstring."""
    nodes = list(ast.walk(parse(code) or ast.Module([], [])))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    strings = (
        n for n in nodes if isinstance(n, ast.Constant | ast.JoinedStr) and n not in docstrings
    )
    return {at for n in strings for at in range(n.lineno + 1, (n.end_lineno or 0) + 1)}


def _diff(file: str, old: str, new: str) -> Iterator[str]:
    def lines(text: str) -> list[str]:
        first, *rest = lines_of(text) or [""]
        return [BOM * text.startswith(BOM) + first, *rest] if text else []

    name = f"{file}\t" if " " in file else file  # or `patch` would end it at the space
    return difflib.unified_diff(lines(old), lines(new), f"a/{name}", f"b/{name}")
