"""Which code a process has. Two commits can have one version number and score differently."""

from functools import cache
from importlib.metadata import version
from pathlib import Path

from ...core.algorithm import digest

_EVALUATING = ("core", "evaluation", "sandbox", "tasks")


@cache
def code_version() -> str:
    root = Path(__file__).parents[2]
    files = sorted(file for folder in _EVALUATING for file in (root / folder).rglob("*.py"))
    code = digest([file.read_text(encoding="utf-8") for file in files])
    return f"{version('stable-aad')} (code {code[:8]})"
