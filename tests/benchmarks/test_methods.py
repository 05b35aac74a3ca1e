"""The ranking of search methods: storing a search, the tables and the plot."""

from pathlib import Path

import pytest

from stable_aad import api
from stable_aad.checkpoints.calls import Usage
from stable_aad.reports.experiment.data import RunResult

ROOT = Path(__file__).parents[2]
with pytest.MonkeyPatch.context() as patch:  # or the root's folders would be packages in all tests
    patch.syspath_prepend(ROOT)
    from benchmarks.methods import plot, results, table


def search(method, seed, gap):
    run = RunResult(
        number=1,
        seed=seed,
        folder="",
        finished=True,
        search_fitness=gap,
        audit_fitness=None,
        holdout_fitness=None,
        usage=Usage(calls=10, input_tokens=40_000, output_tokens=10_000),
        cpu_seconds=90,
        fallbacks=0,
        by_evaluations=(),
        by_tokens=((0, 9), (30_000, gap + 1), (50_000, gap)),
    )
    held_out = results.HeldOut(by_seed=(gap - 1, gap + 1), seconds=0.5)
    return results.SearchResult(method=method, run=run, held_out=held_out, champion={})


METHODS = {
    "stable-plus": [search("stable-plus", 0, 1), search("stable-plus", 1, 3)],
    "greedy": [search("greedy", 0, 4), search("greedy", 1, 2)],
    "sample": [search("sample", 1, 5)],
}


def test_a_row_has_the_mean_the_spread_and_each_search():
    assert table.ranking(METHODS).splitlines()[2:] == [
        "| stable-plus | 2.00 (1.41) | 1.00, 3.00 | 10 | 50k | 1.5 | 0.50 |",
        "| greedy | 3.00 (1.41) | 4.00, 2.00 | 10 | 50k | 1.5 | 0.50 |",
        "| sample | 5.00 | 5.00 | 10 | 50k | 1.5 | 0.50 |",
    ]


def test_searches_are_paired_by_seed():
    assert table.leads({"a": METHODS}).splitlines()[2:] == [
        "| greedy | 1 of 2 | +1.00 ± 25.41 |",  # 12.706 standard errors of 2
        "| sample | 1 of 1 | +2.00 |",
    ]


def test_a_curve_ends_at_its_methods_mean():
    curves = plot.draw({"a": METHODS}).axes[0].lines
    assert {c.get_label(): c.get_ydata()[-1] for c in curves} == {
        "stable-plus": 2,
        "greedy": 3,
        "sample": 5,
    }


@pytest.mark.slow
def test_an_experiments_champion_is_measured_and_stored_once(tmp_path):
    task, out = results.TASKS["flow-shop"], tmp_path / "experiment"
    settings = {"model": "offline", "population": 2, "evaluations": 3, "repeats": 1, "audit": "off"}
    api.experiment(task, out, methods="greedy", runs=1, **settings)
    assert [path.name for path in results.add("flow-shop", out, tmp_path)] == ["greedy-0.json"]
    assert not list(results.add("flow-shop", out, tmp_path))
    (stored,) = results.read("flow-shop", tmp_path)["greedy"]
    again = api.evaluate(task, out / "task-greedy-1", held_out=True, **results.FRESH)
    assert stored.held_out.gap == pytest.approx(again.fitness)


def test_the_docs_have_the_tables_of_the_stored_searches():
    page = (ROOT / "docs" / "results.md").read_text("utf-8")
    tasks = {task: results.read(task) for task in results.TASKS}
    assert all(table.ranking(methods) in page for methods in tasks.values())
    assert table.leads(tasks) in page
