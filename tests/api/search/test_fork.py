import pytest
from scripted import TOY, ScriptedModel, contents, course, reply, search

from stable_aad import api

pytestmark = pytest.mark.long


def point(run, node, phase):
    return next(p for p in api.history(run) if (p.node, p.phase) == (node, phase))


def continued(folder, answer=reply):
    return api.resume(folder, model=ScriptedModel(answer=answer))


@pytest.mark.parametrize(
    ("node", "phase"),
    [("start", 0), ("select", 3), ("cluster", 2), ("offspring", 3), ("update_archive", 2)],
)
def test_an_unchanged_fork_repeats_the_run_and_asks_only_what_came_later(
    finished, tmp_path, node, phase
):
    before, asked = contents(finished.folder), []
    fork = api.fork(finished.folder, tmp_path / "fork", at=point(finished.folder, node, phase).id)
    assert fork.status == "paused" and fork.champion is None
    summary = continued(fork.folder, lambda prompt: asked.append(prompt) or reply(prompt))
    assert course(summary) == course(finished.summary)
    assert len(asked) - 1 == finished.summary.model.calls - fork.model.calls  # one is the check
    assert api.replay(fork.folder).matches and contents(finished.folder) == before


def test_a_fork_of_the_end_is_the_finished_run(finished, tmp_path):
    fork = api.fork(finished.folder, tmp_path / "fork")
    assert course(continued(fork.folder)) == course(finished.summary)


@pytest.mark.parametrize(
    "change", [{"seed": 7}, {"model": "offline"}, {"method": "stable-global"}, {"population": 6}]
)
def test_a_fork_keeps_the_past_and_changes_the_future(finished, tmp_path, change):
    at = point(finished.folder, "update_archive", 2)
    fork = api.fork(finished.folder, tmp_path / "fork", at=at.number, **change)
    summary = api.resume(fork.folder) if "model" in change else continued(fork.folder)
    past = len(fork.candidates)
    assert past == 8 and summary.candidates[:past] == finished.summary.candidates[:past]
    assert summary.candidates[past:] != finished.summary.candidates[past:]
    assert summary.evaluations.used == 14 and api.replay(fork.folder).matches
    assert summary.baseline == finished.summary.baseline  # the same seeds, so one scale


@pytest.mark.parametrize("at", [("cluster", 2), None])
def test_a_users_own_algorithm_joins_the_archive(finished, tmp_path, at):
    (mine := tmp_path / "mine").mkdir()
    (mine / "Shape.py").write_bytes(
        b'\xef\xbb\xbf"""Exact."""\r\ndef shape(x):\r\n    return 2.5 * x\r\n'
    )
    (mine / "shift.py").write_text("def shift(y):\n    return y + 4")
    where = point(finished.folder, *at).id if at else "last"
    summary = continued(api.fork(finished.folder, tmp_path / "fork", at=where, add=[mine]).folder)
    assert summary.champion.name == "mine" and summary.evaluations.used == 15
    assert (
        api.show(summary.folder, summary.champion.id).candidate.algorithm.components["shape"].idea
        == "Exact."
    )
    assert api.replay(summary.folder).matches


def test_a_design_that_ran_out_of_time_runs_again_once_the_limit_has_grown(tmp_path):
    (slow := tmp_path / "slow").mkdir()
    (slow / "shape.py").write_text(
        "import time\nbegan = time.process_time()\n"
        "while time.process_time() < began + 0.15: pass\n"
        "def shape(x):\n    return 2.5 * x"
    )
    (slow / "shift.py").write_text("def shift(y):\n    return y + 4")
    first = search(tmp_path / "run", start=[slow], time_limit=0.1, evaluations=4, audit="off")
    assert [row.cause for row in first.candidates if row.name == "slow"] == ["time"]
    for name, limit, source in (("same", 0.1, "duplicate"), ("more", 9, "measured")):
        api.fork(first.folder, tmp_path / name, add=[slow], time_limit=limit)
        rows = continued(tmp_path / name).candidates
        assert [row.source for row in rows if row.name == "slow"] == ["failed", source]


def test_show_at_a_checkpoint_gives_the_archive_and_state_of_that_time(finished):
    then = api.show(finished.folder, at=point(finished.folder, "select", 2).number)
    assert sorted(then.archive) == [row.id for row in then.candidates] == ["A1", "A2", "A3", "A4"]
    assert then.evaluations.used == 4 and then.champion is None
    assert then.state["parents"] == then.archive


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"at": "999"}, "no checkpoint '999'"),
        ({"repeats": 5}, "--remeasure"),
        ({"evaluations": 3}, "at least 14"),
        ({"add": ["line-ad"]}, "Did you mean 'line-add'"),
        ({"remeasure": True, "method": "eoh", "at": 0, "task": TOY}, "archive is empty"),
    ],
)
def test_a_wrong_fork_makes_nothing(finished, tmp_path, options, message):
    with pytest.raises(api.UsageError, match=message):
        api.fork(finished.folder, tmp_path / "fork", **options)
    assert not (tmp_path / "fork").exists()
