import shutil

import pytest
from benches import Running, describe, write_task

from stable_aad.core.brief import TaskRef
from stable_aad.tasks.fingerprint import Reads, fingerprint

PREAMBLE = """
    import helpers
    def score(instance, solution):
        import late
        return solution
"""
FILES = {
    "helpers.py": "K = 1\n",
    "late.py": "K = 1\n",
    "read.txt": "1 2",
    "declared/a.txt": "1",
    "unused.txt": "1",
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    (folder / "declared").mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    fields = {"train": "np.loadtxt('read.txt')", "files": "['declared']", "score": "score"}
    return folder, describe(write_task(folder, PREAMBLE, **fields)).fingerprint


def test_comments_line_ends_and_the_folders_place_do_not_count(original, tmp_path):
    folder = shutil.copytree(original[0], tmp_path / "moved here")
    for name in ("mine.py", "helpers.py"):
        text = '# a note\n"""Words."""\n\n' + (folder / name).read_text()
        (folder / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    (folder / "unused.txt").write_text("2")
    (folder / "declared" / "__pycache__").mkdir()
    (folder / "declared" / "__pycache__" / "a.pyc").touch()
    assert describe(folder / "mine.py").fingerprint == original[1]


@pytest.mark.parametrize("name", ["mine.py", "helpers.py", "late.py", "read.txt", "declared/a.txt"])
def test_code_and_data_count(original, tmp_path, name):
    folder = shutil.copytree(original[0], tmp_path / "copy")
    with (folder / name).open("a") as file:
        file.write("K = 2" if name.endswith(".py") else " 3")
    assert describe(folder / "mine.py").fingerprint != original[1]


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
    with Running(path) as first:
        assert describe(path).fingerprint == first.brief.fingerprint


def test_a_built_in_task_counts_its_options_and_its_problem_files_by_content(tmp_path):
    def of(text, name, **options):
        (file := tmp_path / name).write_text(text)
        ref = TaskRef(source="constrained", options={"train": [str(file)], **options})
        return fingerprint(ref, [file], Reads([], tmp_path), {})

    assert of("n = 1", "a.py") == of("n = 1  # one", "b.py") != of("n = 2", "a.py")
    assert of("n = 1", "a.py", holdout=["mw1"]) == of("n = 1", "a.py", holdout=["MW1"])
    assert of("n = 1", "a.py", holdout=["mw1"]) != of("n = 1", "a.py", holdout=["mw2"])


def test_the_fingerprint_is_the_same_in_every_version_of_python(tmp_path):
    """If this value changes, no stored run can be resumed."""
    (file := tmp_path / "mine.py").write_text(
        "class A:\n"
        "    def f(self, x, *, y=()):\n"
        "        for a, b in x: yield f'{a[\"k\"]!r:>{b}} and {y=}' 'z'\n"
    )
    assert (
        fingerprint(TaskRef(source=str(file)), [file], Reads([], tmp_path), {})
        == "435b63cdba1b25d0"
    )
