"""The package works outside the checkout, beside a user's own `tasks.py` and `prompts/`."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from environments import ROOT, new_environment, source_copy


def wheel(source):
    build = ["wheel", "--quiet", "--no-deps", "--wheel-dir", source / "dist", source]
    subprocess.run([sys.executable, "-m", "pip", *build], check=True)
    return str(next(source.glob("dist/*.whl")))


def git_url(source):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init", "-q"], ["add", "."], [*who, "commit", "-qm", "All"]):
        subprocess.run(["git", *words], cwd=source, check=True)
    return f"git+{source.as_uri()}"


@pytest.mark.install
@pytest.mark.parametrize(("package", "task"), [(wheel, "constrained"), (git_url, "surrogate")])
def test_an_installed_package_runs_a_search(tmp_path, package, task):
    stable = new_environment(tmp_path, package(source_copy(tmp_path / "source"))) / "stable"
    (work := tmp_path / "work").mkdir()
    (work / "prompts").mkdir()
    (work / "tasks.py").write_text("raise SystemExit('the wrong tasks')")
    small = ["--population=2", "--evaluations=4", "--repeats=1", "--audit=off", "--json"]
    command = [stable, "run", task, "--model=offline", "--out=run", *small]
    summary = json.loads(subprocess.check_output(command, cwd=work))
    assert summary["status"] == "finished" and summary["champion"]["fitness"] < -0.2
    assert (work / "run/report.html").exists()
    for words in (["replay", "run"], ["export", "run", "--out=mine"], ["new", "own.py"]):
        subprocess.run([stable, *words], cwd=work, check=True)


@pytest.mark.parametrize(
    ("version", "need"), [((3, 10), "Python 3.11 or later"), ((3, 13), "a C compiler")]
)
def test_make_names_what_is_missing_before_it_installs(tmp_path, version, need):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "sitecustomize.py").write_text(f"import sys; sys.version_info = {version}")
    machine = os.environ | {"PYTHONPATH": str(tmp_path), "CC": "no-such-compiler"}
    command = ["make", "install", f"PYTHON={sys.executable}"]
    done = subprocess.run(command, cwd=tmp_path, env=machine, capture_output=True, text=True)
    assert done.returncode and need in done.stderr and not (tmp_path / ".venv").exists()
