import shutil

import pytest

from stable_aad import api
from stable_aad.api.comparison.plan import LIMITS, make_plan
from stable_aad.api.comparison.runner import Stored
from stable_aad.core.errors import TaskError, UsageError
from stable_aad.core.seeds import seeds
from stable_aad.reports.comparison.data import Comparison, Outcome
from stable_aad.tasks.constrained.task import STARTERS

SMALL = {"evaluations": 60, "population": 20, "workers": 1}
PROBLEMS = """
from pymoo.core.problem import Problem

class Flat(Problem):
    def __init__(self, violation, **points):
        super().__init__(n_var=2, n_obj=2, n_ieq_constr=1, xl=0, xu=1)
        vars(self).update(points, violation=violation)

    def _evaluate(self, x, out):
        out["F"], out["G"] = 0 * x + 1, 0 * x[:, 0] + self.violation

problems = {
    "inside": Flat(0, ideal_point=[0, 0], reference_point=[2, 2]),
    "outside": Flat(0, ideal_point=[-1, -1], reference_point=[0, 0]),
    "impossible": Flat(1),
}
"""


def folder_of_components(folder):
    folder.mkdir(parents=True)
    for name, path in STARTERS["nsga2-cdp"].items():
        shutil.copy(path, folder / f"{name}.py")
    return folder


def plan(algorithms, suite, **given):
    return make_plan(algorithms, [suite], {"seed": 0} | given, None)


def compare(*arguments, **options):
    """With how many runs were found in the folder, and how many there are."""
    told = []
    result = api.compare(*arguments, listener=told.append, **SMALL | options)
    assert [standing.done for standing in told] == list(range(told[0].done, told[0].total + 1))
    return result, (told[0].done, told[0].total)


def fates(result, algorithm, problem):
    return [(run.status, run.value) for run in result.cell(algorithm, problem).outcomes]


@pytest.mark.parametrize(
    ("algorithms", "suite", "expected"),
    [
        (["ccmo"], "MW", ("constrained", 30_000, 100)),
        (["nsga2", "C-TAEA"], "ctp", ("constrained", 30_000, 100)),
        (["nsga2", "c-taea"], "dtlz, uf1", ("surrogate", 200, 50)),
        (["nsga2", "K-RVEA", "ibea-rbf"], "uf", ("surrogate", 200, 50)),
        (["nsga2", "ibea-cdp"], "dtlz", ("constrained", 30_000, 100)),
    ],
)
def test_the_algorithms_and_the_suite_choose_the_papers_protocol(algorithms, suite, expected):
    protocol = plan(algorithms, suite).protocol
    assert (protocol.task, protocol.evaluations, protocol.population) == expected
    assert (protocol.runs, protocol.indicator) == (20, "igd+")


def test_the_task_can_be_stated_where_the_algorithms_fit_both():
    assert plan(["champion"], __file__).protocol.task == "constrained"
    stated = make_plan(["champion"], [__file__], {"seed": 0}, None, "Surrogate").protocol
    assert (stated.task, stated.evaluations) == ("surrogate", 200)


def test_a_competitors_name_does_not_hide_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder_of_components(tmp_path / "CCMO")
    with pytest.raises(UsageError, match="CCMO is both an algorithm's name and a folder"):
        compare("CCMO@20", "mw1", runs=1)


def test_no_search_uses_a_comparisons_seeds():
    first, second = (plan(["ccmo"], "mw", seed=seed, runs=1000).seeds for seed in (0, 1))
    searched = (seeds(s, "report", 300) for s in (0, 3_999_999, 4_000_000, 10**12 - 1))
    assert max(map(max, searched)) < first[0] < first[-1] < second[0]
    assert plan(["ccmo"], "mw", seed=LIMITS["seed"][1], runs=1000).seeds[-1] < 2**32


def test_folders_of_one_name_go_by_their_paths(tmp_path):
    paths = [folder_of_components(tmp_path / part / "best") for part in "ab"]
    names = [c.name for c in plan([*paths, f"{paths[0]}@50"], "mw").choices]
    assert names == [*map(str, paths), "best@50"]


@pytest.mark.parametrize(
    ("algorithms", "suite", "options", "message"),
    [
        (["ccmo", "k-rvea"], "dtlz", {}, "ccmo belongs to the constrained task and k-rvea to"),
        (["k-rvea"], "uf,mw3", {}, "does not handle the constraints of MW3"),
        (["ccmo"], "dtlz", {"task": "surrogate"}, "ccmo belongs to the constrained task, and"),
        (["champion"], "mw", {"task": "surrogate"}, "does not handle the constraints of MW1"),
        (["champion"], "uf", {"task": "surogate"}, "Did you mean 'surrogate'"),
        (["k-rvea"], "uf", {"evaluations": 40}, "more than the starting sample, which is 50"),
        (["krvea"], "uf", {}, "Did you mean 'k-rvea'"),
        (["ccmo", "CCMO"], "mw", {}, "named twice"),
        ([], "mw", {}, "at least one algorithm"),
        (["ccmo"], "mw15", {}, "Unknown suite or problem 'mw15'"),
        (["ccmo"], ",", {}, "--suite needs"),
        (["ccmo"], "gone.py", {}, "Unknown problem file 'gone.py'"),
        (["ccmo@1"], "mw", {}, "The population in ccmo@1"),
        (["ccmo@500"], "mw", {"evaluations": 500}, "more than the population, which is 500"),
        (["ccmo"], "mw", {"runs": 0}, "--runs must be"),
        (["ccmo"], "mw", {"seed": -1}, "--seed must be"),
        (["ccmo"], "mw", {"time_limit": float("nan")}, "--time-limit must be"),
        (["ccmo"], "mw", {"published": True, "population": 50}, "--population is 100, not 50"),
        (["ccmo"], "mw", {"published": True, "runs": 5}, "--runs is 20, not 5"),
        (["ccmo"], "dtlz", {"published": True}, "no figures for DTLZ1"),
        (["ccmo"], __file__, {"published": True}, "none for a file"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_made(
    tmp_path, algorithms, suite, options, message
):
    with pytest.raises(UsageError, match=message):
        api.compare(algorithms, suite, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_folder_of_other_things_is_neither_an_algorithm_nor_a_place_for_results(tmp_path):
    (tmp_path / "comparison.md").write_text("mine")
    with pytest.raises(UsageError, match="neither empty nor a comparison"):
        api.compare("ccmo", "mw", tmp_path)
    with pytest.raises(UsageError, match="does not have the components of a built-in task"):
        api.compare(tmp_path, "mw")


@pytest.mark.parametrize(
    ("status", "limits", "holds"),
    [
        ("infeasible", (900, 64), True),
        ("infeasible", (300, 64), False),
        ("failed", (600, 64), True),
        ("failed", (900, 64), False),
        ("failed", (600, 128), False),
    ],
)
def test_more_room_gives_only_failed_runs_another_try(status, limits, holds):
    stored = Stored(outcome=Outcome(seed=0, status=status), limits=(600, 64))
    assert stored.holds_under(limits) == holds


def test_runs_are_kept_until_the_code_changes_and_designs_are_confined(tmp_path):
    mine, out = folder_of_components(tmp_path / "mine"), tmp_path / "out"
    first, counts = compare(["nsga2-cdp", mine], "ctp1,mw1", out, runs=2)
    assert counts == (0, 4)  # the two have the same code
    assert Comparison.load(out) == first
    assert (out / "report.html").is_file()
    assert [a.trained_on for a in first.algorithms] == [(), None]
    assert fates(first, "mine", "MW1") == [("infeasible", None)] * 2
    assert first.cell("mine", "CTP1").sd > 0

    with (mine / "survive.py").open("a") as file:
        file.write(f"\nopen({str(tmp_path / 'escaped')!r}, 'w')\n")
    second, counts = compare(["nsga2-cdp", mine], "ctp1", out, runs=3)
    assert counts == (2, 6)
    assert fates(second, "nsga2-cdp", "CTP1")[:2] == fates(first, "nsga2-cdp", "CTP1")
    assert fates(second, "mine", "CTP1") == [("failed", None)] * 3
    assert "PermissionError" in second.cell("mine", "CTP1").outcomes[0].error
    assert not (tmp_path / "escaped").exists()


def test_own_problems_get_hypervolume_on_one_scale(tmp_path):
    (tmp_path / "own.py").write_text(PROBLEMS)
    result, _ = compare(["ccmo", "nsga2"], tmp_path / "own.py", tmp_path / "out", runs=1)
    assert result.protocol.maximize
    for name in ("ccmo", "nsga2"):
        assert [fates(result, name, problem) for problem in result.problems] == [
            [("scored", 0.25)],
            [("scored", 0)],
            [("infeasible", None)],
        ]


@pytest.mark.slow
def test_another_protocol_or_an_edited_problem_reuses_nothing(tmp_path):
    own, out = tmp_path / "own.py", tmp_path / "out"
    changes = [{}, {"evaluations": 61}, {"population": 21}, {"seed": 1}, {}]
    found = [compare("nsga2", "ctp1", out, runs=1, **change)[1][0] for change in changes]
    assert found == [0, 0, 0, 0, 1]
    for text, kept, value in [("1", 0, 0.25), ("1", 3, 0.25), ("1.5", 0, 0.0625)]:
        own.write_text(PROBLEMS.replace("0 * x + 1", f"0 * x + {text}"))
        result, counts = compare("nsga2", own, out, runs=1)
        assert (counts[0], result.cell("nsga2", "inside").mean) == (kept, value)


READERS = """
from pathlib import Path
from pymoo.core.problem import Problem

HERE = Path(__file__).parent

class Read(Problem):
    def __init__(self, source, **points):
        super().__init__(n_var=2, n_obj=2, xl=0, xu=1)
        vars(self).update(points, source=source)

    def _evaluate(self, x, out):
        with open(HERE / "calls.log", "a") as log:
            log.write("called")
        out["F"] = 0 * x + float((HERE / self.source).read_text())

BOX = {"ideal_point": [0, 0], "reference_point": [2, 2]}
problems = {"a": Read("a.txt", **BOX), "b": Read("b.txt", **BOX)}
"""


@pytest.mark.long
def test_problems_whose_data_has_changed_are_run_again_and_a_grown_log_costs_nothing(tmp_path):
    own = tmp_path / "own.py"
    own.write_text(READERS)
    (tmp_path / "b.txt").write_text("1")
    for data, kept, value in [("1", 0, 0.25), ("1.5", 0, 0.0625), ("1.5", 2, 0.0625)]:
        (tmp_path / "a.txt").write_text(data)
        result, counts = compare("nsga2", own, tmp_path / "out", runs=1)
        assert (counts[0], [cell.mean for cell in result.cells]) == (kept, [value, 0.25])


@pytest.mark.long
def test_problems_that_change_in_no_file_are_run_again(tmp_path, monkeypatch):
    own = tmp_path / "own.py"
    own.write_text(
        READERS.replace("(HERE / self.source).read_text()", "__import__('os').environ['F']")
    )
    for data, value in [("1", 0.25), ("1.5", 0.0625)]:
        monkeypatch.setenv("F", data)
        result, _ = compare("nsga2", own, tmp_path / "out", runs=1)
        assert [cell.mean for cell in result.cells] == [value, value]


@pytest.mark.slow
def test_changed_data_gets_the_box_that_a_new_folder_would(tmp_path):
    own = tmp_path / "own.py"
    own.write_text(f'{READERS.replace("0 * x", "x")}\nproblems = [Read("a.txt")]')
    means = []
    for data, out in [("1", "old"), ("1.2", "old"), ("1.2", "new")]:
        (tmp_path / "a.txt").write_text(data)
        means.append(compare("nsga2", own, tmp_path / out, runs=1)[0].cells[0].mean)
    assert means[1] == means[2] > 0


@pytest.mark.slow
def test_two_populations_share_one_measured_box(tmp_path):
    text = PROBLEMS.replace("0 * x + 1", "x if len(x) == 20 else 0 * x + 0.001")
    (tmp_path / "own.py").write_text(f"{text}\nproblems = [Flat(0)]")
    algorithms = ["nsga2@10", "nsga2-cdp@12"]
    result, _ = compare(algorithms, tmp_path / "own.py", tmp_path / "out", runs=1)
    first, second = (cell.mean for cell in result.cells)
    assert first == second != pytest.approx(1)  # 1 is their score in a box of their own


@pytest.mark.slow
def test_a_problem_that_breaks_stops_the_comparison(tmp_path):
    text = PROBLEMS.replace("0 * x + 1", "1 / 0").replace('"impossible": Flat(1),', "")
    (tmp_path / "own.py").write_text(text)
    with pytest.raises(TaskError, match=r"(?s)The problem inside failed.*ZeroDivisionError"):
        compare("nsga2", tmp_path / "own.py", tmp_path / "out")


@pytest.mark.slow
def test_a_runs_training_problems_are_marked_and_a_slow_design_is_stopped(tmp_path):
    search = {"population": 2, "evaluations": 2, "repeats": 1, "audit": "off", "workers": 1}
    api.run("constrained", tmp_path / "run", model="offline", train="ctp1", **search)
    endless = folder_of_components(tmp_path / "endless")
    (endless / "survive.py").write_text("def survive(*_):\n    while True: pass")
    algorithms = [tmp_path / "run", f"{tmp_path / 'run'}:A1", endless]
    result, _ = compare(algorithms, "ctp1,ctp2", tmp_path / "out", runs=1, time_limit=1)
    marked = [(cell.algorithm, cell.problem) for cell in result.cells if cell.trained]
    assert marked == [("run", "CTP1"), ("run:A1", "CTP1")]
    assert "CPU time" in result.cell("endless", "CTP1").outcomes[0].error


# IGD+: the paper's CCMO column, and the median of 8 runs at population 100 of a separate,
# model-written CCMO that is not part of this project.
CCMO = {
    "MW1": (2.4972e-3, 1.333e-3),
    "MW3": (5.6787e-3, 3.207e-3),
    "MW4": (4.3405e-2, 3.025e-2),
    "MW7": (3.7998e-3, 2.270e-3),
    "MW14": (9.8945e-2, 6.643e-2),
}
# Mean IGD+ of 5 runs with 50 and with 109 starting points, of a separate, model-written K-RVEA that
# is not part of this project. It follows the same description as ours.
K_RVEA = {
    "DTLZ2": (0.289, 0.178),
    "DTLZ5": (0.178, 0.128),
    "DTLZ7": (0.076, 0.103),
    "UF1": (0.300, 0.152),
}


@pytest.mark.slow
def test_ccmo_at_population_50_is_the_papers(tmp_path):
    result = api.compare(["ccmo@50", "ccmo"], list(CCMO), tmp_path, runs=8)
    for problem, expected in CCMO.items():
        medians = [result.cell(name, problem).median for name in ("ccmo@50", "ccmo")]
        # Single runs deviate by 1.5% to 20% in the paper; a median of 8 by about half of that.
        assert medians == pytest.approx(expected, rel=0.1), problem


@pytest.mark.slow
def test_k_rvea_has_the_known_magnitudes(tmp_path):
    names = ["k-rvea", "k-rvea@109"]
    result = api.compare(names, list(K_RVEA), tmp_path, runs=5)
    for problem, expected in K_RVEA.items():
        means = [result.cell(name, problem).mean for name in names]
        # Set after measuring, when the largest gap was 44%. Single runs deviate by up to 55%, so
        # five a side can show no more than the magnitude.
        assert means == pytest.approx(expected, rel=0.5), problem
