import asyncio

import pytest
from task_files import Running, write_task

from stable_aad.core.task_info import TaskRef
from stable_aad.evaluation.changes.fingerprint import fingerprint
from stable_aad.evaluation.changes.wording import wording_names

TASK = """
SIZE = 5
RULES = "Be quick."
def score(x, y):
    raise InvalidSolution("Too long.")
task = Task(
    description=f"Pack {SIZE} items. {RULES}",
    components=[ComponentSpec("f(x) -> y", "Rates."), ComponentSpec("g(x) -> y", purpose="Picks.")],
    train=make(SIZE, purpose="freight"),
)
"""


def of(path, text):
    path.write_text(text)
    return fingerprint(TaskRef(source=str(path)), wording_names([path]))


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ('{RULES}"', '{RULES}" + " One more sentence."', True),
        ('"Be quick."', 'HINT + "Be good."\nHINT = "Look."\nRULES += "!"', True),
        ("Rates.", "Rates items.", True),
        ("Picks.", "Picks one.", True),
        ('"Too long."', 'f"{y} is too long."', True),
        ("SIZE = 5", "SIZE = 6", False),
        ("freight", "post", False),
        ("f(x)", "f(x, rng)", False),
    ],
)
def test_wording_does_not_count_and_all_other_code_does(tmp_path, old, new, same):
    assert old in TASK
    assert (of(tmp_path / "a.py", TASK) == of(tmp_path / "b.py", TASK.replace(old, new))) == same


def test_a_task_may_keep_a_cache_and_a_log(tmp_path):
    preamble = """
        import os
        if os.path.exists("cache.npy"):
            train = np.load("cache.npy")
        else:
            np.save("cache.npy", train := np.arange(2.0))
        print(os.getpid(), file=open("log.txt", "a"), flush=True)
    """
    path = write_task(tmp_path, preamble, train="train")
    with Running(path) as first, Running(path) as second:
        assert asyncio.run(second.client.examine(first.task_info, first.client.inputs))[1] == []


def test_a_built_in_task_counts_its_options_and_its_problem_files_by_content(tmp_path):
    def of(text, name, **options):
        (file := tmp_path / name).write_text(text)
        ref = TaskRef(source="constrained", options={"train": [str(file)], **options})
        return fingerprint(ref)

    assert of("n = 1", "a.py") == of("n = 1  # one", "b.py") != of("n = 2", "a.py")
    assert of("n = 1", "a.py", holdout=["mw1"]) == of("n = 1", "a.py", holdout=["MW1"])
    assert of("n = 1", "a.py", holdout=["mw1"]) != of("n = 1", "a.py", holdout=["mw2"])


def test_the_fingerprint_is_the_same_in_every_version_of_python(tmp_path):
    """If this value changes, every stored run asks to be measured again."""
    (file := tmp_path / "mine.py").write_text(
        "class A:\n"
        "    def f(self, x, *, y=()):\n"
        "        for a, b in x: yield f'{a[\"k\"]!r:>{b}} and {y=}' 'z'\n"
    )
    assert fingerprint(TaskRef(source=str(file))) == "092937001e0d935d"
