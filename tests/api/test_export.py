import random
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import numpy as np
import pytest
from exported import hard_task, imported, without_us
from pymoo.core.problem import Problem
from pymoo.core.result import Result
from scripted import TOY, contents
from task_files import write_task

from stable_aad import api
from stable_aad.core.errors import UsageError
from stable_aad.tasks import get_problem, indicators

START = "[ComponentSpec('f(x) -> y', 'Does it.', 'def f(x): return 2.5 * x')]"
HARD_CALLS = """
import json, random, numpy as np
from designed import solve
def oracle(query):
    np.random.rand(), random.random(), np.random.default_rng()
    return 2 * query
print(json.dumps([solve(x, seed=3000, oracle=oracle) for x in ([1.0, 2.0], [3.0])]))
"""


@pytest.fixture(scope="module")
def hard(tmp_path_factory):
    """The package of a task whose folder has gone, and what the sandbox made of the package."""
    home = tmp_path_factory.mktemp("hard")
    task = hard_task(home / "task")
    folder = api.export("start", home / "designed", task=task).folder
    measured = api.evaluate(task, folder, seed=3, repeats=1, workers=1)
    assert measured.error is None
    shutil.rmtree(home / "task")
    return folder, list(measured.by_instance.values())


@pytest.fixture(scope="module")
def constrained(tmp_path_factory):
    return api.export("NSGA2-cdp", tmp_path_factory.mktemp("built-in") / "beam").folder


class Bowl(Problem):
    def __init__(self, n_obj=2, floor=0.0, **options):
        super().__init__(n_var=2, n_obj=n_obj, **{"xl": -3, "xu": 5} | options)
        self.floor, self.points = floor, 0

    def _evaluate(self, x, out, *args, **kwargs):
        self.points += len(x)
        out["F"] = np.column_stack([((x - i) ** 2).sum(axis=1) for i in range(self.n_obj)])
        out["F"][x[:, 0] > 4] = np.nan
        if self.n_ieq_constr:
            out["G"] = self.floor - x[:, 0]
        if self.n_eq_constr:
            out["H"] = x[:, 0] - x[:, 1]


def test_an_own_task_gives_the_sandboxs_solutions_without_us_or_its_folder(hard):
    folder, solutions = hard
    assert without_us(HARD_CALLS, folder.parent) == solutions


def test_the_package_has_its_components_on_top_and_only_the_files_that_solve_needs(hard):
    folder, _ = hard
    tops = {path.stem for path in folder.glob("*.py")}
    assert tops == {"__init__", "select", "loop", "solve", "runtime"}
    assert "# Idea: Draws from every source of randomness.\n" in (folder / "select.py").read_text()
    files = {path.name: data for path, data in contents(folder).items() if path.suffix != ".pyc"}
    assert {"weights.txt", "offset.txt", "helpers.py", "units.py", "tools.py"} <= files.keys()
    assert "answers.txt" not in files and "mine.py" not in files
    assert not any(b"stable_aad" in data or b"simulate" in data for data in files.values())


def test_the_requirements_have_the_runners_libraries_too(hard):
    lines = (hard[0] / "requirements.txt").read_text().split()
    assert [line.partition("==")[0] for line in lines] == ["numpy", "threadpoolctl"]


def test_a_call_leaves_the_callers_state_alone(hard, monkeypatch):
    package, instance, seen = imported(hard[0]), [1.0, 2.0], []
    monkeypatch.setitem(sys.modules, "helpers", own := type(sys)("helpers"))

    def state():
        return Path.cwd(), list(sys.path), sys.modules["helpers"], random.seed, random.Random.seed

    def oracle(query):
        seen.append((state(), np.random.rand()))
        return query

    before, draws = state(), np.random.RandomState(5).rand(2)
    np.random.seed(5)
    first = package.solve(instance, oracle=oracle)
    assert seen == [(before, draws[0])] and np.random.rand() == draws[1]
    assert (
        package.solve(instance, oracle=oracle) == first != package.solve(instance, 1, oracle=oracle)
    )
    assert package.solve(instance, None, oracle=oracle) != package.solve(
        instance, None, oracle=oracle
    )
    for large, answer in (([99.0], 1.0), ([1.0], -99.0)):  # from the loop, and from a neighbour
        with pytest.raises(package.InvalidSolution):
            package.solve(large, oracle=lambda query, answer=answer: answer)
    assert state() == before and sys.modules["helpers"] is own and instance == [1.0, 2.0]


@pytest.mark.parametrize(
    ("preamble", "cause"),
    [
        (
            "source = np.random.default_rng(0)\nfirst = source.random()\nK = source.random()",
            "`K`, which has another value",
        ),
        pytest.param(
            "from stable_aad.tasks import get_problem\nK = len(get_problem.__name__)",
            "imports stable_aad.tasks.get_problem",
            marks=pytest.mark.slow,
        ),
        pytest.param(
            "K = float(open('{folder}/k.txt').read())", "by its full path", marks=pytest.mark.slow
        ),
        pytest.param(
            "K = float(open('../k.txt').read())", "away from the task", marks=pytest.mark.slow
        ),
    ],
)
def test_a_solve_that_cannot_be_taken_out_is_refused_with_nothing_written(
    tmp_path, preamble, cause
):
    folder = tmp_path / "task"
    task = write_task(
        folder, preamble.format(folder=folder), components=START, solve="lambda a, x, r: a.f(K)"
    )
    for place in (folder, tmp_path):
        (place / "k.txt").write_text("2")
    with pytest.raises(UsageError, match=f"cannot be exported.*{cause}"):
        api.export("start", tmp_path / "new" / "designed", task=task)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["k.txt", "task"]


@pytest.mark.slow
def test_a_partial_solve_is_exported_and_a_name_with_a_hyphen_is_imported_as_told(tmp_path):
    preamble = "from functools import partial\ndef run(a, x, rng, steps): return steps * a.f(x)"
    task = write_task(tmp_path / "task", preamble, components=START, solve="partial(run, steps=4)")
    (tmp_path / "my-design").mkdir()
    line = api.export("start", tmp_path / "my-design", task=task).import_line
    assert without_us(f"{line}\nprint(solve(3.0))", tmp_path) == 30


@pytest.mark.slow
def test_a_neighbour_that_solve_imports_late_must_be_in_files(tmp_path, caplog):
    preamble = "def run(a, x, rng):\n    import near\n    return near.K * a.f(x)"
    (tmp_path / "near.py").write_text("K = 2")
    task = write_task(tmp_path, preamble, components=START, solve="run")
    assert "No module named 'near'" in api.evaluate(task, "start", repeats=1, workers=1).error
    api.export("start", tmp_path / "lacking", task=task)
    assert "add 'near.py' to the task's `files`" in caplog.text
    caplog.clear()
    write_task(tmp_path, preamble, components=START, solve="run", files="['near.py']")
    assert api.evaluate(task, "start", repeats=1, workers=1).fitness == 7.5
    assert imported(api.export("start", tmp_path / "whole", task=task).folder).solve(1.0) == 5
    assert not caplog.text


@pytest.mark.parametrize(
    ("out", "cause"),
    [("used", "exists"), ("used/a", "exists"), ("random", "hide"), ("v1.2", "dot")],
)
def test_a_folder_that_is_in_use_or_cannot_be_imported_is_refused(tmp_path, out, cause):
    (tmp_path / "used").mkdir()
    (tmp_path / "used" / "a").write_text("mine")
    with pytest.raises(UsageError, match=cause):
        api.export("nsga2-cdp", tmp_path / out)
    assert contents(tmp_path) == {tmp_path / "used" / "a": b"mine"}


def test_an_algorithm_whose_task_cannot_be_told_says_so(tmp_path):
    with pytest.raises(UsageError, match="Did you mean 'nsga2-cdp'"):
        api.export("nsga-cdp", tmp_path / "a")
    with pytest.raises(UsageError, match="--task"):
        api.export(tmp_path, tmp_path / "a")


def test_a_runs_champion_is_exported_and_an_edit_counts_everywhere(finished, tmp_path):
    folder = api.export(finished.folder, tmp_path / "designed").folder
    for name in ("shape", "shift"):
        assert (folder / f"{name}.py").read_text() == (
            Path(finished.summary.code) / f"{name}.py"
        ).read_text()
    solve = imported(folder).solve
    solve(1.0)
    (folder / "shape.py").write_text("def shape(x):\n    return 2.5 * x\n")
    (folder / "shift.py").write_text("def shift(y):\n    return y + 4\n")
    assert solve(1.0) == pytest.approx(6.5, abs=0.001)
    small = {"population": 2, "evaluations": 2, "repeats": 1, "audit": "off", "workers": 1}
    started = api.run(TOY, tmp_path / "run", model="offline", start=[folder], **small)
    assert started.champion.fitness == pytest.approx(-10)


@pytest.mark.slow
def test_a_fork_takes_the_package_and_one_candidate_can_be_exported(finished, tmp_path):
    folder = api.export(f"{finished.folder}:A1", tmp_path / "designed").folder
    (folder / "shape.py").write_text("def shape(x):\n    return 2.5 * x\n")
    (folder / "shift.py").write_text("def shift(y):\n    return y + 4\n")
    api.fork(finished.folder, tmp_path / "fork", add=[folder], evaluations=15, model="offline")
    added = [row for row in api.resume(tmp_path / "fork").candidates if row.name == "designed"]
    assert [row.fitness for row in added] == [pytest.approx(-10)]


def test_the_constrained_package_has_the_sandboxs_score(constrained):
    measured = api.evaluate("constrained", constrained, train="mw2", repeats=1, seed=1, workers=1)
    problem = get_problem("mw2")
    result = imported(constrained).solve(problem, seed=1000)
    assert -indicators.hypervolume(result.F, problem.front_max) == measured.fitness < 0
    assert len(np.unique(result.X, axis=0)) == len(result.X)


def test_the_result_is_pymoos_for_any_kind_of_problem(constrained):
    solve, small = imported(constrained).solve, {"evaluations": 410, "size": 20}
    problem = Bowl(n_ieq_constr=1, n_eq_constr=1, floor=0.5)
    problem.equality_tolerance = 0.5
    result = solve(problem, **small)
    assert isinstance(result, Result) and problem.points == 410 and len(result.X) > 1
    values = problem.evaluate(result.X, return_values_of=["F", "G", "H"])
    assert all(map(np.array_equal, values, (result.F, result.G, result.H)))
    assert (result.G <= 0).all() and (abs(result.H) <= 0.5).all() and not result.CV.any()
    single = solve(Bowl(n_obj=1), **small)
    assert single.X.shape == (2,) and single.F.shape == (1,) and single.f < 0.05
    hopeless = solve(Bowl(n_ieq_constr=1, floor=9), **small)
    assert hopeless.F is None and hopeless.pop.get("CV").min() >= 4


def test_the_result_has_a_fixed_variable_in_its_place(constrained):
    problem = Bowl(n_obj=1)
    problem.xl[0] = problem.xu[0] = 0.25
    result = imported(constrained).solve(problem, evaluations=40, size=20)
    assert result.X[0] == 0.25 and problem.evaluate(result.X) == result.F


@pytest.mark.parametrize(
    ("problem", "options", "cause"),
    [
        (Bowl(), {"evaluations": 100}, "at least 101"),
        (Bowl(vtype=int), {}, "real variables"),
        (Bowl(vtype=np.int64), {}, "real variables"),
        (Bowl(xu=None), {}, "finite bounds"),
    ],
)
def test_a_problem_or_a_budget_that_cannot_be_used_is_refused(constrained, problem, options, cause):
    with pytest.raises(ValueError, match=cause):
        imported(constrained).solve(problem, **options)


@pytest.mark.slow
def test_the_surrogate_package_spends_its_budget_within_the_bounds(tmp_path):
    solve = imported(api.export("nsga2-prs", tmp_path / "costly").folder).solve
    result = solve(problem := Bowl(), evaluations=14)
    assert problem.points == len(result.pop) == 14
    assert np.array_equal(problem.evaluate(result.X), result.F)
    assert result.pop.get("X").min() < 0 and result.pop.get("X").max() > 1
    with pytest.raises(ValueError, match="constraints"):
        solve(Bowl(n_ieq_constr=1))


PROBLEM = """
import numpy as np
from pymoo.core.problem import Problem

class Pair(Problem):
    reference_point, ideal_point = [40.0, 40.0], [0.0, 0.0]

    def __init__(self):
        super().__init__(n_var=3, n_obj=2, xl=-2, xu=3)

    def _evaluate(self, x, out, *args, **kwargs):
        out["F"] = np.column_stack([(x**2).sum(axis=1), ((x - 2) ** 2).sum(axis=1)])

problems = [Pair()]
"""


def environment_for(package, folder):
    venv.create(folder, with_pip=True)
    python = str(folder / "bin" / "python")
    subprocess.run(
        [python, "-m", "pip", "install", "-qr", package / "requirements.txt"], check=True
    )
    ours = subprocess.run([python, "-c", "import stable_aad"], capture_output=True, text=True)
    assert "No module named 'stable_aad'" in ours.stderr
    return python


@pytest.mark.install
@pytest.mark.parametrize("task", ["constrained", "surrogate"])
def test_a_built_in_champion_gives_the_same_result_in_a_new_environment(task, tmp_path):
    (tmp_path / "pair.py").write_text(PROBLEM)
    settings = {"train": [tmp_path / "pair.py"], "repeats": 1, "workers": 1}
    search = {"model": "offline", "population": 4, "evaluations": 6, "audit": "off"}
    api.run(task, tmp_path / "run", **search, **settings)
    folder = api.export(tmp_path / "run", tmp_path / "designed").folder
    measured = api.evaluate(task, tmp_path / "run", seed=7, **settings)
    python = environment_for(folder, tmp_path / "environment")
    code = (
        "from designed import solve; from pair import Pair; print(solve(Pair(), 7000).F.tolist())"
    )
    F = indicators.best_points(without_us(code, tmp_path, python))
    assert -indicators.box_share(F, [0, 0], [40, 40]) == measured.fitness < 0
    (example,) = re.findall(r"```python\n(.*?)```", (folder / "README.md").read_text(), re.S)
    subprocess.run([python, "-c", example], cwd=tmp_path, check=True)


@pytest.mark.install
def test_an_own_champion_gives_the_same_result_in_a_new_environment(tmp_path):
    task = hard_task(tmp_path / "task")
    api.run(task, tmp_path / "run", model="offline", population=3, evaluations=8, audit="quick")
    folder = api.export(tmp_path / "run", tmp_path / "designed").folder
    measured = api.evaluate(task, tmp_path / "run", seed=3, repeats=1)
    shutil.rmtree(tmp_path / "task")
    python = environment_for(folder, tmp_path / "environment")
    assert without_us(HARD_CALLS, tmp_path, python) == list(measured.by_instance.values())
