"""Naming, loading and checking a task."""

import dataclasses
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from task_files import describe, write_task

from stable_aad.core.errors import UsageError
from stable_aad.evaluation import description
from stable_aad.evaluation.client import task_ref
from stable_aad.evaluation.validation import check_task, declared_files
from stable_aad.tasks import ComponentSpec, Oracle, Task

CODE = "def f(x): return x"
TASK = Task(
    description="Add.",
    components=[ComponentSpec("f(x) -> y", "Does it.")],
    train=[1],
    solve=lambda algorithm, instance, rng: 0,
    score=lambda instance, solution: 0,
)


def starting(code):
    return {"components": [ComponentSpec("f(x)", "Does it.", code)]}


def test_a_brief_has_the_tasks_parts(tmp_path):
    (tmp_path / "g.py").write_bytes(b'\xef\xbb\xbf"""From a\r\nfile."""\r\ndef g(): pass\r\n')
    preamble = '''
        from pathlib import Path
        print("noise")

        def helper(x):
            """Not the idea."""

        def greedy(x):
            """Take the best."""
            return helper(x)
    '''
    task_info = describe(
        write_task(
            tmp_path,
            preamble,
            components="[ComponentSpec('f(x)', 'F.', greedy), "
            "ComponentSpec('g()', 'G.', Path('g.py'))]",
            named="{'other': {'g': '  def g(): pass', 'f': lambda x: x}}",
            train="np.zeros((2, 3))",
            holdout="{'large': 1}",
            maximize="True",
            time_limit="3",
        )
    )
    assert (task_info.name, task_info.names) == ("mine", ("f", "g"))
    assert (task_info.train, task_info.holdout) == (("1", "2"), ("large",))
    assert (task_info.maximize, task_info.time_limit) == (True, 3)
    start = task_info.starters["start"].components
    assert [part.idea for part in start.values()] == ["Take the best.", "From a file."]
    assert start["g"].code == '"""From a\nfile."""\ndef g(): pass\n'
    assert list(task_info.named["other"].code.items()) == [
        ("f", "def f(x):\n    return x\n"),
        ("g", "def g(): pass"),
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x = 1\ny = x / 0", r'last\):\n  File "\S+mine.py", line 2.*y = x / 0.*ZeroDivisionError'),
        pytest.param("def f(:", "line 1.*SyntaxError", marks=pytest.mark.slow),
        ("x = 1", r"must define `task = Task\(...\)`"),
    ],
)
def test_a_file_that_does_not_load_is_explained(tmp_path, text, words):
    (tmp_path / "mine.py").write_text(text)
    with pytest.raises(UsageError, match=f"(?s){words}"):
        describe(tmp_path / "mine.py")


def test_solve_may_not_refer_to_the_task(tmp_path):
    with pytest.raises(UsageError, match="refers to the task itself"):
        describe(write_task(tmp_path, solve="lambda algorithm, instance, rng: task.time_limit"))


def test_a_misspelled_option_is_named():
    with pytest.raises(UsageError, match="Did you mean 'train'"):
        describe("constrained", {"trian": ["mw1"]})


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"description": " "}, "`description`"),
        ({"components": []}, "at least one ComponentSpec"),
        ({"components": [ComponentSpec("f", "F.")]}, "must look like"),
        ({"components": [ComponentSpec("lambda(x)", "F.")]}, "must look like"),
        ({"components": [ComponentSpec("f(x)", "F.")] * 2}, "Two components"),
        ({"train": []}, "`train` is empty"),
        ({"train": iter([1])}, "a list or a dict"),
        ({"time_limit": float("nan")}, "`time_limit`"),
        ({"files": "data.csv"}, "a list of paths"),
        ({"solve": lambda a, i: 0}, r"solve\(algorithm, instance, rng\), but it takes \(a, i\)"),
        ({"score": lambda s: 0}, r"score\(instance, solution\)"),
        ({"oracle": Oracle(lambda i, q: 0, 5)}, r"rng, oracle\)"),
        ({"oracle": Oracle(lambda i, q: 0, 0)}, "budget"),
        ({"prepare": lambda i: i}, r"prepare\(instance, seed\)"),
        ({"preload": ["numpy.nothing"]}, "not an installed library"),
        ({"preload": ["helpers"]}, "not an installed library"),
        ({"preload": ["pymoo.problems"]}, "may not use it"),
        ({"starters": {"a": {}}}, "no code for f"),
        ({"starters": {"a": {"ff": CODE}}}, "Did you mean 'f'"),
        ({"starters": {"a": {"f": CODE}}, "named": {"A": {"f": CODE}}}, "named 'a'"),
        (starting("def g(): pass"), "does not define the function `f`"),
        (starting("def f(x) pass"), "not valid Python"),
        (starting("f.py"), r"Path\(...\)"),
        (starting(Path("absent.py")), "absent.py"),
        (starting(CODE + "#" * 60_000), "the limit is 60,000"),
        (starting(f"import helpers\n{CODE}"), "add 'helpers.py' to the task's `files`"),
        (starting(f"from stable_aad.tasks import Task\n{CODE}"), "candidates cannot import"),
        ({"files": ["helper.py"]}, "Did you mean 'helpers.py'"),
        ({"files": ["."]}, "read the task"),
        ({"files": [".."]}, "read the task"),
        ({"files": ["mine.py"]}, "read the task"),
        ({"files": ["link"]}, "read the task"),
        ({"files": ["data"]}, r"read \.env"),
        ({"files": ["data/deep/.env"]}, r"read \.env"),
    ],
)
def test_mistakes_are_told_in_the_users_terms(tmp_path, fields, words):
    (tmp_path / "data" / "deep").mkdir(parents=True)
    for name in ("mine.py", "helpers.py", "data/deep/.env"):
        (tmp_path / name).touch()
    (tmp_path / "link").symlink_to(tmp_path)
    task = dataclasses.replace(TASK, **fields)
    with pytest.raises(UsageError, match=words):
        check_task(task)
        files = declared_files(task, tmp_path, [tmp_path / "mine.py"])
        splits = {"train": [], "holdout": []}
        description.describe(
            SimpleNamespace(
                task=task, folder=tmp_path, files=files, sources=[], splits=splits, project=None
            )
        )


def test_tasks_are_found_by_name_or_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = write_task(tmp_path).resolve()
    assert task_ref("SURROGATE").source == "surrogate"
    assert task_ref("mine.py").source == str(path)
    options = task_ref("constrained", {"train": ["mw1", "mine.py"], "holdout": None}).options
    assert options == {"train": ["mw1", str(path)]}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["constraind"], "Did you mean 'constrained'"),
        (["mine"], "Did you mean 'mine.py'"),
        (["mien.py"], "Did you mean 'mine.py'"),
        (["mine.py", {"train": ["mw1"]}], "Only built-in tasks"),
        (["constrained", {"holdout": ["absent.py"]}], "problem file 'absent.py'"),
    ],
)
def test_a_wrong_name_gets_the_nearest(tmp_path, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    write_task(tmp_path)
    with pytest.raises(UsageError, match=words):
        task_ref(*arguments)


def test_the_main_process_needs_no_numerical_library():
    code = "import sys, stable_aad.evaluation.client; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_an_assignment_that_candidates_would_not_see_is_refused(tmp_path):
    (tmp_path / "solver.py").write_text("SIZE = 1")
    path = write_task(tmp_path, "import solver as s\ns.SIZE = 2", files="['solver.py']")
    with pytest.raises(UsageError, match=r"Line 4 assigns to solver.*inside `solve`"):
        describe(path)
