"""Runs that released versions stored. tests/data/runs/README.md says what each holds."""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from scripted import ScriptedModel, contents, course, reply, sql

from stable_aad import api
from stable_aad.checkpoints import records
from stable_aad.checkpoints.schema import FORMAT_VERSION

FIXTURES = Path(__file__).parents[1] / "data" / "runs"
TOYS = [
    "format-1",
    "format-1-finished.tar.xz",
    "format-1-eoh.tar.xz",
    "format-2.tar.xz",
    "format-3.tar.xz",
]
RECORDING = Path(__file__).parents[2] / "examples" / "recording.tar.xz"


def unpacked(name, folder):
    if (FIXTURES / name).is_dir():
        return shutil.copytree(FIXTURES / name, folder / name)
    with tarfile.open(FIXTURES / name) as archive:
        archive.extractall(folder / Path(name).name, filter="data")
    (run,) = (folder / Path(name).name).iterdir()
    return run


def test_each_format_has_a_stored_run(tmp_path):
    versions = {sql(unpacked(name, tmp_path), "PRAGMA user_version")[0][0] for name in TOYS}
    assert versions == set(range(1, FORMAT_VERSION + 1))


@pytest.mark.parametrize("name", TOYS)
def test_a_stored_run_is_read_whole_and_unchanged_and_goes_on_with_every_reply(tmp_path, name):
    run = unpacked(name, tmp_path)
    before, stored = contents(run), api.show(run)
    assert stored.model.calls == sql(run, "SELECT count(*) FROM calls")[0][0] > 5
    assert "# Your reply" in api.show(run, "A5").calls[0].prompt
    assert "update_archive" in [point.node for point in api.history(run)]
    assert api.replay(run).matches and contents(run) == before
    assert "A5" in api.report(run).read_text()

    budget = stored.evaluations.budget + 2 * (stored.status == "finished")
    summary = api.resume(run, model="offline", evaluations=budget)
    assert (summary.status, summary.evaluations.used) == ("finished", budget)
    assert summary.model == stored.model
    pairs = list(zip(stored.candidates, summary.candidates, strict=False))
    assert all((a.id, a.parents, a.code_hash) == (b.id, b.parents, b.code_hash) for a, b in pairs)
    if name.startswith("format-1"):  # its candidates had another random stream
        assert "this version of stable-aad scores differently" in summary.remeasured[0]
        assert all(0 < abs(a.fitness - b.fitness) < 0.1 for a, b in pairs if a.fitness)
    assert api.replay(run).matches


def test_what_an_earlier_revision_decided_is_taken_from_the_record_with_a_notice(tmp_path):
    """A11 and A13 failed on the second training instance, and were not repaired as now."""
    run = unpacked("format-1-finished.tar.xz", tmp_path)
    stored, replayed = api.show(run), api.replay(run)
    assert replayed.matches and replayed.finished
    assert [place.split("/", 1)[1] for place in replayed.from_record[2:]] == ["audit/quick"]
    assert replayed.from_record[:2] == ["A11/outcome", "A13/outcome"]

    (run / "checkpoints.sqlite").unlink()
    asked = []
    model = ScriptedModel(answer=lambda prompt: asked.append(prompt) or reply(prompt))
    assert course(api.resume(run, model=model)) == course(stored) and not asked


def test_only_a_raised_revision_excuses_a_different_decision(finished, tmp_path, monkeypatch):
    run = shutil.copytree(finished.folder, tmp_path / "run")
    sql(
        run, "UPDATE records SET value = json_set(value, '$.repairs', 9) WHERE place = 'A2/outcome'"
    )
    assert api.replay(run).difference.place == "A2/outcome"
    monkeypatch.setitem(records.REVISIONS, "outcome", 99)
    monkeypatch.setitem(records.REVISIONS, "candidate", 99)
    replayed = api.replay(run)
    assert replayed.matches and "A2/outcome" in replayed.from_record


NEW_FIELDS = """
from pydantic import Field
from pydantic._internal._model_construction import ModelMetaclass

usual = ModelMetaclass.__new__

def with_a_new_field(cls, name, bases, namespace, **options):
    if namespace["__module__"].startswith(("stable_aad.core", "stable_aad.checkpoints.store")):
        if name != "Value":
            namespace["__annotations__"] = {**namespace.get("__annotations__", {}), "later": int}
            namespace["later"] = Field(7, json_schema_extra={"group": "", "changes": "never"})
    return usual(cls, name, bases, namespace, **options)

ModelMetaclass.__new__ = with_a_new_field
"""
LATER_VERSION = """
import sys
from stable_aad import api
from stable_aad.nodes import offspring, phases, state

state.OffspringState.__annotations__["later"] = state.SearchState.__annotations__["later"] = int
offspring.NEW_OFFSPRING["later"] = phases.NEW_SEARCH["later"] = 8  # new candidates get this one

for run in sys.argv[1:]:
    assert api.replay(run).matches, run
    assert api.show(run, "A5").candidate.later == api.show(run).settings.later == 7
    assert api.report(run).is_file()
    assert api.resume(run, model="offline").status == "finished"
"""


@pytest.mark.long
def test_a_new_field_with_a_default_breaks_no_stored_run(tmp_path):
    """Every stored model gets one, in every process, and so do both states of the graph."""
    runs = [unpacked(name, tmp_path) for name in [*TOYS, RECORDING]]
    (tmp_path / "sitecustomize.py").write_text(NEW_FIELDS)
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    command = [sys.executable, "-c", LATER_VERSION, *runs]
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
