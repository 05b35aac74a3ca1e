import itertools

import numpy as np
import pytest
from in_process import fitness, run, table_row
from scipy.stats.qmc import LatinHypercube

from stable_aad.core.errors import UsageError
from stable_aad.tasks import get_problem
from stable_aad.tasks.surrogate.task import make_task

pytestmark = pytest.mark.filterwarnings("error")

TASK = make_task()
SMALL = make_task(evaluations=13, initial=6)
IBEA = TASK.starters["ibea-kriging"]
CASE = SMALL.train["DTLZ2"]
PIECES = {name: sorted({pieces[name] for pieces in TASK.starters.values()}) for name in IBEA}
# Mean hypervolume over 5 seeds and its deviation, from a separate, model-written implementation
# of this task that is not part of the project. They are not the paper's figures.
EXPECTED = {
    "nsga2-kriging": (0.300, 0.046),
    "nsga2-rbf": (0.296, 0.070),
    "nsga2-prs": (0.220, 0.026),
    "nsga2-ann": (0.244, 0.022),
    "nsga2-svr": (0.282, 0.013),
    "moead-kriging": (0.459, 0.047),
    "moead-rbf": (0.444, 0.052),
    "moead-prs": (0.298, 0.031),
    "moead-ann": (0.294, 0.026),
    "moead-svr": (0.410, 0.021),
    "ibea-kriging": (0.477, 0.036),
    "ibea-rbf": (0.444, 0.043),
    "ibea-prs": (0.257, 0.014),
    "ibea-ann": (0.276, 0.025),
    "ibea-svr": (0.456, 0.034),
}
# The same, over 1,000 Latin hypercubes of 60 points.
SAMPLING = (0.243, 0.021)


def score_of(task, case, X, seed=0):
    case = task.prepare(case, seed)
    return task.score(case, np.arange(len(X)), [(X, task.oracle.function(case, X))])


def test_the_default_task():
    assert list(TASK.train) == ["DTLZ1", "DTLZ2", "DTLZ4", "DTLZ7"]
    assert list(TASK.holdout) == ["DTLZ3", "DTLZ5", "DTLZ6", *(f"UF{k}" for k in range(1, 11))]
    assert list(TASK.starters) == list(EXPECTED)
    assert TASK.reveal(CASE) == {"n_var": 10, "n_obj": 3, "n_init": 20, "budget": 60}
    assert make_task(evaluations=200).reveal(CASE)["n_init"] == 50


@pytest.mark.parametrize(
    "mix",
    list(itertools.product(*PIECES.values())),
    ids=lambda mix: "-".join(path.stem for path in mix[1:4]),
)
def test_every_mix_of_components_runs(mix):
    for case in (CASE, SMALL.holdout["UF1"]):
        assert -1 < SMALL.score(*run(SMALL, dict(zip(PIECES, mix, strict=True)), case)) <= 0


def test_kriging_beats_sampling_and_repeats_for_a_seed():
    first, again, other = (fitness(TASK, IBEA, seed) for seed in (0, 0, 1))
    assert first == again != other
    mean, deviation = EXPECTED["ibea-kriging"]
    error = deviation * np.sqrt(1 / 2 + 1 / 5)  # of our two seeds' mean less that of its five
    assert -(first + other) / 2 == pytest.approx(mean, abs=3 * error)


@pytest.mark.slow
@pytest.mark.parametrize("name", EXPECTED)
def test_starters_score_as_in_a_separate_implementation(name):
    (mean, deviation), (expected, its_deviation) = table_row(TASK, name), EXPECTED[name]
    # Five seeds say little of a deviation, so the larger of the two stands for both.
    error = max(deviation, its_deviation) * np.sqrt(1 / 5 + 1 / 20)
    assert mean == pytest.approx(expected, abs=3 * error)


def test_latin_hypercubes_score_as_in_a_separate_implementation():
    sampler, (mean, deviation) = LatinHypercube(10, rng=0), SAMPLING
    scores = [
        score_of(TASK, case, sampler.random(60), seed)
        for case in TASK.train.values()
        for seed in range(25)
    ]
    assert -np.mean(scores) == pytest.approx(mean, abs=3 * deviation / np.sqrt(25))


@pytest.mark.parametrize("name", TASK.holdout)
def test_random_points_score_on_every_held_out_problem(name):
    X = np.random.default_rng(1).random((60, 10))
    # No reference: the box must only be neither out of reach nor nearly filled by chance.
    assert -0.7 < score_of(TASK, TASK.holdout[name], X) < -0.02


@pytest.mark.parametrize("name", TASK.train)
def test_the_disguise_moves_the_optimum_and_keeps_the_front(name):
    case, plain = TASK.prepare(TASK.train[name], 3), get_problem(name)
    usual = np.full((20, 10), 0.0 if name == "DTLZ7" else 0.5)
    usual[:, :2] = np.random.default_rng(0).random((20, 2))
    rng = np.random.default_rng([3, int(name[-1])])
    order, flipped, centres = rng.permutation(10), rng.random(10) < 0.5, 0.1 + 0.2 * rng.random(8)
    Y, X = usual.copy(), np.empty_like(usual)
    Y[:, 2:] = 0 if name == "DTLZ7" else centres
    X[:, order] = np.where(flipped, 1 - Y, Y)
    np.testing.assert_allclose(TASK.oracle.function(case, X)[0], plain.evaluate(usual), atol=1e-9)
    assert score_of(TASK, case, X, seed=3) < score_of(TASK, case, usual, seed=3)
    assert score_of(TASK, case, X, seed=3) < score_of(TASK, case, X, seed=4)


@pytest.mark.parametrize("name", ["DTLZ1", "DTLZ7", "UF4"])
def test_problems_are_plain_under_igd_plus_and_when_held_out(name):
    task, plain = make_task(train=[name], indicator="igd+"), get_problem(name)
    X = np.random.default_rng(0).random((5, 10))
    expected = plain.evaluate(plain.xl + X * (plain.xu - plain.xl))
    for case in (task.train[name], make_task(holdout=[name]).holdout[name]):
        assert np.array_equal(task.oracle.function(task.prepare(case, 1), X)[0], expected)
    assert score_of(task, task.train[name], X) > 0


def test_the_context_is_as_described():
    seen = []

    def surrogate(X, F, ctx):
        assert ctx.predict is None and ctx.generation == 0
        ctx.memory["rounds"] = ctx.memory.get("rounds", 0) + 1
        seen.append((ctx.memory["rounds"], ctx.progress, ctx.batch, len(ctx.archive_F)))
        X[:] = F[:] = ctx.archive_X[:] = -1
        return lambda points: (points[:, :3], np.ones((len(points), 3)))

    def infill(X, F, S, ctx):
        assert (ctx.memory, ctx.generation, len(X)) == ({}, 20, 50)
        assert ctx.archive_X.min() >= 0 and ctx.archive_F.min() >= 0
        assert np.array_equal(ctx.predict(X)[0], X[:, :3])
        return ctx.rng.random((9, 10))

    run(SMALL, {**IBEA, "surrogate": surrogate, "infill": infill}, CASE)
    assert seen == [(1, 0, 5, 6), (2, 5 / 7, 2, 11)]


def test_repeated_proposals_are_skipped_and_the_budget_is_still_spent():
    def infill(X, F, S, ctx):
        return [ctx.archive_X[0] + 1e-8, np.full(10, 2.0), np.ones(10), np.zeros(10)]

    history = run(SMALL, {**IBEA, "infill": infill}, CASE)[2]
    assert [len(query) for query, _ in history] == [6, 2, 1, 1, 1, 1, 1]
    assert history[1][0].tolist() == [[1] * 10, [0] * 10]


@pytest.mark.parametrize("path", PIECES["reproduce"], ids=lambda path: path.stem)
def test_reproduction_works_from_a_single_survivor(path):
    pieces = {**IBEA, "reproduce": path, "survive": lambda X, F, S, ctx: [len(X) - 1]}
    assert len(run(SMALL, pieces, CASE)[1]) == 13


def model(predict):
    return lambda X, F, ctx: predict


@pytest.mark.parametrize(
    ("name", "function", "message"),
    [
        ("sample", lambda ctx: np.zeros((5, 10)), r"\(6, 10\), but returned shape \(5, 10\)"),
        ("surrogate", model(None), r"a function predict\(X\), but returned None"),
        ("surrogate", model(lambda X: X[:, :3]), r"\(F, S\), both of shape \(50, 3\)"),
        ("surrogate", model(lambda X: (X[:, :3], X[:, 0])), r"\(50, 3\) and \(50,\)"),
        ("surrogate", model(lambda X: (X[:, :3], -X[:, :3])), "S >= 0"),
        ("surrogate", model(lambda X: (X[:, :3] * np.nan, X[:, :3])), "F held NaN"),
        ("reproduce", lambda X, *_: np.zeros((501, 10)), r"k from 1 to 500.*\(501, 10\)"),
        ("reproduce", lambda X, *_: X[:0], "k from 1 to 500"),
        ("survive", lambda X, *_: X[:, 0] > 0, "integer indices from 0 to 5.*bool"),
        ("survive", lambda X, *_: np.arange(0), r"one or more.*\(0,\)"),
        ("survive", lambda X, *_: [-1, 6], "ran from -1 to 6"),
        ("survive", lambda X, *_: None, "returned None"),
        ("infill", lambda X, *_: np.arange(5), r"\(k, 10\), but returned shape \(5,\)"),
        ("infill", lambda X, *_: "best", "of type str"),
    ],
)
def test_a_wrong_return_value_is_explained(name, function, message):
    with pytest.raises(ValueError, match=f"^{name}.* must return .*{message}"):
        run(SMALL, {**IBEA, name: function}, CASE)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train": ["mw1"]}, "MW1 has constraints"),
        ({"holdout": ["ctp"]}, "CTP1 has constraints"),
        ({"initial": 60}, "`evaluations` must be a whole number of at least 61"),
        ({"initial": 2.5}, "`initial`"),
    ],
)
def test_wrong_options_are_refused(options, message):
    with pytest.raises(UsageError, match=message):
        make_task(**options)
