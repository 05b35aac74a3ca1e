"""Finding the numbers in a module that are worth tuning, and rewriting them in place."""

import ast
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from random import Random

from .languages import C_LIKE, PYTHON, tokens
from .syntax import parse

TINY, HUGE = 1e-6, 1e6
"""Numbers beyond these guard against division by zero or stand for infinity."""

STEP = 0.6
"""The deviation of a change, on a logarithmic scale."""

_STRUCTURAL_KEYWORDS = re.compile(
    r"axis\d?|axes|dim|ndmin|(new)?shape|ord|ddof|decimals|ndigits|seed|random_state|"
    r"verbose|n_jobs|maxsize",
    re.IGNORECASE,
)
_LITERAL = re.compile(
    r"([1-9]\d{0,8}$)|(?:\d*\.\d*|\d+(?=e))(?:e[+-]?\d+)?(?=_?(?:f\d*|[ld])?$)", re.I
)
_NUMBER = re.compile(rb"(?<![\w.])\.?\d(?:[eE][+-]|[\w.])*")
_LAYOUT_CALLS = {"reshape", "transpose", "swapaxes", "moveaxis", "expand_dims", "squeeze"}
_SEED_CALLS = {"seed", "default_rng", "RandomState", "Random"}
_SIZE_CALLS = {"range", "arange", "zeros", "ones", "empty", "eye", "tile", "repeat", "round"}


@dataclass(frozen=True)
class Constant:
    value: int | float
    name: str | None
    """The variable, parameter or keyword that it is the value of."""
    key: tuple[str, int]
    """Finds the same constant in a related module."""
    line: int
    start: int
    end: int
    """Like `start`, in bytes from the beginning of the line."""

    @property
    def label(self) -> str:
        return self.name or f"a number on line {self.line}"


def constants(code: str, language: str = PYTHON, ones: bool = False) -> list[Constant]:
    """The module's tunable numbers, in the order of the text.

    An integer within a formula is usually part of it, as in `(a + b) / 2`, so those count only
    in a module that has nothing else. With `ones`, a 1.0 counts too if it has a name or is in a
    list, where it is likely to be a weight.
    """
    if language != PYTHON:
        return list(_in_tokens(code, ones)) if language in C_LIKE else []
    tree = parse(code)
    if tree is None:
        return []
    fixed = _structural_names(tree)
    found = [(node, name) for node, name in _numbers(tree, ones) if name not in fixed]
    found = [(node, name) for node, name in found if name or type(node.value) is float] or found
    lines = code.encode().splitlines()
    seen: Counter[str] = Counter()
    result = []
    for node, name in sorted(found, key=lambda pair: (pair[0].lineno, pair[0].col_offset)):
        assert isinstance(node.value, int | float) and node.end_col_offset is not None
        place = name or re.sub(r"[\d.\s]+", "", lines[node.lineno - 1].decode())
        seen[place] += 1
        span = node.lineno, node.col_offset, node.end_col_offset
        result.append(Constant(node.value, name, (place, seen[place]), *span))
    return result


def _in_tokens(code: str, ones: bool) -> Iterator[Constant]:
    """The real numbers, and the integers that a name of several letters is given."""
    found, seen = list(tokens(f"{code}\n")), Counter[str]()
    words = ["", "", "", "", *(token[0] for token in found), ""]
    for at, token in enumerate(found):
        if token.lastgroup != "number" or not (literal := _LITERAL.match(token[0])):
            continue
        name, real = _given_name(words[at : at + 6]), not literal[1]
        value = float(literal[0]) if real else int(literal[0])
        if (_is_tunable(value) and (name or real)) or (ones and name and real and value == 1):
            start = len(code[code.rfind("\n", 0, token.start()) + 1 : token.start()].encode())
            seen[place := name or "".join(words[at + 1 : at + 4])] += 1
            span = code.count("\n", 0, token.start()) + 1, start, start + len(literal[0])
            yield Constant(value, name, (place, seen[place]), *span)


def _given_name(words: list[str]) -> str | None:
    """Of four tokens, a number, and one more."""
    match words:
        case (
            [_, _, "define", name, _, "\n"]
            | [name, ":", _, "=", _, ";"]
            | [_, _, name, "=", _, ";" | ","]
        ) if len(name) > 1 and not _STRUCTURAL_KEYWORDS.fullmatch(name):
            return name
    return None


def rewrite(code: str, values: Mapping[Constant, int | float]) -> str:
    """The code with new values for some constants, and nothing else changed."""
    lines = code.encode().splitlines(keepends=True)
    for constant in sorted(values, key=lambda constant: constant.start, reverse=True):
        line = lines[constant.line - 1]
        literal = repr(values[constant]).encode()
        lines[constant.line - 1] = line[: constant.start] + literal + line[constant.end :]
    return b"".join(lines).decode()


def rewritten(before: str, after: str, language: str = PYTHON) -> list[tuple[Constant, str]]:
    """The constants to which `rewrite` gave new values, each with its new text."""
    lines, found = (before.encode().splitlines(), after.encode().splitlines()), []
    for constant in constants(before, language, ones=True):
        old, new = (list(_NUMBER.finditer(each[constant.line - 1])) for each in lines)
        pairs = (pair for pair in zip(old, new, strict=False) if pair[0].start() == constant.start)
        found += [(constant, now[0].decode()) for was, now in pairs if was[0] != now[0]]
    return found


def perturbed(value: int | float, rng: Random) -> int | float:
    """Another value of the same type nearby. One below 1 may be a probability, and stays so."""
    while True:
        factor = math.exp(rng.gauss(0, STEP))
        nearby = value * factor / (1 - value + value * factor) if value < 1 else value * factor
        new = _like(value, nearby)
        if new != value and _is_tunable(new):
            return new


def moved(value: int | float, step: float) -> int | float:
    """The value, so far along a logarithmic scale. One just under 1, such as a decay, stays so."""
    factor = math.exp(max(-8, min(step, 8)))
    new = value * factor / (1 - value + value * factor) if 0.8 < value < 1 else value * factor
    return _like(value, new) or 1


def blended(ours: int | float, theirs: int | float, rng: Random) -> int | float:
    """A value between the two, of the first one's type."""
    share = rng.uniform(0.25, 0.75)
    new = _like(ours, ours**share * theirs ** (1 - share))
    return new if _is_tunable(new) else ours


def _like(original: int | float, value: float) -> int | float:
    if isinstance(original, int):
        return round(value)
    if 0.9 < value < 1:
        return round(1 - float(f"{1 - value:.2g}"), 12)
    return float(f"{value:.3g}")


def _is_tunable(value: object) -> bool:
    return isinstance(value, int | float) and TINY < value < HUGE and abs(value - 1) > TINY


def _numbers(tree: ast.Module, ones: bool) -> Iterator[tuple[ast.Constant, str | None]]:
    """Each tunable number outside the code's structure, with its name if it has one."""
    stack: list[tuple[ast.AST, str | None, bool]] = [(tree, None, True)]
    lists = (node for node in ast.walk(tree) if isinstance(node, ast.List | ast.Tuple | ast.Dict))
    listed = {item for node in lists for item in ast.iter_child_nodes(node)} if ones else ()
    while stack:
        node, name, integers = stack.pop()
        if isinstance(node, ast.Constant):
            real = isinstance(node.value, float)
            weight = ones and real and node.value == 1 and (name or node in listed)
            if weight or (_is_tunable(node.value) and (integers or real)):
                yield node, name
            continue
        names = _names(node, name)
        fixed = {*_structure(node), *_literal_structure(node)}
        # A bare integer among arguments or items is too often an axis, index or shape.
        listing = isinstance(node, ast.Call | ast.Tuple | ast.List | ast.Set | ast.Dict)
        integers = integers if isinstance(node, ast.UnaryOp) else not listing
        for child in ast.iter_child_nodes(node):
            if child not in fixed:
                stack.append((child, names.get(child), integers or bool(names.get(child))))


def _names(node: ast.AST, own: str | None) -> dict[ast.AST, str | None]:
    """The children that are the value of a name."""
    match node:
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return {node.value: name} if node.value else {}
        case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple()):
            return {node.value: ",".join(getattr(target, "id", "") for target in targets)}
        case ast.Tuple() if own and own.count(",") == len(node.elts) - 1 > 0:
            return dict(zip(node.elts, own.split(","), strict=True))
        case ast.keyword():
            return {node.value: node.arg}
        case ast.arguments():
            positional = reversed(node.posonlyargs + node.args)
            pairs = [
                *zip(reversed(node.defaults), positional, strict=False),
                *zip(node.kw_defaults, node.kwonlyargs, strict=True),
            ]
            return {value: argument.arg for value, argument in pairs if value}
        case ast.UnaryOp():
            return {node.operand: own}
    return {}


def _structure(node: ast.AST) -> list[ast.AST]:
    """The children that are an index, axis, layout or seed, however they are spelled."""
    match node:
        case ast.Subscript(slice=index):
            parts = index.elts if isinstance(index, ast.Tuple) else [index]
            return [part for part in parts if not isinstance(part, ast.Slice)]
        case ast.keyword(arg=str(name)) if _STRUCTURAL_KEYWORDS.fullmatch(name):
            return [node.value]
        case ast.Call() if _called(node) in _LAYOUT_CALLS | _SEED_CALLS:
            return [*node.args]
    return []


def _literal_structure(node: ast.AST) -> list[ast.AST]:
    """The children in which a number has a meaning, unless it was given a name to be tuned by."""
    match node:
        case ast.Subscript():
            return [node.slice]
        case ast.BinOp(op=ast.Pow() | ast.Mod() | ast.FloorDiv() | ast.LShift() | ast.RShift()):
            return [node.right, node.left] if isinstance(node.left, ast.Constant) else [node.right]
        case ast.BinOp(left=ast.List()):
            return [node.right]
        case ast.Call() if _called(node) in _SIZE_CALLS | {"pow", "power"}:
            return [*node.args]
        case ast.keyword(arg="size"):
            return [node.value]
        case ast.Compare() if _tests_structure(node):
            return [node.left, *node.comparators]
        case ast.JoinedStr() | ast.Assert() | ast.Raise() | ast.MatchValue():
            return list(ast.iter_child_nodes(node))
    return []


def _tests_structure(node: ast.Compare) -> bool:
    """Whether it tests for one value, or guards against too short an input."""
    if any(isinstance(op, ast.Eq | ast.NotEq | ast.In | ast.NotIn) for op in node.ops):
        return True
    return isinstance(node.left, ast.Call) and _called(node.left) == "len"


def _structural_names(tree: ast.Module) -> set[str]:
    parts = (part for node in ast.walk(tree) for part in _structure(node))
    items = (item for p in parts for item in (p.elts if isinstance(p, ast.Tuple) else [p]))
    return {item.id for item in items if isinstance(item, ast.Name)}


def _called(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")
