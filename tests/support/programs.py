"""Small programs in real folders, with their tasks."""

import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from stable_aad.core.algorithm import Algorithm

FLOW_SHOP = Path(__file__).parents[2] / "examples" / "flow_shop"
SCRIPT = """import sys

def f(x):
    return x + 1

print(f(float(open(sys.argv[1]).read())))
"""
_FIELDS = {
    "description": "'Print a small number.'",
    "folder": "'solver'",
    "components": "['main.py::f']",
    "run": "['python', 'main.py', '{instance}', '{seed}']",
    "train": "['one.txt']",
    "score": "lambda instance, stdout: float(stdout)",
}
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux confines programs")


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {programs}")


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else dedent(text).encode())
    return folder


def write_program(home, files=None, **fields):
    """Each field is source code."""
    write_files(home / "solver", files or {"main.py": SCRIPT})
    lines = "".join(f"    {name}={code},\n" for name, code in (_FIELDS | fields).items())
    task = f"from stable_aad.tasks import ProgramTask, Score\ntask = ProgramTask(\n{lines})\n"
    return write_files(home, {"one.txt": "1", "two.txt": "2", "task.py": task}) / "task.py"


def variant(running, **codes):
    start: Algorithm = running.task_info.starters["start"]
    return start.replacing({n: start.components[n].changed(code=code) for n, code in codes.items()})


def apply_patch(patch, folder):
    subprocess.run(["patch", "-p1", "-i", patch], cwd=folder, check=True, capture_output=True)
