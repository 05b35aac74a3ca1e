import pytest

from stable_aad import api
from stable_aad.core.errors import UsageError


def test_the_new_task_is_short_and_the_offline_designer_improves_it(tmp_path):
    task = api.new(tmp_path / "new" / "jobs.py")
    assert len(task.read_text().splitlines()) < 40
    small = {"population": 3, "evaluations": 6, "repeats": 1, "audit": "off", "workers": 1}
    summary = api.run(task, tmp_path / "run", model="offline", **small)
    assert summary.champion.fitness < 0.95 * summary.candidates[0].fitness


@pytest.mark.parametrize(
    ("name", "cause"), [("mine.py", "exists"), ("jobs.txt", r"\.py"), ("random.py", "hide")]
)
def test_nothing_is_overwritten_and_a_name_that_cannot_work_is_refused(tmp_path, name, cause):
    (tmp_path / "mine.py").write_text("mine")
    with pytest.raises(UsageError, match=cause):
        api.new(tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
