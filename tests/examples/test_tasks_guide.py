import dataclasses
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from stable_aad.tasks import Task

GUIDE = (Path(__file__).parents[2] / "docs" / "tasks.md").read_text()


def test_the_reference_has_every_field_of_a_task():
    table = GUIDE.partition("## `Task`")[2].partition("\n## ")[0]
    listed = re.findall(r"^\| `(\w+)` \|", table, re.M)
    assert sorted(listed) == sorted(field.name for field in dataclasses.fields(Task))


@pytest.mark.slow
def test_the_commands_and_the_code_run_as_written(tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, text in re.findall(r"```(\w+)\n(.*?)```", GUIDE, re.S):
        if language == "python":
            (tmp_path / re.match(r"# (\S+)", text)[1]).write_text(text)
            continue
        done = subprocess.run(
            ["sh", "-exc", text],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
        )
        print(done.stdout)
        assert done.returncode == 0, done.stderr
        assert not re.search(r"^warning", done.stdout, re.M)
    assert (tmp_path / "optimiser" / "survive.py").is_file()
