"""`new`: a working task to edit."""

import sys
from pathlib import Path

from ..core.errors import UsageError
from ..tasks.registry import is_python

TEMPLATES = Path(__file__).with_name("templates")


def new(file: str | Path) -> Path:
    """Write a small task to `file`, which must not exist."""
    path = Path(file).expanduser()
    if not is_python(path):
        raise UsageError(f"A task is a Python file, so its name must end in .py, unlike {file}.")
    if path.stem in {*sys.stdlib_module_names, "numpy", "stable_aad"}:
        raise UsageError(f"{path.name} would hide the module {path.stem}. Choose another name.")
    text = (TEMPLATES / "task.py.jinja").read_text(encoding="utf-8")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as opened:
            opened.write(text)
    except FileExistsError:
        raise UsageError(f"{file} already exists. Choose another name.") from None
    return path
