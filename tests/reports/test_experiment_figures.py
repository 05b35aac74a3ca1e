"""An experiment's means, curves and files."""

import csv
import io

import pytest
from making import candidate

from stable_aad.checkpoints.calls import Usage
from stable_aad.core.algorithm import Evaluation
from stable_aad.core.settings import Settings
from stable_aad.reports.experiment import table
from stable_aad.reports.experiment.data import ExperimentResult, RunResult, TaskResult
from stable_aad.reports.experiment.figures import average_curve, best_so_far, method_result


def run(number, fitness, audited, finished=True):
    return RunResult(
        number=number,
        seed=number,
        folder=f"t-eoh-{number}",
        finished=finished,
        search_fitness=fitness,
        audit_fitness=audited,
        holdout_fitness=None,
        usage=Usage(calls=10 * number, input_tokens=1000 * number, output_tokens=500),
        cpu_seconds=4.0 * number,
        fallbacks=0,
        by_evaluations=((1, 0.0), (5, fitness)),
        by_tokens=(),
    )


def result(designer="m"):
    runs = [run(1, -1.0, -0.5), run(2, -3.0, None), run(3, -99.0, None, finished=False)]
    task = TaskResult(
        name="t", maximize=False, fingerprint="", methods=[method_result("eoh", runs)]
    )
    return ExperimentResult(
        status="paused", designer=designer, offline=False, settings=Settings(), tasks=[task]
    )


def test_a_curve_follows_measured_fitness_alone_and_pays_for_failures():
    fates = [(None, "failed"), (5, "measured"), (-9, "inherited"), (7, "measured"), (2, "measured")]
    made = [candidate(n, *fate) for n, fate in enumerate([*fates, (None, "failed")])]
    assert best_so_far(zip(made, [1, 1, 0, 1, 1, 1], strict=True)) == ((2, 5), (4, 2), (5, 2))
    assert best_so_far(zip(made, [0, 0, 30, 20, 50, 0], strict=True)) == ((0, 5), (100, 2))
    assert best_so_far((c, 0) for c in made) == ()


def test_a_curve_rises_where_higher_is_better():
    made = [
        candidate(n, -f).model_copy(update={"result": Evaluation(fitness=f)})
        for n, f in enumerate([2, 1, 3])
    ]
    assert best_so_far((c, 1) for c in made) == ((1, 2), (3, 3))


def test_the_median_begins_when_all_runs_have_a_fitness_and_outlasts_the_shorter():
    curves = [((1, 9), (4, 1), (5, 1)), ((2, 8), (7, 0), (9, 0)), ((1, 5), (8, 4))]
    assert average_curve(curves) == ((2, 8), (4, 5), (7, 1), (9, 1))


def test_the_table_leaves_out_unfinished_runs_and_says_so():
    paused = result()
    assert table.rows(paused.tasks[0]) == [
        ["eoh", "2", "-2 (1.4)", "-0.5, 1 of 2", "-", "15", "2,000", "6"]
    ]
    assert paused.tasks[0].methods[0].by_evaluations == ((1, 0), (5, -2))
    assert "have not finished" in table.markdown(paused)


def test_a_models_name_stays_text_and_figures_stay_numbers():
    hostile = result("=cmd|<b>")
    (row,) = csv.DictReader(io.StringIO(table.table_csv(hostile)))
    assert row["designer"] == "'=cmd|<b>" and row["audited_sd"] == ""
    assert (float(row["search_mean"]), float(row["search_sd"])) == (-2, pytest.approx(2**0.5))
    assert "<b>" not in table.markdown(hostile)
