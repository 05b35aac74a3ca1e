"""Which block of a reply is the new text of which region of a program."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ...core.code.syntax import code_digest
from ...core.program import END, START, ProgramInfo, unindented
from .edits import Edit
from .functions import functions_in
from .notes import Block, Note

_MARKED = re.compile(rf"^.*{START}(?:[ \t:]+(\w+))?.*\n((?:.*\n)*?).*{END}", re.M)
_ONE_MARKER = re.compile(rf"^.*(?:{START}|{END}).*\n?", re.M)
_DEFINITION = re.compile(
    r"^(?:(?:def|class|struct|function) (\w+)"
    r"|(?!if|for|while|return)\w[^=(\n]{0,200} [*&]?(\w+)[<(].*[^;\n]$)",
    re.M,
)
_LEAST_SHARE = 1 / 3
"""A block that is shorter than this beside another for its region is an excerpt or an example."""


class MixedRegions(Exception):
    """One block holds the functions of these regions."""


def region_blocks(
    items: Sequence[Note | Block], wanted: Sequence[str], program: ProgramInfo, known: set[str]
) -> dict[str, tuple[str, Block]]:
    """Each region's code, with its block. A `known` version gives way to any other."""
    anchors = {name: _defined(program.start(name)) for name in program.regions}
    versions: dict[str, list[tuple[str, Block]]] = defaultdict(list)
    heading = None
    for item in items:
        if isinstance(item, Note):
            heading = item.component if item.label == "heading" else heading
            # "And for pick:", after the block that the heading announced.
            named = set(re.findall(r"\w+", item.lines[-1])) & set(anchors) if item.lines else set()
            if heading and versions[heading] and len(named) == 1 and item.lines[-1].endswith(":"):
                (heading,) = named
        elif not isinstance(item, Edit):
            for marked, code in _parts(item.code, program):
                own = _defined(code)
                defining = [name for name in anchors if anchors[name] and anchors[name] <= own]
                alone = wanted[0] if len(wanted) == 1 else None
                if name := marked or heading or next(iter(defining), alone):
                    if others := [n for n in defining if not anchors[n] <= anchors[name]]:
                        if name in defining or len(others) > 1:
                            raise MixedRegions(" and ".join(f"`{each}`" for each in defining))
                        name = others[0]
                    # A function's region that lacked it would leave a base class's to run.
                    if name not in anchors[name] or re.search(rf"^(?=\S).*\b{name}\b", code, re.M):
                        versions[name].append((code, item))

    def best(name: str) -> tuple[str, Block]:
        language, given = program.regions[name].language, versions[name]
        new = [v for v in given if code_digest(v[0], language) not in known] or given
        kept = {id(v): len(anchors[name] & _defined(v[0])) for v in new}
        new = [v for v in new if kept[id(v)] == max(kept.values())]
        return [v for v in new if len(v[0]) >= _LEAST_SHARE * max(len(v[0]) for v in new)][-1]

    return {name: best(name) for name in wanted if versions[name]}


def _parts(code: str, program: ProgramInfo) -> Iterator[tuple[str | None, str]]:
    """Of a whole file, only what its markers enclose. All of its regions come in their order."""
    names = list(program.regions)
    marked = _MARKED.findall(code) if code.count(START) == code.count(END) else []
    for at, (name, text) in enumerate(marked):
        by_order = names[at] if len(marked) == len(names) else None
        yield name if name in names else by_order, unindented(text)[0]
    if not marked and (text := _ONE_MARKER.sub("", code)).strip():
        text = unindented(text)[0]
        yield from functions_in(text, program).items() or [(None, text)]


def _defined(code: str) -> set[str]:
    return {a or b for a, b in _DEFINITION.findall(code)}
