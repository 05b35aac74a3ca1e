"""A change that can move scores is noticed wherever its file lies. Wording and outputs are none."""

import asyncio
import shutil
import sqlite3
from contextlib import closing

import pytest
from task_files import Running, write_task

from stable_aad.core.errors import TaskError

PREAMBLE = """
    import json, os, sqlite3, subprocess, sys
    from pathlib import Path

    HERE = Path(__file__).parent
    sys.path.insert(0, str(HERE.parent / "lib"))
    import helpers, outside

    def above(*parts):  # no reader of the code can tell which file this is
        return Path(HERE.parent, *(part[::-1] for part in parts))

    loaded = [above("atad", "txt.dedaol").read_text(), *map(Path.read_text, HERE.glob("*.case"))]
    memo = json.loads((HERE / "memo.json").read_text())

    def unseen():
        return HERE.parent / "data" / "mesh.h5", "tables"

    def score(instance, solution):
        import late
        above("atad", "txt.ylizal").read_text()
        sqlite3.connect(above("atad", "bd.secirp")).execute("select * from prices")
        subprocess.run(["sh", above("nib", "hs.mis"), HERE / "result.txt", HERE / "trace.csv"])
        (HERE / "result.txt").read_text()
        with open(HERE / "history.csv", "a") as log:
            print(solution, file=log)
        memo[str(len(memo))] = solution
        (HERE / "memo.json").write_text(json.dumps(memo))
        return solution
"""
INPUTS = [
    "task/helpers.py",
    "task/late.py",
    "task/declared/a.txt",
    "task/a.case",
    "task/tables/a.txt",
    "lib/outside.py",
    "data/loaded.txt",
    "data/lazily.txt",
    "data/mesh.h5",
    "bin/sim.sh",
]
OTHERS = ["task/unused.txt", "task/history.csv", "task/trace.csv", "task/about.txt"]


def write(root):
    for name in [*INPUTS, *OTHERS]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("K=1\n")
    (root / "bin/sim.sh").write_text('echo $$ > "$1"; echo $$ >> "$2"\n')
    (root / "task/memo.json").write_text("{}")
    (root / "task/about.txt").write_text("Add the numbers.")
    with closing(sqlite3.connect(root / "data/prices.db")) as db:
        db.execute("create table prices (x)")
    fields = {"description": "(HERE / 'about.txt').read_text()", "files": "['declared']"}
    return write_task(root / "task", PREAMBLE, score="score", **fields)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("original")
    with Running(write(root)) as running:
        for _ in range(2):
            assert running.run("return x").scores == (1, 2)
        return root, running.task_info, running.client.inputs


@pytest.fixture
def copy(original, tmp_path):
    return shutil.copytree(original[0], tmp_path / "copied project")


def changes(original, root):
    with Running(root / "task" / "mine.py") as running:
        return asyncio.run(running.client.examine(*original[1:]))[1]


def append(path, text="K=2\n"):
    with path.open("a") as file:
        file.write(text)


def test_layout_wording_outputs_and_the_projects_place_are_no_change(original, copy):
    for name in ("task/mine.py", "task/helpers.py", "lib/outside.py"):
        text = '# a note\n"""Words."""\n\n' + (copy / name).read_text()
        (copy / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    for name in [*OTHERS, "task/result.txt"]:
        append(copy / name)
    (copy / "task/memo.json").write_text('{"a": 1}')
    (copy / "task/declared/__pycache__").mkdir()
    (copy / "task/declared/__pycache__/a.pyc").touch()
    assert changes(original, copy) == []


def test_every_input_is_noticed_and_named(original, copy):
    for name in INPUTS:
        append(copy / name)
    with closing(sqlite3.connect(copy / "data/prices.db")) as db, db:
        db.execute("insert into prices values (1)")
    new = ["task/b.case", "task/declared/b.txt"]
    for name in new:
        append(copy / name)
    found = {(copy / "task" / name).resolve() for name in changes(original, copy)}
    assert found == {copy / name for name in [*INPUTS, *new, "data/prices.db"]}


def test_so_are_a_library_and_instances_that_come_from_no_file(tmp_path, monkeypatch):
    (library := tmp_path / "site-packages").mkdir()
    append(library / "installed.py")
    monkeypatch.setenv("PYTHONPATH", str(library))
    size = "[float(os.environ.get('SIZE', 1))]"
    with Running(write_task(tmp_path / "task", "import installed, os", train=size)) as running:
        original = tmp_path, running.task_info, running.client.inputs
    append(library / "installed.py")
    monkeypatch.setenv("SIZE", "3")
    assert changes(original, tmp_path) == ["the library installed", "the instances"]


def test_a_file_that_a_simulator_seldom_appends_to_is_its_output(tmp_path):
    (tmp_path / "warnings.txt").write_text("None so far.\n")
    script = f"test $0 -lt 9 || echo large >> {tmp_path}/warnings.txt"
    score = f"lambda _, y: subprocess.call(['sh', '-c', {script!r}, str(int(y))])"
    with Running(write_task(tmp_path, "import subprocess", score=score)) as running:
        assert [running.run(f"return {y}").scores for y in (1, 10, 10)] == [(0, 0)] * 3
    assert (tmp_path / "warnings.txt").read_text().count("large") == 4


def test_an_input_that_is_edited_during_a_run_stops_it(tmp_path):
    with Running(write(tmp_path)) as running:
        running.run("return x")
        append(tmp_path / "task/helpers.py")  # the worker has the old one, so its scores hold
        running.run("return x")
        append(tmp_path / "data/lazily.txt")
        with pytest.raises(TaskError, match=r"lazily\.txt has changed"):
            running.run("return x")
        asyncio.run(running.client.close())
        with pytest.raises(TaskError, match=r"helpers\.py has changed"):
            running.run("return x")
