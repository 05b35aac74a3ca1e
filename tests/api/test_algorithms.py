"""Finding the algorithm that a user names."""

import pytest
from scripted import TOY

from stable_aad import api
from stable_aad.api.algorithms import read_folder, resolve_all, write_folder
from stable_aad.checkpoints.store import RunStore
from stable_aad.core.algorithm import Component
from stable_aad.core.errors import UsageError


@pytest.fixture
def task_info(finished):
    with RunStore.open(finished.folder) as store:
        return store.header().task_info


def test_a_name_that_is_also_a_folder_is_refused_once_the_code_differs(
    task_info, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    named = task_info.starters["line-add"]
    write_folder(named.components, tmp_path / "line-add")
    assert resolve_all(["line-add"], task_info) == {"line-add": named}
    (tmp_path / "line-add" / "shape.py").write_text("def shape(x):\n    return 7\n")
    with pytest.raises(UsageError, match=r"Write \./line-add for the folder"):
        resolve_all(["line-add"], task_info)
    assert "return 7" in resolve_all(["./line-add"], task_info)["line-add"].text()


def test_a_traceback_counts_the_lines_of_the_heading_and_a_search_gets_none(task_info, tmp_path):
    broken = Component(code="def shape(x):\n    return x / 0\n", idea="Divides. " * 30)
    write_folder(task_info.starters["line-add"].components | {"shape": broken}, tmp_path)
    line = (tmp_path / "shape.py").read_text().split("\n").index("    return x / 0") + 1
    assert line > 5
    assert f'"shape.py", line {line},' in api.evaluate(TOY, tmp_path, repeats=1).error
    assert resolve_all([tmp_path], task_info)[tmp_path.name].text("shape") == broken.code


@pytest.mark.parametrize("idea", ["A line.", "Another idea."])
def test_an_idea_is_written_once_and_read_back(tmp_path, idea):
    component = Component(code='"""A line."""\n\ndef shape(x):\n    return x\n', idea=idea)
    write_folder({"shape": component}, tmp_path)
    assert (tmp_path / "shape.py").read_text().count(idea) == 1
    assert read_folder(tmp_path, ["shape"]).components["shape"].idea == idea


def test_a_runs_champion_goes_by_that_word(finished):
    found = api.show(finished.folder, "Champion").candidate
    assert found.id == finished.summary.champion.id
    with pytest.raises(UsageError, match="Unknown candidate 'winner'"):
        api.show(finished.folder, "winner")
