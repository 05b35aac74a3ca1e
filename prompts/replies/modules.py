"""Which components a block of code defines, and the part of it that is one's module."""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Sequence

from ...core.code.syntax import parse
from .blocks import CODE, DEF, tidy

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)


def defined(code: str, names: Sequence[str]) -> set[str]:
    """The components that the code defines, even if it does not parse."""
    tree = parse(code)
    if tree is None:
        return set(DEF.findall(code)) & set(names)
    if not CODE.search(code):
        return set()
    return {name for node in tree.body for name in _components_in(node, names)}


def imported(code: str) -> set[str]:
    """The names that the code gets only by importing them."""
    body = tree.body if (tree := parse(code)) else []
    names_imported = {name for node in body if isinstance(node, _IMPORTS) for name in _binds(node)}
    return names_imported.difference(*(_binds(n) for n in body if not isinstance(n, _IMPORTS)))


def redefined(code: str, names: Sequence[str]) -> str | None:
    """A constant or helper with two meanings, as when two modules are written one after another."""
    meanings: dict[str, str] = {}
    for node in tree.body if (tree := parse(code)) else []:
        if _only_binds(node) and not isinstance(node, _IMPORTS):
            meaning = ast.dump(node)
            for name in _binds(node) - set(names):
                if meanings.setdefault(name, meaning) != meaning:
                    return name
    return None


def _components_in(node: ast.stmt, names: Sequence[str]) -> set[str]:
    return set() if _is_empty(node) or _is_example(node, names) else _binds(node) & set(names)


def is_misnamed(code: str, names: Sequence[str]) -> bool:
    """Whether code that defines no component has a function that may be meant as one."""
    tree = parse(code)
    if tree is None:
        return re.search(r"^ *+def |^ ++return\b", code, re.M) is not None
    written = any(isinstance(node, _DEFINITIONS) and not _is_empty(node) for node in tree.body)
    return written and not _calls(tree, names)


def own_part(code: str, name: str, names: Sequence[str]) -> str:
    """The block without usage examples, other components, and what only those need."""
    tree = parse(code)
    body = tree.body if tree else []
    defining = [node for node in body if _components_in(node, names)]
    if not defining:
        return code
    cut = body.index(defining[-1]) + 1
    tail = body[cut:]
    examples = {node for node in body if _is_example(node, names)}
    if examples or any(_calls(node, names) for node in tail):
        examples.update(node for node in tail if not getattr(node, "decorator_list", None))
        # An example's own `size = 5` must not override the component's constant.
        set_up = {variable for node in body[:cut] for variable in _binds(node)}
        tail = [n for n in tail if not (isinstance(n, ast.Assign) and _binds(n) & set_up)]
    elif defined(code, names) == {name}:
        return code
    optional = examples.union(defining, filter(_only_binds, body))
    kept = _needed(body[:cut] + tail, optional, name, names)
    lines = code.split("\n")
    ends = [node.end_lineno or node.lineno for node in body]
    # A statement takes the comments above it, and any other statement on its line.
    last_lines = {node.end_lineno for node in kept}
    spans = zip([0, *ends], ends, strict=False)
    return tidy("\n".join(x for a, b in spans if b in last_lines for x in lines[a:b]))


def _needed(
    body: list[ast.stmt], optional: set[ast.stmt], name: str, names: Sequence[str]
) -> set[ast.stmt]:
    """The statements that are not optional, and those that `name` depends on."""
    names_imported = {
        bound for node in body if isinstance(node, _IMPORTS) for bound in _binds(node)
    }
    providers: dict[str, list[ast.stmt]] = defaultdict(list)
    for node in filter(optional.__contains__, body):
        if _is_example(node, names):
            provided = _binds(node) - set(names) if isinstance(node, ast.Assign) else set()
        elif isinstance(node, _DEFINITIONS) or _only_binds(node):
            provided = _binds(node)
        else:  # it may change whatever it mentions
            provided = _globals(node) - names_imported - set(dir(builtins))
        for variable in provided:
            providers[variable].append(node)
    kept: set[ast.stmt] = set()
    waiting = [*providers.pop(name, []), *(node for node in body if node not in optional)]
    while waiting:
        if (node := waiting.pop()) not in kept:
            kept.add(node)
            waiting += [other for used in _globals(node) for other in providers.pop(used, [])]
    return kept


def _only_binds(node: ast.stmt) -> bool:
    """Whether the statement is of no use but for the names that it binds."""
    if isinstance(node, _DEFINITIONS):
        return not node.decorator_list
    if isinstance(node, _IMPORTS):
        return "*" not in _binds(node) and getattr(node, "module", "") != "__future__"
    return isinstance(node, ast.Assign) and all(isinstance(t, ast.Name) for t in node.targets)


def _binds(statement: ast.stmt) -> set[str]:
    if isinstance(statement, _DEFINITIONS):
        declared = (node.names for node in ast.walk(statement) if isinstance(node, ast.Global))
        return {statement.name}.union(*declared)
    return _stored(statement)


def _stored(statement: ast.stmt) -> set[str]:
    """The names that are given a value, at any depth."""
    stored = set()
    for node in ast.walk(statement):
        match node:
            case (
                ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name) | ast.FunctionDef(name=name)
            ):
                stored.add(name)
            case ast.alias():
                stored.add((node.asname or node.name).partition(".")[0])
    return stored


def _globals(statement: ast.stmt) -> set[str]:
    """The names that the statement mentions, but for a function's own variables."""
    mentioned = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
    if isinstance(statement, ast.FunctionDef):
        defaults = {node.id for node in ast.walk(statement.args) if isinstance(node, ast.Name)}
        mentioned -= _stored(statement) - defaults
    return mentioned | _binds(statement)


def _is_empty(node: ast.stmt) -> bool:
    """Whether it is a signature with only dots or a docstring under it."""
    return isinstance(node, ast.FunctionDef) and all(
        isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant) for line in node.body
    )


def _is_example(node: ast.stmt, names: Sequence[str]) -> bool:
    match node:
        case ast.If(test=ast.Compare(left=ast.Name(id="__name__"))):
            return True
        case ast.Expr():
            return _calls(node, [*names, "print"])
    deferred = any(isinstance(part, (*_DEFINITIONS, ast.Lambda)) for part in ast.walk(node))
    return not deferred and _calls(node, names)


def _calls(tree: ast.AST, names: Sequence[str]) -> bool:
    called = (node.func for node in ast.walk(tree) if isinstance(node, ast.Call))
    return any(isinstance(function, ast.Name) and function.id in names for function in called)


def docstring(code: str, name: str) -> str:
    """The first paragraph of the module's docstring, or else of the function's."""
    tree = parse(code) or ast.Module([], [])
    own = [node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name == name]
    text = next(filter(None, map(ast.get_docstring, [tree, *own])), "")
    return text.encode(errors="replace").decode().partition("\n\n")[0]
