"""Parsing and normalising source code without running it."""

import ast
import hashlib
import threading
import warnings
from functools import lru_cache

from .languages import PYTHON, without_layout

MAX_CODE_CHARS = 60_000
"""The most that one component may hold: about 1,500 lines."""

_ABSENT = (None, [])
_WARNING_FILTERS = threading.Lock()  # they are global, and `catch_warnings` swaps them


def parse(code: str) -> ast.Module | None:
    """The syntax tree, or None for text that is not Python."""
    try:
        with _WARNING_FILTERS, warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


@lru_cache(maxsize=512)
def normalise(code: str, language: str = PYTHON) -> str:
    """The code without comments, docstrings or layout. Python that does not parse is kept."""
    if language != PYTHON:
        return without_layout(code, language)
    tree = _bare_tree(code)
    try:
        return ast.unparse(tree) if tree else code.strip()
    except (RecursionError, ValueError):
        return code.strip()


@lru_cache(maxsize=4096)
def code_digest(code: str, language: str = PYTHON) -> str:
    """A hash of what `normalise` keeps.

    It reads the tree itself, because `ast.unparse` and `ast.dump` vary with Python's version.
    """
    tree = _bare_tree(code) if language == PYTHON else None
    shape = [_describe(node) for node in ast.walk(tree)] if tree else normalise(code, language)
    return hashlib.sha256(ascii(shape).encode()).hexdigest()[:16]


def _describe(value: object, nested: bool = False) -> object:
    if isinstance(value, ast.AST):
        if nested:
            return "node"
        fields = ast.iter_fields(value)
        return type(value).__name__, [
            (k, _describe(v, True)) for k, v in fields if v not in _ABSENT
        ]
    if isinstance(value, list):
        return [_describe(item, True) for item in value]
    return hex(value) if type(value) is int else value  # a huge int has no decimal form


def _bare_tree(code: str) -> ast.Module | None:
    tree = parse(code)
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.Module | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            node.body = [line for line in node.body if not _is_bare_string(line)] or [ast.Pass()]
    return tree


def _is_bare_string(statement: ast.stmt) -> bool:
    return (
        isinstance(statement, ast.Expr)
        and isinstance(statement.value, ast.Constant)
        and isinstance(statement.value.value, str)
    )
