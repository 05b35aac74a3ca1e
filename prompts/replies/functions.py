"""Taking a program's Python functions out of a block that has their class, or their whole file."""

import ast
import re
from collections.abc import Iterator

from ...core.code.languages import PYTHON
from ...core.code.syntax import parse
from ...core.program import BOM, ProgramInfo, unindented

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class OutsideRegions(Exception):
    """The block changes this, which belongs to no region."""


def functions_in(code: str, program: ProgramInfo) -> dict[str, str]:
    """By region, its function and the new helpers of that. Empty if the block is just one's."""
    names = {name for name in program.regions if _is_function(name, program)}
    if not names or (tree := parse(code)) is None:
        return {}
    nodes, lines = list(_unwrapped(tree, names)), code.split("\n")
    own = {
        node.name: node for node in nodes if isinstance(node, _DEFINITIONS) and node.name in names
    }
    files = (parse(text.removeprefix(BOM)) for text in program.files.values())
    old = [node for file in files if file for node in _unwrapped(file, names)]
    known = set(map(ast.dump, old))
    others = [node for node in nodes if node not in own.values()]
    quotes = any(isinstance(node, _DEFINITIONS) and ast.dump(node) in known for node in others)
    if not own or not (quotes or len(own) > 1 or nodes != tree.body):
        return {}
    new = [
        node for node in others if ast.dump(node) not in known and not isinstance(node, ast.Expr)
    ]
    taken = {
        name
        for node in old
        if not isinstance(node, ast.Import | ast.ImportFrom)
        for name in _binds(node)
    }
    if changed := next((name for node in new for name in _binds(node) & taken), None):
        raise OutsideRegions(changed)

    def text(node: ast.stmt) -> str:
        first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
        return unindented("\n".join(lines[first - 1 : node.end_lineno]))[0]

    def with_helpers(function: ast.stmt) -> str:
        chosen = [function]
        for user in chosen:
            words = set(re.findall(r"\w+", text(user)))
            chosen += [node for node in new if node not in chosen and _binds(node) & words]
        return "\n".join(map(text, sorted(chosen, key=lambda node: node.lineno)))

    return {name: with_helpers(node) for name, node in own.items()}


def _is_function(name: str, program: ProgramInfo) -> bool:
    tree = parse(program.start(name)) if program.regions[name].language == PYTHON else None
    return tree is not None and [getattr(node, "name", "") for node in tree.body] == [name]


def _unwrapped(parent: ast.Module | ast.ClassDef, names: set[str]) -> Iterator[ast.stmt]:
    """Its statements, with a class's own in place of one that has such a method."""
    for node in parent.body:
        wraps = isinstance(node, ast.ClassDef) and any(_binds(inner) & names for inner in node.body)
        yield from _unwrapped(node, names) if wraps and isinstance(node, ast.ClassDef) else [node]


def _binds(node: ast.stmt) -> set[str]:
    if isinstance(node, _DEFINITIONS):
        return {node.name}
    if isinstance(node, ast.Import | ast.ImportFrom):
        return {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
    parts = ast.walk(node) if isinstance(node, ast.Assign | ast.AnnAssign) else ()
    return {p.id for p in parts if isinstance(p, ast.Name) and isinstance(p.ctx, ast.Store)}
