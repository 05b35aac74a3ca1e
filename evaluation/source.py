"""A function as a module of its own: the top-level statements of its file that it needs."""

import ast
import builtins
import copy
import inspect
import re
import symtable
import tokenize
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import CodeType
from typing import Any

from ..core.code.syntax import parse
from ..core.errors import UsageError

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_LIFTED = "_lifted_function_"


@dataclass
class _Statement:
    node: ast.stmt
    text: str
    binds: set[str]
    uses: set[str]
    changes: set[str]
    """Names whose values it may alter in place."""
    patches: set[str]
    """Names to whose attributes or items it assigns. Unlike a call, that counts for a module."""


def source_of(function: Callable[..., Any], name: str | None = None) -> str:
    """The text of a module that defines the function, as `name` if one is given."""
    return _joined(_statements(function, name))


def outline_of(function: Callable[..., Any]) -> str:
    """The function with its imports, helpers and single numbers. It leaves all other data out."""
    return _joined(_statements(function, None, _is_code))


def without_data(source: str) -> str:
    """A module's imports, functions, classes and single numbers."""
    tree, lines = parse(source) or ast.Module([], []), source.split("\n")
    return _joined([_analyse(_text(node, tree, lines)) for node in tree.body if _is_code(node)])


def _is_code(node: ast.stmt) -> bool:
    if not isinstance(node, ast.Assign | ast.AnnAssign) or node.value is None:
        return isinstance(node, _DEFINITIONS + _IMPORTS)
    unpacked = isinstance(getattr(node, "targets", [None])[0], ast.Tuple)
    values = node.value.elts if unpacked and isinstance(node.value, ast.Tuple) else [node.value]
    return all(
        isinstance(part, ast.BinOp | ast.UnaryOp | ast.operator | ast.unaryop)
        or (isinstance(part, ast.Constant) and isinstance(part.value, int | float))
        for value in values
        for part in ast.walk(value)
    )


def _statements(
    function: Callable[..., Any],
    name: str | None,
    follow: Callable[[ast.stmt], bool] = lambda _: True,
) -> list[_Statement]:
    code = _code_of(function)
    try:
        with tokenize.open(code.co_filename) as file:
            source = file.read()
    except OSError:
        raise UsageError(f"The source of `{code.co_name}` cannot be found.") from None
    tree, lines = ast.parse(source), source.split("\n")
    node = _find(tree, code)
    own = node.name if isinstance(node, ast.FunctionDef) and node in tree.body else _LIFTED
    statements = [
        _analyse(_text(other, tree, lines))
        for other in tree.body
        # Another definition of the same name is another function.
        if other is node or not (_is_main_block(other) or getattr(other, "name", "") == own)
        if follow(other)
    ]
    if own == _LIFTED:
        statements.append(_lifted(node, inspect.unwrap(function)))
    chosen = _needed(statements, own)
    name = name or (code.co_name if code.co_name.isidentifier() else "function")
    if name != own:
        chosen = [_renamed(_renamed(s, name, f"{name}_base"), own, name) for s in chosen]
    return chosen


def imported_modules(tree: ast.AST) -> Iterator[str]:
    """Every dotted name that the code's absolute imports may load."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _code_of(function: Callable[..., Any]) -> CodeType:
    plain = inspect.unwrap(function)
    if not inspect.isfunction(plain):
        raise UsageError(
            f"A {type(plain).__name__} has no source of its own. Use a plain function."
        )
    if free := plain.__code__.co_freevars:
        raise UsageError(
            f"`{plain.__name__}` uses {', '.join(free)} from the function around it. "
            "Define it at the top level of its file."
        )
    return plain.__code__


def _find(tree: ast.Module, code: CodeType) -> ast.FunctionDef | ast.Lambda:
    nodes = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        and getattr(node, "name", "<lambda>") == code.co_name
        and _first_line(node) == code.co_firstlineno
    ]
    if len(nodes) > 1:  # lambdas on one line: ours is the innermost that holds all our code
        spans = [(line, column) for line, _, column, end in code.co_positions() if end]
        nodes = [
            node
            for node in nodes
            if all(_start(node) <= span <= (node.end_lineno, node.end_col_offset) for span in spans)
        ][-1:]
    if not nodes:
        raise UsageError(f"The source of `{code.co_name}` cannot be found in {code.co_filename}.")
    return nodes[0]


def _start(node: ast.stmt | ast.expr) -> tuple[Any, Any]:
    return node.lineno, node.col_offset


def _first_line(node: ast.stmt | ast.expr) -> int:
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])


def _lifted(node: ast.FunctionDef | ast.Lambda, function: Any) -> _Statement:
    """A lambda or an inner function, as a top-level one."""
    # Defaults are taken by value, for the sake of `lambda x, k=k: ...` in a loop.
    node.args.defaults = [_default(value) for value in function.__defaults__ or ()]
    values = function.__kwdefaults__ or {}
    node.args.kw_defaults = [
        _default(values[arg.arg]) if arg.arg in values else None for arg in node.args.kwonlyargs
    ]
    if isinstance(node, ast.Lambda):
        body = ast.unparse(node.body)
        return _analyse(f"def {_LIFTED}({ast.unparse(node.args)}):\n    return {body}")
    return _renamed(_analyse(ast.unparse(node)), node.name, _LIFTED)


def _default(value: object) -> ast.expr:
    code = literal(
        value, "A default argument is", "Define the function at the top level of its file."
    )
    return ast.parse(code, mode="eval").body


def literal(value: object, subject: str, cure: str) -> str:
    """The value as code. `subject` and `cure` word the refusal of one that has no such form."""
    try:
        ast.literal_eval(repr(value))
    except (ValueError, SyntaxError):
        kind = type(value).__name__
        raise UsageError(f"{subject} a {kind}, which cannot be written as code. {cure}") from None
    return repr(value)


def _text(node: ast.stmt, tree: ast.Module, lines: list[str]) -> str:
    """With the comments just above it."""
    first, last = _first_line(node), node.end_lineno or node.lineno
    others = [other for other in tree.body if other is not node]
    if any(other.lineno == last or other.end_lineno == first for other in others):
        return ast.unparse(node)
    floor = max((o.end_lineno or 0 for o in others if o.lineno < first), default=first - 1)
    while first - 1 > floor and lines[first - 2].startswith("#"):
        first -= 1
    return "\n".join(lines[first - 1 : last])


def _is_main_block(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"


def _analyse(text: str) -> _Statement:
    node = ast.parse(text).body[0]
    table = symtable.symtable(text, "<task>", "exec")
    symbols = table.get_symbols()
    binds = {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}
    uses = {s.get_name() for s in symbols if s.is_referenced()}
    if not isinstance(node, _DEFINITIONS):
        # From Python 3.12 a comprehension's variables are listed with the scope around it.
        loops = [part.target for part in ast.walk(node) if isinstance(part, ast.comprehension)]
        inner = {part.id for loop in loops for part in ast.walk(loop) if isinstance(part, ast.Name)}
        binds, uses = binds - inner, uses - inner
    scopes = table.get_children()
    for scope in scopes:
        scopes += scope.get_children()
        uses |= {s.get_name() for s in scope.get_symbols() if s.is_global()}
    if isinstance(node, ast.For | ast.With):  # it sets its own variables before it reads them
        heads = (
            [node.target] if isinstance(node, ast.For) else [i.optional_vars for i in node.items]
        )
        uses -= {getattr(part, "id", "") for head in heads if head for part in ast.walk(head)}
    return _Statement(node, text, binds, uses, set(_changed(node)), set(patched(node)))


def _changed(statement: ast.stmt) -> Iterator[str]:
    if isinstance(statement, _DEFINITIONS):
        return
    for node in ast.walk(statement):
        targets: list[ast.expr] = []
        if isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load):
            targets = [node]
        elif isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
            targets = [] if ast.unparse(call.func) == "print" else [call.func, *call.args]
        for target in targets:
            while isinstance(target, ast.Subscript | ast.Attribute):
                target = target.value
            if isinstance(target, ast.Name):
                yield target.id


def patched(statement: ast.stmt) -> Iterator[str]:
    """Such as `solver` in `solver.step = other`."""
    for node in () if isinstance(statement, _DEFINITIONS) else ast.walk(statement):
        if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
            yield re.split(r"\W", ast.unparse(node))[0]


def _needed(statements: list[_Statement], name: str) -> list[_Statement]:
    variables = {
        variable
        for s in statements
        if not isinstance(s.node, _DEFINITIONS + _IMPORTS)
        for variable in s.binds
    }
    wanted, chosen = {name}, []
    while True:
        found = [
            s
            for s in statements
            if (s.binds | s.patches) & wanted or s.changes & wanted & variables
        ]
        if len(found) == len(chosen):
            break
        chosen = found
        wanted = wanted.union(*(s.uses for s in chosen))
    unbound = wanted.difference(dir(builtins), *(s.binds for s in chosen))
    return [
        _trimmed(s, wanted)
        for s in statements
        if s in chosen
        or getattr(s.node, "module", "") == "__future__"
        or (unbound and isinstance(s.node, ast.ImportFrom) and s.node.names[0].name == "*")
    ]


def _trimmed(statement: _Statement, wanted: set[str]) -> _Statement:
    """An import, without the names that are not wanted."""
    node = copy.copy(statement.node)
    if not isinstance(node, _IMPORTS) or statement.binds <= wanted or not statement.binds & wanted:
        return statement
    node.names = [a for a in node.names if (a.asname or a.name.partition(".")[0]) in wanted]
    return _analyse(ast.unparse(node))


def _renamed(statement: _Statement, old: str, new: str) -> _Statement:
    if old not in statement.binds | statement.uses:
        return statement
    node = statement.node
    if isinstance(node, _IMPORTS):
        for alias in node.names:
            alias.asname = new if (alias.asname or alias.name) == old else alias.asname
        return _analyse(ast.unparse(node))
    lines = [line.encode() for line in statement.text.split("\n")]  # columns count bytes
    names = [part for part in ast.walk(node) if isinstance(part, ast.Name) and part.id == old]
    for row, column in sorted(map(_start, names), reverse=True):
        line = lines[row - 1]
        lines[row - 1] = line[:column] + new.encode() + line[column + len(old.encode()) :]
    text = b"\n".join(lines).decode()
    heading = rf"^(\s*(?:def|class)\s+){re.escape(old)}\b"
    return _analyse(re.sub(heading, rf"\g<1>{new}", text, flags=re.MULTILINE))


def _joined(statements: list[_Statement]) -> str:
    text, previous = "", None
    for statement in statements:
        if previous is not None:
            pair = (previous, statement.node)
            imports = sum(isinstance(node, _IMPORTS) for node in pair)
            apart = any(isinstance(node, _DEFINITIONS) for node in pair)
            text += "\n\n" if apart else "\n" if imports == 1 else ""
        text += statement.text + "\n"
        previous = statement.node
    return text
