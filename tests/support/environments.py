"""New virtual environments with the package installed as a user would install it."""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def source_copy(folder):
    """The checkout's own files, so that a build leaves nothing in it."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    for name in (name for name in names if (ROOT / name).is_file()):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    return folder


def new_environment(folder, requirement):
    """Its `bin` folder. `{source}` in the requirement stands for a copy of the checkout."""
    if "{source}" in requirement:
        requirement = requirement.format(source=source_copy(folder / "source"))
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    install = ["install", "--quiet", "--no-compile", "-c", ROOT / "constraints.txt", requirement]
    subprocess.run([folder / "venv/bin/pip", *install], check=True)
    return folder / "venv/bin"
