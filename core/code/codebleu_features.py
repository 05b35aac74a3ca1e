"""What CodeBLEU compares, taken once per program with the codebleu package's own machinery.

`calc_codebleu` analyses both programs again for every pair, and its data-flow analysis has faults
that this module steers around by handing it a tidied copy of the syntax tree.
"""

import ctypes
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib import import_module
from importlib.resources import files
from types import SimpleNamespace

from codebleu import dataflow_match
from codebleu.parser import DFG
from tree_sitter import Language, Node, Parser

from .languages import C_LIKE, PYTHON
from .syntax import parse

MAX_DEPTH = 150
"""A deeper syntax tree is not analysed: the package and its parser both recurse over it."""

MAX_LOOPS = 5
"""The package walks each loop twice, so loops nested deeper than this are walked once."""

MOST_OTHER_LOOPS = 8
"""In another language than Python, deeper loops leave a program with no data flow."""

_FIELDS = {
    "assignment": ("left", "right"),
    "augmented_assignment": ("left", "right"),
    "for_in_clause": ("left",),
    "for_statement": ("left", "right"),
    "default_parameter": ("name", "value"),
}

# The grammar comes in a capsule, and the tree-sitter that codebleu pins wants a bare pointer.
_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@cache
def grammar(language: str) -> Language | None:
    """None unless its package is installed, in a version that this tree-sitter can load."""
    if language in (PYTHON, *C_LIKE):
        with suppress(ImportError, ValueError):
            capsule = import_module(f"tree_sitter_{language}").language()
            found = Language(_pointer(capsule, b"tree_sitter.Language"))
            return Parser(found) and found
    return None


@cache
def _keywords(language: str) -> frozenset[str]:
    listing = files("codebleu") / "keywords" / f"{language}.txt"
    return frozenset(listing.read_text("utf-8").split() if listing.is_file() else ())


class _OrderedSet(dict[object, None]):
    def __init__(self, items: Iterable[object] = ()) -> None:
        super().__init__(dict.fromkeys(items))

    def add(self, item: object) -> None:
        self[item] = None


# The package numbers variables in the order of a set, which changes with the hash seed.
dataflow_match.__dict__["set"] = DFG.__dict__["set"] = _OrderedSet


@dataclass(frozen=True)
class Features:
    """Counts of a program's parts. Each part is known by its hash, which keeps the cache small."""

    ngrams: tuple[Counter[int], ...]
    """Runs of one to four tokens."""
    keywords: Counter[int]
    subtrees: Counter[int]
    flows: Counter[int]


@lru_cache(maxsize=256)
def features(code: str, language: str = PYTHON) -> Features:
    """The features of normalised code. With no grammar, or no valid Python, only its tokens."""
    tokens = code.split()
    ngrams = tuple(
        _count(zip(*(tokens[start:] for start in range(size)), strict=False))
        for size in range(1, 5)
    )
    keywords = _count(token for token in tokens if token in _keywords(language))
    subtrees, flows = _structure(code, language) if language != PYTHON or parse(code) else ([], [])
    return Features(ngrams, keywords, _count(subtrees), _count(flows))


def _count(parts: Iterable[object]) -> Counter[int]:
    return Counter(map(hash, parts))


def _structure(code: str, language: str) -> tuple[list[str], list[object]]:
    if (rules := grammar(language)) is None:
        return [], []
    # The package cuts tokens out of the text by byte offsets, which only suits ASCII.
    code = re.sub(r"[^\x00-\x7f]", lambda match: f"u{ord(match[0]):x}", code)
    subtrees: list[str] = []
    try:
        root = Parser(rules).parse(code.encode()).root_node
        if language == PYTHON:
            root = _copy(root, subtrees, depth=0, loops=0)
        elif _shapes(root, subtrees, depth=0) > MOST_OTHER_LOOPS:
            return subtrees, []
    except RecursionError:
        return [], []
    parsed = SimpleNamespace(parse=lambda _: SimpleNamespace(root_node=root))
    flows = dataflow_match.get_data_flow(code, [parsed, dataflow_match.dfg_function[language]])
    return subtrees, [
        (name, relation, *sources)
        for name, relation, sources in dataflow_match.normalize_dataflow(flows)
    ]


def _shapes(node: Node, subtrees: list[str], depth: int) -> int:
    """Adds each subtree's shape to `subtrees`, and gives how deep its loops are nested."""
    if depth > MAX_DEPTH:
        raise RecursionError
    inner = [_shapes(child, subtrees, depth + 1) for child in node.children if child.child_count]
    subtrees.append(str(node))
    return max(inner, default=0) + bool({"for", "while", "loop"} & set(node.type.split("_")))


@dataclass(slots=True)
class _Node:
    """As much of a tree-sitter node as the data-flow analysis reads."""

    type: str
    children: Sequence["_Node"]
    start_point: tuple[int, int] = (0, 0)
    end_point: tuple[int, int] = (0, 0)
    fields: dict[str, "_Node"] = field(default_factory=dict)

    def child_by_field_name(self, name: str) -> "_Node | None":
        return self.fields.get(name)


def _copy(node: Node, subtrees: list[str], depth: int, loops: int, paired: bool = False) -> _Node:
    """The tree as the data-flow analysis should see it. Adds each subtree's shape to `subtrees`."""
    kind = node.type
    if not node.child_count:
        return _Node(kind, (), node.start_point, node.end_point)
    if depth > MAX_DEPTH:
        raise RecursionError
    # Keywords and punctuation are half of all nodes and carry no data. They count only where the
    # package pairs the two sides of an assignment child by child, and in `not in` and `is not`.
    whole = paired or kind == "comparison_operator"
    originals = node.children if whole else node.named_children or node.children
    is_loop = kind in ("for_statement", "while_statement")
    names = _FIELDS.get(kind, ())
    children = [
        _copy(child, subtrees, depth + 1, loops + is_loop, bool(names)) for child in originals
    ]
    subtrees.append(str(node))
    if kind == "string":
        # Given the three parts of "x", the package pairs them with those of `self.a`, fails, and
        # reports no data flow for the whole program.
        return _Node(kind, (), node.start_point, node.end_point)
    copy = _Node(kind, children)
    for name in names:
        if child := node.child_by_field_name(name):
            copy.fields[name] = children[originals.index(child)]
    return _single_pass(copy) if is_loop and loops >= MAX_LOOPS else copy


def _single_pass(loop: _Node) -> _Node:
    if not loop.fields:
        return _Node("block", loop.children)
    header = list(loop.fields.values())
    body = [child for child in loop.children if all(child is not part for part in header)]
    return _Node("block", [_Node("assignment", header, fields=loop.fields), *body])
