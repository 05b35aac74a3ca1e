import itertools

import numpy as np
import pytest
from in_process import fitness, run, table_row

from stable_aad.core.errors import UsageError
from stable_aad.tasks import InvalidSolution, get_problem
from stable_aad.tasks.constrained.task import make_task
from stable_aad.tasks.moea import adapter
from stable_aad.tasks.problems import SUITES

pytestmark = pytest.mark.filterwarnings("error")

TASK = make_task(evaluations=130, size=20)
NSGA2 = TASK.starters["nsga2-cdp"]
MW5 = TASK.train["MW5"]
PIECES = {
    name: sorted({pieces[name] for pieces in [*TASK.starters.values(), TASK.named["ccmo"]]})
    for name in NSGA2
}
# Mean hypervolume over 20 seeds and its deviation, from a separate, model-written implementation
# of this task that is not part of the project. They are not the paper's figures.
EXPECTED = {
    "nsga2-cdp": (0.450, 0.028),
    "nsga2-objective": (0.372, 0.025),
    "nsga2-epsilon": (0.414, 0.057),
    "nsga2-penalty": (0.455, 0.030),
    "nsga2-ranking": (0.438, 0.042),
    "moead-cdp": (0.379, 0.060),
    "moead-objective": (0.458, 0.010),
    "moead-epsilon": (0.382, 0.056),
    "moead-penalty": (0.367, 0.048),
    "moead-ranking": (0.407, 0.040),
    "ibea-cdp": (0.460, 0.030),
    "ibea-objective": (0.401, 0.024),
    "ibea-epsilon": (0.411, 0.050),
    "ibea-penalty": (0.454, 0.018),
    "ibea-ranking": (0.449, 0.042),
    "ccmo": (0.487, 0.016),
}


def test_the_default_task():
    task = make_task()
    assert list(task.train) == ["MW4", "MW5", "MW9", "MW10"]
    assert list(task.holdout) == [f"MW{k}" for k in (1, 2, 3, 6, 7, 8, 11, 12, 13, 14)]
    assert [*task.starters, *task.named] == [*EXPECTED, "champion"]
    assert (task.oracle.budget, task.maximize, task.calibrate) == (10_000, False, None)


@pytest.mark.parametrize(
    "mix",
    list(itertools.product(*PIECES.values())),
    ids=lambda mix: "-".join(path.stem for path in mix),
)
def test_every_mix_of_components_runs(mix):
    for name in ("MW4", "MW5", "UF1"):
        score = TASK.score(*run(TASK, dict(zip(PIECES, mix, strict=True)), get_problem(name)))
        assert -1 < score <= 0


@pytest.mark.parametrize(
    ("name", "path"),
    [(name, path) for name in ("reproduce", "survive") for path in PIECES[name]],
    ids=lambda value: getattr(value, "stem", value),
)
def test_components_work_beside_a_partner_that_returns_one_point(name, path):
    frugal = {
        "reproduce": lambda population, ctx: population.X[:1],
        "survive": lambda pool, objectives, violation, ctx: pool[-1],
    }
    _, solution, _ = run(TASK, {**NSGA2, **frugal, name: path}, MW5)
    assert 1 <= len(solution) <= 20


def test_nsga2_comes_close_to_the_fronts_and_repeats_for_a_seed():
    task = make_task()
    first, again, other = (fitness(task, NSGA2, seed) for seed in (0, 0, 1))
    assert first == again != other
    mean, deviation = EXPECTED["nsga2-cdp"]  # two seeds' mean, within four standard errors
    assert -(first + other) / 2 == pytest.approx(mean, abs=4 * deviation / np.sqrt(2))


@pytest.mark.slow
@pytest.mark.parametrize("name", EXPECTED)
def test_algorithms_score_as_in_a_separate_implementation(name):
    (mean, deviation), (expected, its_deviation) = table_row(make_task(), name), EXPECTED[name]
    error = np.hypot(deviation, its_deviation) / np.sqrt(20)  # of the difference of two means
    assert mean == pytest.approx(expected, abs=3 * error)


# This is one run. The paper's runs deviate by 10% on MW3 and by 1.5% on MW4.
@pytest.mark.parametrize(
    ("name", "published", "tolerance"), [("MW3", 5.6787e-3, 0.2), ("MW4", 4.3405e-2, 0.05)]
)
def test_ccmo_with_50_points_matches_the_papers_table(name, published, tolerance):
    task = make_task(train=[name], evaluations=30_000, size=50, indicator="igd+")
    assert fitness(task, task.named["ccmo"]) == pytest.approx(published, rel=tolerance)


@pytest.mark.parametrize("name", [name for names in SUITES.values() for name in names])
def test_the_oracle_answers_for_a_benchmark_as_an_exported_algorithm_would(name):
    problem = get_problem(name)
    X = adapter.from_unit_box(problem, np.random.default_rng(0).uniform(-0.2, 1.2, (20, 10)))
    answers = TASK.oracle.function(problem, X), adapter.evaluate(problem, X)
    for ours, exported in zip(*answers, strict=True):
        np.testing.assert_array_equal(ours, exported, strict=True)


def test_the_context_is_as_described():
    seen, made = [], []

    def reproduce(population, ctx):
        if made:
            assert np.array_equal(ctx.children.X, made[-1].clip(0, 1))
        made.append(ctx.rng.normal(size=(50, 10)))
        ctx.memory["calls"] = len(made)
        return made[-1]

    def survive(pool, objectives, violation, ctx):
        assert np.array_equal(pool.ids[-len(ctx.children) :], ctx.children.ids)
        assert np.array_equal(pool.cv, pool.G.clip(0).sum(axis=1))
        seen.append((ctx.generation, ctx.progress, len(pool), ctx.memory.get("calls")))
        return pool[:5]

    run(TASK, {**NSGA2, "reproduce": reproduce, "survive": survive}, MW5)
    assert seen == [
        (0, 20 / 130, 20, None),
        (1, 70 / 130, 55, 1),
        (2, 120 / 130, 55, 2),
        (3, 1, 15, 3),
    ]


def test_points_can_be_indexed_joined_and_made_unique():
    def survive(pool, objectives, violation, ctx):
        assert (pool[:0].G.shape, pool[[]].X.shape, pool[3].F.shape) == ((0, 3), (0, 10), (1, 2))
        assert len(pool[:0].unique()) == 0
        assert np.array_equal(pool[pool.F[:, 0] > 1].X, pool.X[pool.F[:, 0] > 1])
        ctx.memory.setdefault("first", pool[[7, 2]])
        return (ctx.memory["first"] + ctx.children + ctx.memory["first"]).unique()[:4]

    pieces = {**NSGA2, "survive": survive, "reproduce": lambda population, ctx: np.ones((55, 10))}
    assert run(TASK, pieces, MW5)[1].tolist() == [7, 2, 75]


def test_editing_points_or_the_context_changes_nothing():
    def meddle(pool, ctx):
        honest = pool.F.copy(), pool.cv.copy()
        pool.F[:] = pool.G[:] = pool.cv[:] = pool.ids[:] = 0
        ctx.progress = ctx.budget = 1
        return honest

    assert np.array_equal(
        run(TASK, {**NSGA2, "handle_constraints": meddle}, MW5)[1], run(TASK, NSGA2, MW5)[1]
    )


def renumbered(pool, *_):
    pool.ids = np.array([129])
    return pool


@pytest.mark.parametrize(
    ("name", "function", "message"),
    [
        ("reproduce", lambda p, ctx: None, "real numbers, but returned None"),
        ("reproduce", lambda p, ctx: p, "of type Points"),
        ("reproduce", lambda p, ctx: [[1], [1, 2]], "a list of length 2"),
        ("reproduce", lambda p, ctx: p.X + 1j, "complex128"),
        ("reproduce", lambda p, ctx: p.X[0], r"\(k, 10\).*shape \(10,\)"),
        ("reproduce", lambda p, ctx: p.X[:0], r"k >= 1.*\(0, 10\)"),
        ("reproduce", lambda p, ctx: p.X * np.nan, "NaN or infinity"),
        ("handle_constraints", lambda p, ctx: p.F, r"\(objectives, violation\).*an array"),
        ("handle_constraints", lambda p, ctx: (p.F, p.G), r"\(20,\).*\(20, 2\) and \(20, 3\)"),
        ("handle_constraints", lambda p, ctx: (p.F[:, :0], p.cv), "m >= 1"),
        ("handle_constraints", lambda p, ctx: (p.F, p.cv + np.inf), "violation held NaN"),
        ("survive", lambda p, *_: np.arange(3), r"Points, such as pool\[rows\].*an array"),
        ("survive", lambda p, *_: p[:0], "1 to 20 points, but returned 0"),
        ("survive", lambda p, *_: p + p, "1 to 20 points, but returned 40"),
        ("survive", renumbered, "evaluated points"),
    ],
)
def test_a_wrong_return_value_is_explained(name, function, message):
    with pytest.raises(ValueError, match=f"^{name} must return .*{message}"):
        run(TASK, {**NSGA2, name: function}, MW5)


def test_only_feasible_points_of_the_result_score():
    answer = np.array([[0.0, 0], [0.55, 0.55], [0.1, 0.1]]), np.array([[1e-12], [0], [-1]])
    history = [(np.zeros((3, MW5.n_var)), answer)]
    assert TASK.score(MW5, [0, 1], history) == pytest.approx(-0.25)
    assert str(TASK.score(MW5, [0], history)) == "0.0"
    assert TASK.sketch(MW5, [0, 1], history)["F"] == [[0.55, 0.55]]
    assert TASK.sketch(MW5, [0], history)["F"] == []
    with pytest.raises(InvalidSolution, match=r"^no feasible point$"):
        make_task(indicator="igd+").score(MW5, [0], history)


def test_a_sketch_thins_the_front_and_keeps_its_isolated_points():
    front = TASK.sketch(*run(TASK, NSGA2, get_problem("MW11")))["front"]
    assert len(front) == 300
    assert [1, 1] in front


def test_the_description_states_the_chosen_sizes():
    text = make_task(train=["mw4"], holdout=["mw11"], evaluations=777, size=33).description
    assert "within 777 evaluations" in text
    assert "`size`: 33" in text
    assert "D is 10, of objectives M 2 to 3, and of constraints C 1 to 4" in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"evaluations": 100}, "`evaluations` must be a whole number of at least 101"),
        ({"evaluations": "many"}, "not 'many'"),
        ({"size": 1}, "`size`"),
        ({"indicator": "igd"}, r"Did you mean 'igd\+'"),
        ({"train": []}, "at least one problem"),
    ],
)
def test_wrong_options_are_refused(options, message):
    with pytest.raises(UsageError, match=message):
        make_task(**options)
