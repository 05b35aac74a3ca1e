"""OpenEvolve from PyPI, in an environment of its own."""

import subprocess
import sys
from pathlib import Path

VERSION = "0.4.0"
ENVIRONMENT = Path(__file__).parents[2] / "build" / f"openevolve-{VERSION}"
COMMAND = ENVIRONMENT / "bin" / "openevolve-run"


def install() -> None:
    if not (done := ENVIRONMENT / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", ENVIRONMENT], check=True)
        pip = [ENVIRONMENT / "bin" / "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, f"openevolve=={VERSION}"], check=True)
        done.touch()
