import base64
import json
import re
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
import scripted_baselines
from scripted import contents, run_copy, search, stable
from stored_runs import audited, call, charts, large, made, scores, standing, stored, words

from stable_aad import api
from stable_aad.checkpoints.run_view import RunView
from stable_aad.checkpoints.store import RunStore
from stable_aad.core.algorithm import Component
from stable_aad.core.audit import Audit
from stable_aad.reports.html.text import cleaner, sparing
from stable_aad.reports.run.lineage import lineage
from stable_aad.reports.run.page import write_run_report

TWO = [made(1, 5.0), made(2, 3.0, [1])]
START = [5.0, 6.0, 7.0]
AHEAD, BEHIND, MIXED = [4.0, 5.1, 5.9], [6.0, 7.1, 7.9], [4.0, 7.0, 6.0]


def test_a_real_run_is_reported_with_its_own_figures(finished, tmp_path):
    run, summary = run_copy(finished.folder, tmp_path), finished.summary
    (run / "report.html").unlink(missing_ok=True)
    before = contents(run)
    result = stable("report", run, "--json")
    page = Path(json.loads(result.stdout)["report"])
    assert contents(run) == before | {run / "report.html": page.read_bytes()}
    shown = re.search(rf"Champion {summary.champion.id} \D*?(-?[\d.]+) ±", words(page))[1]
    assert float(shown) == pytest.approx(summary.champion.audit_fitness, abs=1e-3)
    assert "no model" not in words(page)
    drawn = charts(page)
    marks = [p for layer in drawn["Convergence"]["layers"] for p in layer["points"] if len(p) == 4]
    rows = [row for row in summary.candidates if row.source != "duplicate"]
    assert {mark[3]: mark[1] for mark in marks} == {row.id: row.fitness for row in rows}
    tokens = sum(end - start for start, end, *_ in drawn["Tokens by step"]["Output"])
    assert tokens == summary.model.output_tokens


def test_a_repair_that_repeats_a_failure_saved_nothing(tmp_path):
    repeat = made(4, None, [1], repairs=2, source="duplicate", same_as="A3")
    broken = made(3, None, [1], repairs=2, cause="exception", error="NameError")
    stored(tmp_path / "run", [made(1, 5.0), made(2, 3.0, [1], repairs=1), broken, repeat])
    assert "Repair saved 1 of the 3" in words(api.report(tmp_path / "run"))


@pytest.mark.parametrize(
    ("train", "holdout", "said"),
    [
        (AHEAD, AHEAD, "A2 beats the best starting algorithm On the 1 training instance, it is"),
        (AHEAD, AHEAD, "1.00 ahead of A1 (start-1), which is more than noise; it won on 3 of 3"),
        (AHEAD, MIXED, "in training, but that is not confirmed on held-out instances"),
        (AHEAD, BEHIND, "in training, but loses on held-out instances"),
        (AHEAD, None, "and fails on held-out instances"),
        (MIXED, MIXED, "A2 is not clearly better than the best starting algorithm On"),
        (MIXED, AHEAD, "though it wins on held-out instances"),
        (BEHIND, BEHIND, "A2 is worse than the best starting algorithm"),
        (START, START, "A2 scores the same as the best starting algorithm"),
        ([4.0, 5.0, 6.0], AHEAD, "on each of 3 fresh seeds: the seed makes no difference"),
    ],
)
def test_the_answer_follows_the_audit(tmp_path, train, holdout, said):
    audit = audited(standing("A2", train, holdout), standing("A1", START, START))
    assert said in words(api.report(stored(tmp_path / "run", TWO, audit)))


FAILED = [made(n, None, [1], cause="exception", error="Traceback\nKeyError: 3") for n in (2, 3)]
STATES = {
    "No results yet": {},
    "No algorithm works yet": {"candidates": [made(1, None, cause="time", error="Slow.")]},
    "This run used no model": {"candidates": TWO, "model": "offline"},
    "A2 leads, but is unaudited": {"candidates": TWO},
    "Raise --token-limit": {"candidates": TWO, "reason": "Raise --token-limit"},
    "Each of the 2 offspring failed": {"candidates": [TWO[0], *FAILED]},
    "exception: 2 Error Candidates KeyError: 3 A2 A3": {"candidates": [TWO[0], *FAILED]},
    "The audit was off": {"candidates": TWO, "audit": Audit(mode="off", champion="A2")},
    "Every finalist failed": {
        "candidates": TWO,
        "audit": Audit(mode="full", champion="A2", finalists={"A2": scores(None)}),
    },
    "No new design beat": {
        "candidates": TWO,
        "audit": audited(standing("A1", START), standing("A1", START)),
    },
    "is itself a starting algorithm": {
        "candidates": [made(1, 5.0), made(2, 6.0)],
        "audit": audited(standing("A2", AHEAD), standing("A1", START)),
    },
    "the best starting algorithm failed its audit": {
        "candidates": TWO,
        "audit": audited(standing("A2", AHEAD, AHEAD), standing("A1", None)),
    },
    "one seed cannot tell that from noise": {
        "candidates": TWO,
        "audit": audited(standing("A2", AHEAD, [1.0]), standing("A1", START, [9.0])),
    },
    "A2 beats the best starting algorithm": {
        "candidates": [made(1, 5.0, loss=-5.0), made(2, 7.0, [1], loss=-7.0)],
        "audit": audited(standing("A2", BEHIND), standing("A1", START)),
        "task_info": {"maximize": True},
    },
    "e1, a different form Offspring measured": {
        "candidates": [made(1, 5.0), made(2, 3.0, [1, 1], operator="e1")],
        "method": "eoh",
    },
}


@pytest.mark.parametrize("said", STATES)
def test_a_run_in_any_state_says_which(tmp_path, said):
    assert said in words(api.report(stored(tmp_path / "run", **STATES[said])))


def test_a_run_at_work_is_reported_by_a_reader_and_by_its_writer(tmp_path):
    run = stored(tmp_path / "run", TWO)
    with RunStore.open(run, write=True) as store:
        assert "This run is still at work" in words(api.report(run))
        assert "This run is paused" in words(write_run_report(store))


def test_contributions_are_what_putting_a_part_back_loses(tmp_path):
    parts = {"f": "1", "g": "2", "h": "3"}
    without = {"f": scores([6.0, 7.2, 7.8]), "g": scores(None)}
    audit = audited(standing("A2", AHEAD), standing("A1", START), contributions=without)
    run = stored(tmp_path / "run", [made(1, 5.0, [], parts), made(2, 3.0, [1], parts)], audit)
    said = words(api.report(run))
    assert "f Better, beyond noise +2.00 ± 0.25 g Needed" in said
    assert "h None: the same code" in said


def test_each_component_is_followed_through_parents_and_hosts(tmp_path):
    family = [
        made(1, 9.0, [], {"f": "a = 1", "g": "b = 1\nc = 1"}),
        made(2, 8.0, [], {"f": "a = 2", "g": "b = 2\nc = 2"}),
        made(3, 7.0, [1, 2], {"f": "a = 1  # only a comment is new", "g": "b = 2\nc = 3"}),
        made(4, 6.0, [2], {"f": "a = 4", "g": "b = 2\nc = 3"}, space="f", host="A3"),
    ]
    with RunStore.open(stored(tmp_path / "run", family)) as store:
        traces = lineage(RunView(store))
    assert {k: [(x.candidate.id, x.changed) for x in links] for k, links in traces.items()} == {
        "f": [("A2", True), ("A4", True)],
        "g": [("A2", True), ("A3", True), ("A4", False)],
    }


def test_an_offspring_pays_off_only_by_beating_its_parents_and_its_host(tmp_path):
    lower = {"level": "lower", "space": "f", "host": "A2"}
    heir = made(5, 3.0, [2], source="inherited", evaluated=False, same_as="A2")
    family = [*TWO, made(3, 4.0, [1], **lower), made(4, 4.5, [1]), heir]
    said = words(api.report(stored(tmp_path / "run", family)))
    assert "New bests Upper level 3 2 2 1 Lower level: f 1 1 0 0" in said


def test_an_outlier_does_not_flatten_the_convergence(tmp_path):
    family = [made(1, 5.0), *(made(n, 5 - n / 10, [1]) for n in range(2, 9)), made(9, 1e9, [1])]
    drawn = charts(api.report(stored(tmp_path / "run", family)))
    assert drawn["Convergence"]["y"]["focus"] == [4.2, 5.0]


def test_a_long_tail_of_poor_designs_does_not_dwarf_the_gain(tmp_path):
    values = [4.0, 4.5, 5.5, 6.0, 7.0, 40.0, 60.0, 80.0, 100.0]
    family = [made(1, 5.0), *(made(n, value, [1]) for n, value in enumerate(values, 2))]
    drawn = charts(api.report(stored(tmp_path / "run", family)))
    assert drawn["Convergence"]["y"]["focus"] == [4.0, 7.0]


@pytest.mark.parametrize(
    ("sketch", "drawn"),
    [
        ({"F": [[0, 1], [1, 0]], "front": [[0.5, 0.5]]}, True),
        ({"F": [], "front": [[0.5, 0.5]]}, True),
        ({"F": [[1, 1, 1]], "front": None}, True),
        ({"F": [[1, 2, 3, 4], [4, 3, 2, 1]]}, True),
        ({"F": [[1]]}, False),
        ({"F": []}, False),
        ({"F": [[1, 2], [3]]}, False),
        ({"F": [["1", "2"]]}, False),
        ({"F": [[True, 10**400]]}, False),
        ({"F": "points"}, False),
        ([[1, 2]], False),
        (None, False),
    ],
)
def test_only_a_sketch_shaped_like_a_front_is_drawn(tmp_path, sketch, drawn):
    audit = audited(standing("A2", AHEAD, sketch=sketch), standing("A1", START, sketch=sketch))
    assert ("one" in charts(api.report(stored(tmp_path / "run", TWO, audit)))) == drawn


def test_no_path_or_address_of_the_machine_is_in_the_page(tmp_path):
    secret = f"{tmp_path}/my tasks/data/items.csv"
    run = stored(
        tmp_path / "run",
        [*TWO, made(3, None, [1], cause="exception", error=f"No file '{secret}'")],
        calls=[call("A2/mutate", f"Read {secret}.", secret, model=f"relay:{tmp_path}/relay")],
        reason=f"The task {tmp_path}/my tasks/toy.py failed.",
        base_url="http://name:hunter2@10.1.2.3/v1",
    )
    page = api.report(run).read_text()
    blocks = re.findall(r'data-first="\d+">(.*?)<', page)
    unpacked = "".join(zlib.decompress(base64.b64decode(block)).decode() for block in blocks)
    assert "Read .../items.csv." in unpacked
    assert "relay:.../relay" in page
    for private in (tmp_path.name, "my tasks", "hunter2", "10.1.2.3"):
        assert private not in page + unpacked


@pytest.mark.parametrize("text", ["a/tmp/b", "x /tmp", "f(x)/usr/n", "https://home/a", "/dev/null"])
def test_text_that_only_resembles_a_private_path_is_kept(text):
    assert cleaner()(text) == text


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", 'y = x /var/len(x)  # from /home/me/a.py\nz = """\n/home/me/b.csv"""'),
        (
            "cpp",
            '#include </home/me/a.h>\ny = x /var/n;  // /home/me/a\nf("/home/me/b", x /var/n);',
        ),
    ],
)
def test_code_keeps_its_divisions_and_loses_its_paths_wherever_it_is_quoted(language, code):
    clean = sparing([Component(code=code, language=language)], cleaner())
    for before in ("", "+", "-", "    "):
        cleaned = "\n".join(clean(before + line) for line in code.split("\n"))
        assert cleaned == before + code.replace("/home/me", "...").replace("\n", f"\n{before}")
    assert clean("See /var/data/b.csv") == "See .../b.csv"


def test_a_failed_write_leaves_nothing_behind(tmp_path):
    run = stored(tmp_path / "run", TWO)
    (run / "report.html").mkdir()
    before = contents(run)
    with pytest.raises(IsADirectoryError):
        api.report(run)
    assert contents(run) == before


def test_another_folder_is_refused(tmp_path):
    with pytest.raises(api.UsageError, match="not a run, an experiment or a comparison"):
        api.report(tmp_path)


def test_a_report_waits_for_no_slow_library(tmp_path):
    audit = audited(standing("A2", AHEAD), standing("A1", START))
    code = "import sys; from stable_aad import api; api.report(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", code, stored(tmp_path / "run", TWO, audit)]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not {"scipy.stats", "sklearn", "matplotlib", "langgraph", "pymoo"} & set(loaded)


def test_a_paper_size_report_is_under_10_mb(tmp_path):
    run = large(tmp_path / "run", 200)
    with RunStore.open(run) as store:
        usage = store.calls.total()
    assert usage.calls == 700
    assert 3 * usage.input_tokens > 700 * 35_000
    assert api.report(run).stat().st_size < 10_000_000


@pytest.mark.slow
@pytest.mark.parametrize("method", ["eoh", "partevo", "sample"])
def test_a_baselines_run_is_reported(tmp_path, method):
    summary = search(tmp_path / "run", scripted_baselines.reply, method=method)
    said = words(api.report(summary.folder))
    assert f"Champion {summary.champion.id}" in said
    assert "level" not in said.partition("All candidates")[0]
    assert ("Clusters of each phase" in said) == (method == "partevo")
