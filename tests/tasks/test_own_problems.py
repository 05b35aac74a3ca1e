import json
import sys

import numpy as np
import pytest
from in_process import run
from pymoo.constraints.as_penalty import ConstraintsAsPenalty
from pymoo.core.problem import ElementwiseProblem, Problem
from pymoo.core.variable import Integer
from pymoo.problems.multi import WeldedBeam

from stable_aad.core.errors import UsageError
from stable_aad.tasks import InvalidSolution, get_problem
from stable_aad.tasks.constrained import task as constrained
from stable_aad.tasks.surrogate import task as surrogate

pytestmark = pytest.mark.filterwarnings("error")

FILE = """
from pymoo.core.problem import Problem

class Pair(Problem):
    def __init__(self):
        super().__init__(n_var=2, n_obj=2, xl=-1, xu=1)

    def _evaluate(self, x, out):
        from own_problem_neighbour import OFFSET
        out["F"] = x + OFFSET

if __name__ == "__main__":
    raise SystemExit("not a script")
"""


class Made(Problem):
    """The outputs are functions of X. Attributes are set as a user would set them."""

    def __init__(self, F=lambda x: x, G=None, H=None, **attributes):
        super().__init__(n_var=2, n_obj=2, xl=-1, xu=1)
        self.outputs = {"F": F, "G": G, "H": H}
        vars(self).update(attributes)

    def _evaluate(self, x, out, *args, **kwargs):
        out.update({name: output(x) for name, output in self.outputs.items() if output})

    def _calc_pareto_front(self, *args, **kwargs):
        raise AssertionError("this could be a download")


class Bowl(ElementwiseProblem):
    def __init__(self):
        super().__init__(n_var=3, n_obj=1, xl=np.array([-50, 7, 0]), xu=np.array([50, 7, 1e-3]))

    def _evaluate(self, x, out, *args, **kwargs):
        assert (self.xl <= x).all() and (x <= self.xu).all()
        out["F"] = (x[0] - 20) ** 2 - 1000


def small_constrained(train, **options):
    return constrained.make_task(train=train, **{"evaluations": 200, "size": 20, **options})


def small_surrogate(train, **options):
    return surrogate.make_task(train=train, evaluations=15, initial=10, **options)


both = pytest.mark.parametrize("make", [small_constrained, small_surrogate])


def only(task):
    (instance,) = task.train.values()
    return instance


def play(task, name=None):
    """The score and sketch of a starter, with the calibration stored as JSON in between."""
    calibration = json.loads(json.dumps(task.calibrate(only(task)), allow_nan=False))
    played = run(task, task.starters[name or next(iter(task.starters))], only(task), seed=9)
    return task.score(*played, **calibration), task.sketch(*played, **calibration)


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "own_problem_neighbour.py").write_text("OFFSET = 5")

    def write(ending):
        path = tmp_path / "mine.py"
        path.write_text(FILE + ending, encoding="utf-8-sig", newline="\r\n")
        return str(path)

    return write


@pytest.mark.parametrize(
    ("ending", "names"),
    [
        ("problems = [Pair(), Pair()]\nunused = Pair()", ["Pair", "Pair-2"]),
        ("problems = {'near': Pair(), 'far': Pair()}", ["near", "far"]),
        ("same = beam = Pair()\ntruss = Pair()", ["beam", "truss"]),
    ],
)
def test_a_file_names_its_problems(write, ending, names):
    task = small_constrained([write(ending)])
    assert (list(task.train), task.holdout) == (names, {})


@both
def test_a_file_imports_its_neighbours(write, make):
    score, sketch = play(make([write("problem = Pair()")]))
    assert score < 0
    assert np.min(sketch["F"]) >= 4
    assert sketch["front"] is None


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("", "has no problem"),
        ("problems = [Pair]", "not an instance"),
        ("1 / 0", "at line 14: ZeroDivisionError"),
        ("def (", "SyntaxError"),
        ("raise SystemExit(3)", "SystemExit"),
    ],
)
def test_a_broken_file_is_explained(write, ending, message):
    with pytest.raises(UsageError, match=message):
        small_constrained([write(ending)])


def test_names_suites_and_objects_mix():
    task = small_constrained(["ctp2", "CTP", get_problem("ctp1"), Bowl()], holdout=["Mw3"])
    assert list(task.train) == ["CTP2", "CTP1", *(f"CTP{k}" for k in range(3, 8)), "Bowl"]
    assert list(task.holdout) == ["MW3"]
    assert task.calibrate(task.train["CTP2"]) == {}


def test_default_held_out_problems_are_never_trained_on():
    held_out = small_constrained(["mw1", get_problem("mw2")]).holdout
    assert list(held_out) == [f"MW{k}" for k in range(3, 15)]
    assert list(small_surrogate(["dtlz"]).holdout) == [f"UF{k}" for k in range(1, 11)]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("mw44", "Did you mean 'MW4'"),
        ("/no/such/file.py", "no file of problems"),
        (Bowl, "an instance of a pymoo Problem"),
        (Made(xl=None), "finite bounds"),
        (Made(xu=np.array([1, np.inf])), "finite bounds"),
        (Made(xu=np.array([1, -2])), "finite bounds"),
        (Made(xu=np.ones(3)), "finite bounds"),
        (Made(n_var=-1), "n_var"),
        (Made(n_obj=32), "1 to 31 objectives"),
        *[
            (Made(vtype=vtype), "integer or mixed")
            for vtype in (int, np.int64, np.integer, np.dtype("u1"), np.bool_, "int32", "integer")
        ],
        (Made(vtype=[float, Integer]), "integer or mixed"),
        (Made(xl=1), "nothing to search"),
        (Problem(vars={"teeth": Integer(bounds=(1, 9))}), "integer or mixed"),
        (Made(reference_point=[1]), "`reference_point` of Made must be a list of 2"),
        (Made(reference_point="far"), "`reference_point`"),
        (Made(reference_point=[1, 1], ideal_point=[0, 1]), "below its `reference_point`"),
        (Made(equality_tolerance=-1), "`equality_tolerance`"),
    ],
)
def test_an_unusable_problem_is_refused(entry, message):
    with pytest.raises(UsageError, match=message):
        small_constrained([entry])


@both
def test_igd_plus_needs_a_benchmark(make):
    with pytest.raises(UsageError, match="needs a known front"):
        make([Bowl()], indicator="igd+")


def test_the_welded_beam_gets_one_scale_on_which_longer_runs_do_better():
    task = small_constrained([WeldedBeam()], evaluations=1000)
    calibration = task.calibrate(only(task))
    assert calibration == task.calibrate(only(task))
    short, long = (
        task.score(*run(each, task.starters["nsga2-cdp"], only(task)), **calibration)
        for each in (small_constrained([WeldedBeam()], evaluations=40), task)
    )
    assert -1 < long < short <= 0


@both
@pytest.mark.parametrize(
    "problem",
    [
        Bowl(),
        Made(F=lambda x: np.hstack([x, -x]), n_var=1),
        Made(F=lambda x: np.hstack([x, 1 - x]), n_var=4, n_obj=8),
        Made(F=lambda x: x * 0),
    ],
    ids=["one objective", "one variable", "eight objectives", "constant"],
)
def test_the_starters_run_on_any_shape_of_problem(make, problem):
    problem.xl, problem.xu = (
        np.resize(problem.xl, problem.n_var),
        np.resize(problem.xu, problem.n_var),
    )
    task = make([problem])
    calibration = task.calibrate(only(task))
    # These five have every component between them.
    names = list(task.starters)[::3]
    scores = [task.score(*run(task, task.starters[n], only(task)), **calibration) for n in names]
    assert np.isfinite(scores).all()
    assert min(scores) < 0


@both
def test_given_corners_fix_the_scale_without_evaluations(make):
    task = make([Made(F=lambda x: 1 / 0, ideal_point=[-2, 0], reference_point=[2, 10])])
    history = [(np.zeros((2, 2)), (np.array([[0.0, 5.0], [-9, 11]]), np.empty((2, 0))))]
    assert task.score(only(task), [0, 1], history, **task.calibrate(only(task))) == -0.25


@both
def test_a_reference_point_alone_is_kept_even_if_nothing_reaches_it(make):
    task = make([Made(reference_point=[0.5, -3])])
    box = task.calibrate(only(task))["box"]
    assert box["reference"] == [0.5, -3]
    assert np.less(box["ideal"], box["reference"]).all()


def test_equalities_hold_within_their_tolerance():
    problem = Made(H=lambda x: x.sum(axis=1), n_eq_constr=1, equality_tolerance=0.05)
    score, sketch = play(small_constrained([problem]))
    assert score < 0
    assert 0.001 < np.abs(np.sum(sketch["F"], axis=1)).max() <= 0.05001


def test_a_first_feasible_point_scores_where_the_starters_found_none():
    task = small_constrained([Made(G=lambda x: 1.0 * (x[:, 0] != 0.123), n_ieq_constr=1)])
    calibration = task.calibrate(only(task))
    assert (calibration["box"]["basis"], play(task)[0]) == ("infeasible points", 0)
    history = [(None, task.oracle.function(only(task), [[0.123, 0.9]]))]
    assert task.score(only(task), [0], history, **calibration) < 0


@both
@pytest.mark.parametrize("failure", [np.nan, np.inf, -np.inf, 1e308])
def test_points_where_the_problem_fails_never_count(make, failure):
    task = make([Made(F=lambda x: np.where(x[:, :1] < 0, failure, x))])
    score, sketch = play(task)
    assert score < 0
    assert 0 <= np.array(sketch["F"])[:, 0].min() < 0.5


def test_components_see_a_failed_point_as_the_worst():
    def survive(pool, objectives, violation, ctx):
        failed = pool.X[:, 0] < 0
        assert pool.cv[failed].min() > pool.cv[~failed].max()
        assert (pool.F[failed] >= pool.F[~failed].max(axis=0)).all()
        assert np.array_equal(pool.cv, pool.G.clip(0).sum(axis=1))
        return pool[: ctx.size]

    task = small_constrained([Made(G=lambda x: np.sqrt(x[:, 0]) - 0.5, n_ieq_constr=1)])
    run(task, {**task.starters["nsga2-cdp"], "survive": survive}, only(task))


@both
def test_a_problem_that_always_fails_is_reported(make):
    with pytest.raises(UsageError, match=r'NaN or infinity at every point tried.*out\["F"\]'):
        play(make([Made(F=None)]))
    with pytest.raises(InvalidSolution, match="NaN or infinity at every point"):
        play(make([Made(F=None, ideal_point=[0, 0], reference_point=[1, 1])]))


@pytest.mark.parametrize("vtype", [None, float, np.float32, "double", "real"])
def test_real_types_are_accepted(vtype):
    assert small_constrained([Made(vtype=vtype)]).train


def valley(x):
    return np.column_stack([x[:, 0], 1 - x[:, 0] + 5 * (x[:, 1] - 0.3) ** 2])


def failing(value, columns, below):
    def objectives(x):
        return np.where((x[:, :1] < below) & np.array(columns, bool), value(x), valley(x))

    return Made(F=objectives)


def calibrated(make, problem):
    task = make([problem])
    return task.calibrate(only(task))


@pytest.mark.parametrize(
    ("make", "value", "columns", "below"),
    [
        (small_constrained, lambda x: 1e12, [0, 1], -0.8),
        (small_constrained, lambda x: 1e30, [1, 1], 0.9),
        (small_constrained, lambda x: 999, [0, 1], 0),
        (small_constrained, lambda x: 1e6 * (1 - x[:, :1]), [0, 1], -0.5),
        (small_constrained, lambda x: np.where(x[:, 1:] < 0, 1e3, 1e12), [0, 1], -0.5),
        (small_surrogate, lambda x: 1e6, [0, 1], -0.5),
        (small_surrogate, lambda x: 1e12, [1, 1], 0.6),
    ],
)
def test_a_penalty_gives_the_box_that_nan_gives(make, value, columns, below):
    with_nan = calibrated(make, failing(lambda x: np.nan, columns, below))
    assert calibrated(make, failing(value, columns, below))["box"] == with_nan["box"]


def test_a_penalty_is_not_drawn():
    score, sketch = play(small_constrained([failing(lambda x: 1e12, [0, 1], -0.8)]))
    assert score < 0
    assert np.max(sketch["F"]) < 10


@pytest.mark.parametrize(
    "second",
    [
        lambda x: 10 ** (6 - 6 * x),
        lambda x: 1 / (x + 1 + 1e-9),
        lambda x: 1 + 1e6 / (1 + np.exp((1e4 * x).clip(-99, 99))),
        lambda x: np.where(x < 0, 5000 - x, 0),
    ],
    ids=["decades", "pole", "steep step", "fixed charge"],
)
def test_a_wide_range_is_no_penalty(second):
    problem = Made(F=lambda x: np.column_stack([x[:, 0], second(x[:, 0])]))
    calibration = calibrated(small_constrained, problem)
    assert list(calibration) == ["box"]
    assert calibration["box"]["reference"][1] > 1000


class Masking(ElementwiseProblem):
    def _evaluate(self, x, out):
        out["F"] = np.ma.masked_less(x, 0)
        out["G"] = np.ma.masked if x[0] < 0 else x[0]


@pytest.mark.parametrize(
    "problem",
    [
        Made(
            F=lambda x: np.ma.masked_less(x, 0),
            G=lambda x: [np.ma.masked_less(x[:, 0], 0)],
            n_ieq_constr=1,
        ),
        Masking(n_var=2, n_obj=2, n_ieq_constr=1, xl=-1, xu=1),
    ],
)
def test_masked_outputs_are_nan(problem):
    F, G = small_constrained([problem]).oracle.function(problem, [[-1, 1], [1, 1]])
    np.testing.assert_array_equal(np.hstack([F, G]), [[np.nan, 1, np.nan], [1, 1, 1]])
    assert "_evaluate" not in vars(problem)


@both
def test_a_fixed_variable_changes_nothing(make):
    def objectives(x):
        assert (x[:, 1] == 7).all()
        return valley(x[:, ::2])

    padded = Made(F=objectives, n_var=3, xl=np.array([-1, 7, -1]), xu=np.array([1, 7, 1]))
    assert play(make([padded])) == play(make([Made(F=valley)]))


def test_pymoos_wrapper_can_make_constraints_a_penalty():
    constrained = Made(F=lambda x: x[:, 0], G=lambda x: -x[:, 0], n_obj=1, n_ieq_constr=1)
    assert play(small_surrogate([ConstraintsAsPenalty(constrained, penalty=2)]))[0] < 0
