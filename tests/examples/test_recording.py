"""The recorded searches that ship with the project."""

import tarfile
from pathlib import Path

import pytest

from stable_aad import api
from stable_aad.core.algorithm import Algorithm, Component
from stable_aad.tasks.registry import factory_of

EXAMPLES = Path(__file__).parents[2] / "examples"
TASKS = {"recording": "constrained", "recording-routing": "routing"}


@pytest.fixture(scope="module", params=TASKS)
def recording(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    with tarfile.open(EXAMPLES / f"{request.param}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / request.param


def test_it_is_small_and_replays_and_reports_with_no_model(recording):
    assert (EXAMPLES / f"{recording.name}.tar.xz").stat().st_size < 3e6
    replayed = api.replay(recording)
    assert replayed.matches and replayed.finished
    assert "beats the best starting algorithm" in api.report(recording).read_text()


def test_the_shipped_champion_is_its_champion(recording):
    recorded = api.show(recording, api.show(recording).champion.id).candidate.algorithm
    files = factory_of(TASKS[recording.name])().named["champion"]
    shipped = {name: Component(code=path.read_text("utf-8")) for name, path in files.items()}
    assert Algorithm(components=shipped).code_hash == recorded.code_hash
