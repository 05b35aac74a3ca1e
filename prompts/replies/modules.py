"""Making one whole module for a component out of a reply's blocks of code."""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ...core.code.syntax import parse
from .names import Function, Scope, scope_of

_DEFINITION = re.compile(r"^[ \t]*+(?:(?:async )?def |class |(?=\w++ = lambda))(\w++)", re.M)
_NEXT_STATEMENT = re.compile(r"\n(?=[^\s#)])")


@dataclass(eq=False)
class Statement:
    """A top-level statement, or several that share a line, with the comments above it."""

    text: str
    line: int
    node: ast.stmt
    scope: Scope

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def is_future(self) -> bool:
        return isinstance(self.node, ast.ImportFrom) and self.node.module == "__future__"

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, Function | ast.ClassDef)

    @property
    def is_docstring(self) -> bool:
        return isinstance(self.node, ast.Expr) and isinstance(self.node.value, ast.Constant)

    @property
    def is_guard(self) -> bool:
        return isinstance(self.node, ast.If) and "__name__" in self.scope.used

    @property
    def may_be_function(self) -> bool:
        if isinstance(self.node, ast.Assign | ast.AnnAssign):
            return isinstance(self.node.value, ast.Lambda | ast.Name | ast.Attribute | ast.Call)
        return self.is_definition or (
            isinstance(self.node, ast.If | ast.Try) and bool(_DEFINITION.search(self.text))
        )


class Module:
    """One block of code, and the components that it defines."""

    def __init__(self, code: str, names: Collection[str], position: int) -> None:
        self.code, self.position, self.names = code, position, frozenset(names)
        self.tree = parse(code)
        self.statements = _statements(code, self.tree) if self.tree else []
        self.examples = {s for s in self.statements if self._is_example(s)}
        self.definitions = {
            name: s
            for s in self.statements
            if s.may_be_function and s not in self.examples
            for name in s.scope.bound & (self.names | set(_DEFINITION.findall(s.text)))
        }
        self.functions = set(self.definitions if self.tree else _DEFINITION.findall(code))
        self.components = self.functions & self.names
        self.providers = self._providers()

    def source_of(self, name: str) -> str:
        """The text that defines one of `functions`."""
        if self.tree:
            return self.definitions[name].text
        *_, last = (match for match in _DEFINITION.finditer(self.code) if match[1] == name)
        return _NEXT_STATEMENT.split(self.code[last.start() :], maxsplit=1)[0]

    def _is_example(self, statement: Statement) -> bool:
        if statement.is_definition:
            return False
        scope, value = statement.scope, getattr(statement.node, "value", None)
        runs = "print" in scope.touched or bool(scope.called & self.names)
        return statement.is_guard or (runs and not isinstance(value, ast.Lambda))

    def _tail(self) -> list[Statement]:
        """What follows the last component's definition."""
        last = max((self.definitions[name].line for name in self.components), default=-1)
        return [s for s in self.statements if s.line > last]

    def _providers(self) -> dict[str, list[Statement]]:
        """For each name, the statements that make its value."""
        providers: dict[str, list[Statement]] = defaultdict(list)
        tail = set(self._tail()) if self.tree and self.examples else set()
        imported = {name for s in self.statements if s.is_import for name in s.scope.bound}
        for s in self.statements:
            names = (
                set()
                if s.is_guard
                else s.scope.bound - (self.names if s in self.examples else set())
            )
            if s in tail and not (s.is_definition or s.is_import):
                # An example's own `size = 5` must not override the component's constant.
                names = {name for name in names if name in self.names or name not in providers}
            if s not in self.examples and not s.scope.bound & self.names:
                changed = {name for name in s.scope.touched - imported if name in providers}
                names |= changed | s.scope.declared
            for name in names:
                providers[name].append(s)
        return dict(providers)

    def kept_for(self, roots: Collection[str]) -> list[Statement]:
        """The statements that stay with `roots` whether or not those use them."""
        tail = self._tail() if self.components else []
        shown = self.examples | {s for s in tail if s.scope.called & self.names}
        dropped = {*self.examples, *tail} if shown else set()
        rest = [s for s in self.statements if s not in dropped]
        if self.components <= set(roots):
            theirs = {name for s in dropped for name in s.scope.used}
            return [s for s in rest if not (s.is_import and s.scope.bound & theirs)]
        placed = {s for statements in self.providers.values() for s in statements}
        return [
            s
            for s in rest
            if s.is_future or "*" in s.scope.bound or not (s in placed or s.is_docstring)
        ]


def _statements(code: str, tree: ast.Module) -> list[Statement]:
    lines = code.split("\n")
    groups: list[list[ast.stmt]] = []
    for node in tree.body:
        if groups and node.lineno == groups[-1][-1].end_lineno:
            groups[-1].append(node)
        else:
            groups.append([node])
    statements, start = [], 0
    for group in groups:
        end = len(lines) if group is groups[-1] else group[-1].end_lineno or start
        while end < len(lines) and lines[end].startswith((" ", "\t")):
            end += 1
        statements.append(Statement("\n".join(lines[start:end]), start, group[0], scope_of(group)))
        start = end
    return statements


def assemble(
    home: Module, roots: Collection[str], modules: Sequence[Module], chosen: Mapping[str, Module]
) -> str:
    """The source of `roots` with what they need, from their own block or else from another.

    `chosen` has the block with the final version of each component.
    """
    if home.tree is None:
        return home.code + "\n"
    lenders = _lenders(home, modules) | {n: m for n, m in chosen.items() if n in m.providers}
    kept = dict.fromkeys(home.kept_for(roots), home)
    shared = (module for module in modules if not (module.functions or module.examples))
    kept |= {s: module for module in shared for s in module.providers.get("*", [])}
    needed = [(name, home) for name in sorted({*roots, *(n for s in kept for n in s.scope.used)})]
    resolved: set[str] = set()
    while needed:
        name, asker = needed.pop()
        owner = home if name in home.providers else asker if name in asker.providers else None
        owner = owner or lenders.get(name)
        if owner is None or name in resolved:
            continue
        resolved.add(name)
        for statement in owner.providers[name]:
            if statement not in kept:
                kept[statement] = owner
                # A helper that sets a global is wanted with the statement that calls it.
                own = statement.scope.bound if statement.is_definition else set()
                needed += [(used, owner) for used in sorted(statement.scope.used | own)]
    return _join(kept, home)


def _lenders(home: Module, modules: Sequence[Module]) -> dict[str, Module]:
    """For each name, the nearest block that has it; a block of shared code before any other."""

    def remoteness(module: Module) -> tuple[bool, int, int]:
        return bool(module.components), abs(module.position - home.position), module.position

    return {
        name: module
        for module in sorted(modules, key=remoteness, reverse=True)
        for name, statements in module.providers.items()
        if not hasattr(builtins, name)
        and (module.components or not module.examples or statements[0].is_import)
    }


def _join(kept: Mapping[Statement, Module], home: Module) -> str:
    """Borrowed code goes after the block's docstring and imports, and before the rest of it."""
    body = (s.line for s in home.statements if not (s.is_import or s.is_docstring))
    first = next(body, 0)

    def place(s: Statement) -> tuple[int, int, int]:
        if kept[s] is home:
            rank = 5 if s.line >= first else 0 if s.is_docstring or s.is_future else 2
        else:
            rank = 1 if s.is_future else 3 if s.is_import else 4
        return rank, kept[s].position, s.line

    ordered = sorted(kept, key=place)
    if all(module is home for module in kept.values()):
        ordered.sort(key=lambda s: s.line)
    texts = ["\n\n" + s.text if s.line == 0 and not s.is_import else s.text for s in ordered]
    return "\n".join(texts).strip("\n") + "\n"
