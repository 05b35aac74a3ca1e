"""Telling the words in a task's code, which are for a reader, from what decides its scores."""

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_OPTIONAL = ("context", "score_name")
"""The fields of a task that are wording, and that it may leave out."""


def wording_names(files: Iterable[Path]) -> frozenset[str]:
    """The top-level variables, such as `DESCRIPTION`, that serve as wording and as nothing else."""
    trees = list(filter(None, map(_parse, files)))
    mentioned = {name for tree in trees for text in _blank(tree) for name in _used(text)}
    statements, names = [node for tree in trees for node in tree.body], set[str]()
    while True:
        rest = [node for node in statements if _assigned(node) not in names]
        needed = {name for node in rest for name in _used(node) if name != _assigned(node)}
        if not (new := mentioned - needed - names):
            return frozenset(names)
        names |= new
        mentioned |= {name for node in rest if _assigned(node) in new for name in _used(node)}


def without_wording(path: Path, names: frozenset[str] = frozenset()) -> ast.Module | None:
    """With no description, context, purpose or error message. None if the file is not Python."""
    if (tree := _parse(path)) is not None:
        _blank(tree)
        tree.body = [node for node in tree.body if _assigned(node) not in names]
    return tree


def _parse(path: Path) -> ast.Module | None:
    with suppress(SyntaxError, ValueError, OSError):
        return ast.parse(path.read_bytes())
    return None


def _blank(tree: ast.Module) -> list[ast.expr]:
    """Gives the expressions that it took out."""
    taken: list[ast.expr] = []

    def take(text: ast.expr) -> ast.expr:
        taken.append(text)
        return ast.Constant("")

    for node in list(ast.walk(tree)):
        match node:
            case ast.Raise(exc=ast.Call(args=[ast.Constant(str()) | ast.JoinedStr()]) as error):
                error.args = [take(error.args[0])]
            case ast.Call(func=ast.Name("ComponentSpec") | ast.Attribute(attr="ComponentSpec")):
                node.args[1:2] = map(take, node.args[1:2])
                for keyword in (k for k in node.keywords if k.arg == "purpose"):
                    keyword.value = take(keyword.value)
            case ast.Call(
                func=ast.Name("Task" | "ProgramTask") | ast.Attribute(attr="Task" | "ProgramTask")
            ):
                taken += [k.value for k in node.keywords if k.arg in _OPTIONAL]
                node.keywords = [k for k in node.keywords if k.arg not in _OPTIONAL]
            case ast.keyword(arg="description"):
                node.value = take(node.value)
    return taken


def _assigned(statement: ast.stmt) -> str | None:
    match statement:
        case (
            ast.Assign(targets=[ast.Name(name)])
            | ast.AugAssign(target=ast.Name(name))
            | ast.AnnAssign(target=ast.Name(name))
        ):
            return name
    return None


def _used(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Name(name, ast.Load()) | ast.Attribute(attr=name) | ast.Constant(str(name)):
                yield name
            case ast.alias(name, str()):  # it goes by another name from here on
                yield name
