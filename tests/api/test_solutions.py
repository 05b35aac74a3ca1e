"""The best solution of each instance, through forks and remeasurements."""

import json

import pytest
from scripted import ScriptedModel, search, sql, stable, toy_copy

from stable_aad import api


def exported(run, file):
    return {e["instance"]: e for e in json.loads(api.export_solutions(run, file).file.read_text())}


def test_each_instance_has_the_best_solution_of_any_run_of_any_candidate(finished, tmp_path):
    assert (
        stable("export", finished.folder, "--solutions", "--out", tmp_path / "a.json").returncode
        == 0
    )
    entries = json.loads((tmp_path / "a.json").read_text())
    rows = sql(finished.folder, "SELECT value FROM records WHERE place LIKE '%/train/%'")
    scores = [found for (value,) in rows if (found := json.loads(value).get("scores"))]
    assert [e["score"] for e in entries[:2]] == [
        min(column) for column in zip(*scores, strict=True)
    ]
    assert [e["split"] for e in entries] == ["train", "train", "holdout"]
    for x, entry in enumerate(entries, 1):
        assert (entry["solution"] - 2.5 * x - 4) ** 2 - 10 == pytest.approx(entry["score"])
    with pytest.raises(api.UsageError, match="already exists"):
        api.export_solutions(finished.folder, tmp_path / "a.json")


@pytest.mark.long
def test_a_fork_has_those_of_its_past_and_a_changed_task_gets_its_own(tmp_path):
    run = tmp_path / "run"
    search(run, task=toy_copy(tmp_path), evaluations=10, audit="off")
    point = next(p for p in api.history(run) if p.node == "update_archive")
    api.fork(run, tmp_path / "fork", at=point.number)
    early, late = exported(tmp_path / "fork", tmp_path / "a"), exported(run, tmp_path / "b")
    assert {entry["candidate"] for entry in early.values()} <= {"A1", "A2", "A3", "A4"}
    assert sum(e["score"] for e in late.values()) < sum(e["score"] for e in early.values())
    toy_copy(tmp_path, "** 2 - 10", "** 2 + 10")
    api.resume(run, model=ScriptedModel(), remeasure=True)
    assert all(entry["score"] >= 10 for entry in exported(run, tmp_path / "c").values())
