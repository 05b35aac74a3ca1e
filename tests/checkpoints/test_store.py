import shutil
import sqlite3
from contextlib import closing

import pytest
from scripted import (
    SMALL,
    TOY,
    ScriptedModel,
    contents,
    course,
    run_copy,
    search,
    sql,
    stable,
    toy_copy,
)

from stable_aad import api
from stable_aad.api.search.commands import drive
from stable_aad.checkpoints.schema import FORMAT_VERSION


def test_a_second_writer_is_refused_and_readers_work(tmp_path):
    with api.new_run(TOY, tmp_path / "run", model="offline", **SMALL) as context:
        drive(context, ("upper",))
        second = stable("resume", tmp_path / "run")
        assert second.returncode == 1 and "in use by another process" in second.stderr
        assert api.show(tmp_path / "run").status == "running"
        assert api.history(tmp_path / "run") and api.replay(tmp_path / "run").matches
        api.fork(tmp_path / "run", tmp_path / "fork")
    assert api.show(tmp_path / "run").status == "paused"


@pytest.mark.long
def test_a_run_moves_with_its_task_or_is_told_where_that_is(tmp_path, finished):
    search(tmp_path / "a" / "run", task=toy_copy(tmp_path / "a"), until="upper")
    (tmp_path / "a").rename(tmp_path / "b #1?")
    api.resume(tmp_path / "b #1?" / "run", model=ScriptedModel(), until="lower")
    shutil.move(tmp_path / "b #1?" / "toy.py", tmp_path / "toy.py")
    with pytest.raises(api.UsageError, match="--task"):
        api.resume(tmp_path / "b #1?" / "run", model=ScriptedModel())
    summary = api.resume(
        tmp_path / "b #1?" / "run", model=ScriptedModel(), task=tmp_path / "toy.py"
    )
    assert course(summary) == course(finished.summary)


def test_reading_a_run_runs_none_of_its_code(tmp_path):
    marker = tmp_path / "ran"
    task = toy_copy(
        tmp_path / "task", "SHAPES = {", f"open({str(marker)!r}, 'w').close()\nSHAPES = {{"
    )
    run = search(tmp_path / "run", task=task, evaluations=5).folder
    marker.unlink()
    _add_checkpoint_that_would_call(run, marker)
    api.show(run), api.show(run, "A1"), api.history(run), api.show(run, at="last"), api.report(run)
    assert not marker.exists()


def _add_checkpoint_that_would_call(run, marker):
    import ormsgpack

    call = ormsgpack.Ext(1, ormsgpack.packb(["builtins", "open", [str(marker), "w"]]))
    with closing(sqlite3.connect(run / "checkpoints.sqlite")) as db, db:
        query = "SELECT rowid, checkpoint FROM checkpoints WHERE checkpoint_ns = '' LIMIT 1"
        row, blob = db.execute(query).fetchone()
        planted = ormsgpack.packb(ormsgpack.unpackb(blob) | {"planted": call})
        db.execute("UPDATE checkpoints SET checkpoint = ? WHERE rowid = ?", [planted, row])


def newer(run):
    sql(run, f"PRAGMA user_version = {FORMAT_VERSION + 1}")


def truncated(run):
    (run / "run.sqlite").write_bytes((run / "run.sqlite").read_bytes()[:20_000])


def overwritten(run):
    (run / "run.sqlite").write_bytes(b"not a database" * 100)


def emptied(run):
    (run / "run.sqlite").write_bytes(b"")


@pytest.mark.parametrize("harm", [newer, truncated, overwritten, emptied])
def test_a_newer_or_damaged_store_is_refused_and_left_as_it_is(finished, tmp_path, harm):
    run = run_copy(finished.folder, tmp_path)
    harm(run)
    before = contents(run)
    for command in (api.show, api.history, api.replay, api.resume):
        with pytest.raises(api.StableError, match="newer" if harm is newer else "damaged"):
            command(run)
    assert contents(run) == before


def test_lost_checkpoints_are_rebuilt_from_the_record(finished, tmp_path):
    run = run_copy(finished.folder, tmp_path)
    (run / "checkpoints.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(api.StableError, match=r"damaged.*checkpoints\.sqlite"):
        api.resume(run, model="offline")
    (run / "checkpoints.sqlite").unlink()
    summary = api.resume(run, model="offline")
    assert course(summary) == course(finished.summary)
    assert len(api.history(run)) == len(api.history(finished.folder))


def test_a_full_disk_is_a_clear_error_and_loses_nothing(tmp_path, finished):
    with (
        pytest.raises(api.StableError, match=r"disk is full.*intact"),
        api.new_run(TOY, tmp_path / "run", model=ScriptedModel(), **SMALL) as context,
    ):
        drive(context, ("lower",))
        context.store.db.execute("PRAGMA max_page_count = 1")  # SQLite's own full disk
        drive(context)
    assert 4 < api.show(tmp_path / "run").evaluations.used < 14
    assert course(api.resume(tmp_path / "run", model=ScriptedModel())) == course(finished.summary)


@pytest.mark.long
def test_a_run_whose_folder_is_renamed_while_it_works_ends_in_the_new_one(tmp_path, finished):
    def rename(event):
        if getattr(event, "node", "") == "lower" and (tmp_path / "old").exists():
            (tmp_path / "old").rename(tmp_path / "new")

    summary = search(tmp_path / "old", listener=rename)
    assert not (tmp_path / "old").exists() and summary.folder == tmp_path / "new"
    assert summary.code.parent == summary.folder and (summary.folder / "report.html").is_file()
    assert course(api.resume(tmp_path / "new", model=ScriptedModel())) == course(finished.summary)
    assert len(api.history(tmp_path / "new")) == len(api.history(finished.folder))
