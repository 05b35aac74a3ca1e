"""The code and notes that a model reads."""

import pytest
from scripted import ScriptedModel, reply, search, toy_copy
from task_files import describe, write_task

from stable_aad import api
from stable_aad.core.errors import UsageError

LOOP = """
from functools import partial

STEPS, RATE = 10 * 10, -0.5
TOKEN = "made-up-token"
OPTIMA = {"held": 930}

def helper(x):
    return x + RATE

def unused():
    return 7

def solve(algorithm, x, rng, extra=0):
    return algorithm.f(helper(x)) + STEPS + len(TOKEN) + len(OPTIMA)

class Solver:
    def __call__(self, algorithm, x, rng):
        return algorithm.f(x)
"""


@pytest.mark.parametrize("solve", ["solve", "partial(solve, extra=1)"])
def test_by_default_it_is_solve_with_its_helpers_and_numbers_and_no_data(tmp_path, solve):
    (text,) = describe(write_task(tmp_path, LOOP, solve=solve)).context.values()
    assert all(part in text for part in ("def solve", "def helper", "STEPS, RATE = 10 * 10"))
    assert not [part for part in ("made-up", "930", "unused", "Task(") if part in text]


def test_an_object_or_a_lambda_as_solve_is_shown_alone(tmp_path):
    assert "def __call__" in describe(write_task(tmp_path, LOOP, solve="Solver()")).context["solve"]
    text = describe(write_task(tmp_path, solve="lambda a, x, r: a.f(x), holdout=[77]")).context[
        "solve"
    ]
    assert "a.f(x)" in text and "77" not in text


def test_context_replaces_solve_with_files_as_people_save_them_and_functions(tmp_path):
    (tmp_path / "notes.md").write_bytes("\ufeffCafé\r\nline\r\n".encode())
    task = write_task(tmp_path, LOOP, solve="solve", context="['notes.md', unused]")
    assert describe(task).context == {
        "notes.md": "Café\nline\n",
        "unused": "def unused():\n    return 7\n",
    }
    (finding,) = (f.text for f in api.check(task).findings if "will be sent" in f.text)
    assert "the text of notes.md (2 lines), unused (2 lines)" in finding
    assert describe(write_task(tmp_path, context="[]")).context == {}


@pytest.mark.parametrize(
    ("context", "words"),
    [
        ("['note.md']", "Did you mean 'notes.md'"),
        ("'notes.md'", "must be a list"),
        ("['.env']", "its keys would go to the model"),
        ("['.']", "takes files"),
        ("['notes.md']", "over the limit of 100,000"),
        ("['binary']", "cannot be read as UTF-8"),
        ("[len]", "source of `len`"),
    ],
)
def test_a_context_that_cannot_be_sent_is_refused(tmp_path, context, words):
    for name, data in {"notes.md": b"x" * 100_001, ".env": b"A=1", "binary": b"\xff"}.items():
        (tmp_path / name).write_bytes(data)
    with pytest.raises(UsageError, match=words):
        describe(write_task(tmp_path, context=context))


@pytest.mark.long
def test_a_new_context_is_no_change_of_the_task_and_is_sent_from_then_on(tmp_path):
    run, prompts = tmp_path / "run", []
    search(run, task=toy_copy(tmp_path), method="stable-plus", evaluations=4, audit="off", tuning=0)
    (tmp_path / "notes.md").write_text("Mind the gap.")
    toy_copy(tmp_path, "    solve=solve,", "    solve=solve,\n    context=['notes.md'],")
    model = ScriptedModel(answer=lambda prompt: prompts.append(prompt) or reply(prompt))
    assert not api.resume(run, model=model, evaluations=5).remeasured
    assert "Mind the gap." in prompts[-1] and "def solve" not in prompts[-1]
