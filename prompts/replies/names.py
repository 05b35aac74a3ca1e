"""Which global names a piece of code binds, uses and changes."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass
class Scope:
    parent: "Scope | None" = None
    is_class: bool = False
    bound: set[str] = field(default_factory=set)
    used: set[str] = field(default_factory=set)
    declared: set[str] = field(default_factory=set)
    """By `global`, here or in a scope within."""
    called: set[str] = field(default_factory=set)
    """Plain names that are called, here or in a scope within."""
    touched: set[str] = field(default_factory=set)
    """Names whose values this scope's own statements may change in place."""


def scope_of(statements: Sequence[ast.stmt]) -> Scope:
    """The top-level scope. Its `used` has every name that is not local to a scope within."""
    scopes = [Scope()]
    # A stack, since a tree that parses may still be too deep to recurse over.
    stack: list[tuple[ast.AST, Scope]] = [(statement, scopes[0]) for statement in statements]
    while stack:
        node, scope = stack.pop()
        _record(node, scope)
        stack.extend(_children(node, scope, scopes))
    for scope in reversed(scopes):
        if parent := scope.parent:
            local = set() if scope.is_class else scope.bound - scope.declared
            parent.used |= scope.used - local | scope.declared
            parent.called |= scope.called - local
            parent.declared |= scope.declared
    return scopes[0]


def _record(node: ast.AST, scope: Scope) -> None:
    match node:
        case ast.Name():
            (scope.used if isinstance(node.ctx, ast.Load) else scope.bound).add(node.id)
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            scope.bound.add(node.name)
        case ast.alias():
            scope.bound.add((node.asname or node.name).partition(".")[0])
        case ast.Global():
            scope.declared.update(node.names)
        case ast.Call(func=ast.Name() as function):
            scope.called.add(function.id)
        case ast.Expr(value=ast.Call() as call):
            scope.touched.update(filter(None, map(_base, [call.func, *call.args])))
        case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
            scope.touched.update(filter(None, [_base(node)]))


def _base(node: ast.AST) -> str | None:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def _children(node: ast.AST, scope: Scope, scopes: list[Scope]) -> Iterator[tuple[ast.AST, Scope]]:
    """Each child with the scope that it is evaluated in. New scopes are added to `scopes`."""
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, Function | ast.Lambda | ast.ClassDef):
        within = {node.body} if isinstance(node, ast.Lambda) else set(node.body)
    elif isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp):
        first = node.generators[0]
        children.remove(first)
        within = {*children, first.target, *first.ifs}
        children += [first.iter, first.target, *first.ifs]
    else:
        return ((child, scope) for child in children)
    inner = Scope(scope, isinstance(node, ast.ClassDef))
    scopes.append(inner)
    if isinstance(node, Function | ast.Lambda):
        inner.bound = {a.arg for a in ast.iter_child_nodes(node.args) if isinstance(a, ast.arg)}
    return ((child, inner if child in within else scope) for child in children)
