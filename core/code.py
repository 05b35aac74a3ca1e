"""Parsing and normalising source code without running it."""

import ast
import warnings
from functools import lru_cache

MAX_CODE_CHARS = 60_000
"""The most that one component may hold: about 1,500 lines."""


def parse(code: str) -> ast.Module | None:
    """The syntax tree, or None for text that is not Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


@lru_cache(maxsize=512)
def normalise(code: str) -> str:
    """The code without comments, docstrings or layout. Text that is not Python is kept."""
    tree = parse(code)
    if tree is None:
        return code.strip()
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            node.body = [line for line in node.body if not _is_bare_string(line)] or [ast.Pass()]
    try:
        return ast.unparse(tree)
    except (RecursionError, ValueError):
        return code.strip()


def _is_bare_string(statement: ast.stmt) -> bool:
    return (
        isinstance(statement, ast.Expr)
        and isinstance(statement.value, ast.Constant)
        and isinstance(statement.value.value, str)
    )
