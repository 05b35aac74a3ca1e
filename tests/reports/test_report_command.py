"""`stable report --figures` and `--watch`."""

import json
import threading
import time

import pytest
from scripted import TOY, stable
from stored_results import comparison, experiment
from stored_runs import audited, call, made, standing, stored, words

from stable_aad import api
from stable_aad.api import report_page
from stable_aad.checkpoints.store import RunStore
from stable_aad.reports.html.charts import BLUE, chart, dots, lines
from stable_aad.reports.pdf import draw

TWO = [made(1, 5.0), made(2, 3.0, [1]), made(3, None, [1], cause="time")]
FORMULA = r"../$\undefined{x}$"


@pytest.mark.parametrize("point", [[0, 1], [0, 1, 2], [0, 1, 2, 3]])
def test_a_runs_figures_are_pdf_files_with_no_type_3_font(tmp_path, point):
    sketch = {"F": [point, point[::-1]], "front": [point]}
    audit = audited(standing("A2", [1.0], sketch=sketch), standing("A1", [2.0], sketch=sketch))
    calls, task = [call("A2/mutate", "Improve it.", "Done.")], {"train": (FORMULA,)}
    paths = api.figures(stored(tmp_path / "run", TWO, audit, calls, task_info=task, hint="Sort."))
    names = ["convergence.pdf", "convergence-by-tokens.pdf", "undefined-x.pdf"]
    assert paths == [tmp_path / "run" / "figures" / name for name in names]
    for content in (path.read_bytes() for path in paths):
        assert content.startswith(b"%PDF") and b"/FontFile2" in content and b"/Type3" not in content


def test_the_command_draws_experiments_and_comparisons_too(tmp_path):
    folder = experiment(tmp_path, {"stable": [1.0, 2.0], FORMULA: [2.0, 4.0]})
    written = json.loads(stable("report", folder, "--figures", "--json").stdout)["figures"]
    assert sorted(written) == sorted(map(str, (folder / "figures").iterdir()))
    assert len(written) == 3
    (other := tmp_path / "other").mkdir()
    assert [path.name for path in api.figures(comparison(other, FORMULA))] == ["mw1.pdf"]


def test_a_figure_has_the_charts_points_and_marks_those_off_its_scale():
    layers = [dots("_one", [(1, 2), (2, 3), (3, 99)], BLUE), lines("two", [[(1, 2), (3, 3)]], BLUE)]
    figure = draw(chart("A", layers, {"label": "x"}, {"label": "y", "focus": (2, 3)}))
    (axes,) = figure.axes
    shown, pinned = (line.get_xydata().tolist() for line in axes.lines)
    assert shown == [[1, 2], [2, 3], [3, 99]]
    assert pinned == [[3, axes.get_ylim()[1]]]
    names = [text.get_text().strip() for text in figure.legends[0].texts]
    assert names == ["_one", "two", "Off the scale"]


def test_watching_follows_a_run_until_its_work_ends(tmp_path, monkeypatch):
    def comes_to_say(text):
        deadline = time.monotonic() + 60
        while not (page.exists() and text in words(page)):
            assert time.monotonic() < deadline
            time.sleep(0.02)

    monkeypatch.setattr(report_page, "WATCH_SECONDS", 0.02)
    run = stored(tmp_path / "run", TWO)
    page = run / "report.html"
    watcher = threading.Thread(target=api.report, args=[run], kwargs={"watch": True}, daemon=True)
    watcher.start()
    time.sleep(0.3)  # it waits for the work to begin
    with RunStore.open(run, write=True) as store:
        comes_to_say("is being kept current")
        store.change_settings(4, store.settings().model_copy(update={"hint": "Sort first."}))
        comes_to_say("Sort first.")
    watcher.join(60)
    assert not watcher.is_alive()
    assert "kept current" not in words(page)


def test_watching_a_run_that_is_not_at_work_writes_it_once(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(report_page, "STARTING_SECONDS", 0)
    with caplog.at_level("INFO", "stable_aad"):
        page = api.report(stored(tmp_path / "run", TWO), watch=True)
    assert "Nothing is at work" in caplog.text
    assert "This run is paused" in words(page)


@pytest.mark.long
def test_an_experiment_at_work_has_a_report_that_says_so(tmp_path):
    seen = set()

    def look(_):
        seen.add("still at work" in words(tmp_path / "out" / "report.html"))

    small = {"population": 2, "evaluations": 2, "repeats": 1, "audit": "off", "listener": look}
    api.experiment(TOY, tmp_path / "out", methods="greedy", runs=2, model="offline", **small)
    assert seen == {True}
    assert "still at work" not in words(tmp_path / "out" / "report.html")
