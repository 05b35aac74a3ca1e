import pytest
from scripted import TOY, ScriptedModel, contents, course, reply, search, toy_copy

from stable_aad import api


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


def test_a_changed_task_is_refused_and_remeasured_on_one_scale(tmp_path):
    task = toy_copy(tmp_path)
    paused = search(tmp_path / "run", task=task, until="lower")
    toy_copy(tmp_path, "** 2 - 10", "** 2 + 1000")
    with pytest.raises(api.StableError, match=r"has changed.*--remeasure"):
        continued(tmp_path / "run")
    assert course(api.show(tmp_path / "run")) == course(paused)

    summary = continued(api.fork(tmp_path / "run", tmp_path / "fork", remeasure=True).folder)
    old = {row.code_hash for row in paused.candidates if row.id in paused.archive}
    assert {row.code_hash for row in summary.candidates if row.phase == 1} == old
    assert all(row.fitness >= 1000 for row in summary.candidates if row.fitness is not None)
    assert summary.evaluations.used == len(old) + 14 - paused.evaluations.used


def test_a_changed_file_that_score_reads_is_refused_only_if_scores_move(tmp_path):
    price = "float((__import__('pathlib').Path(__file__).parent / 'price.txt').read_text())"
    task = toy_copy(tmp_path, "** 2 - 10", f"** 2 * {price}")
    (tmp_path / "price.txt").write_text("1")
    search(tmp_path / "run", task=task, until="upper")
    (tmp_path / "price.txt").write_text("10")
    with pytest.raises(api.StableError, match=r"names has changed.*--remeasure"):
        api.step(tmp_path / "run", model=ScriptedModel())
    (tmp_path / "price.txt").write_text("1.0")
    assert api.step(tmp_path / "run", model=ScriptedModel()).ran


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
        ({"remeasure": True, "at": 0, "task": TOY}, "archive is empty"),
    ],
)
def test_a_wrong_fork_makes_nothing(finished, tmp_path, options, message):
    with pytest.raises(api.UsageError, match=message):
        api.fork(finished.folder, tmp_path / "fork", **options)
    assert not (tmp_path / "fork").exists()
