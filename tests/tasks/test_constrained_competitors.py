import functools
import math
import pkgutil

import numpy as np
import pytest
from comparisons import PAPERS
from pymoo.core.problem import Problem
from threadpoolctl import threadpool_limits

from stable_aad import api
from stable_aad.cli.commands.compare import show
from stable_aad.reports.comparison.published import figures
from stable_aad.tasks import get_problem
from stable_aad.tasks.competitors import (
    COMPETITORS,
    drlos_emcmo,
    dvcea,
    evolution,
    ship,
    theta_dea_cpbi,
)
from stable_aad.tasks.constrained.loop import Record
from stable_aad.tasks.constrained.pieces.survive import ccmo
from stable_aad.tasks.moea import adapter, results

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
each = pytest.mark.parametrize("name", ["theta-dea-cpbi", "ship", "drlos-emcmo", "dvcea"])


@pytest.fixture(autouse=True, scope="module")
def _one_thread_as_in_a_worker():
    with threadpool_limits(1):
        yield


@pytest.fixture
def short_training(monkeypatch):
    monkeypatch.setattr(drlos_emcmo, "FIRST_STEPS", 1000)
    monkeypatch.setattr(drlos_emcmo, "LATER_STEPS", 1000)


class Own(Problem):
    """Squared distances from points on the diagonal, in a box that is not the unit box."""

    def __init__(self, n_obj=2, n_var=3, G=None, F=lambda x, F: F):
        super().__init__(n_var=n_var, n_obj=n_obj, n_ieq_constr=int(bool(G)), xl=-2, xu=5)
        self.G, self.F = G, F

    def _evaluate(self, x, out):
        centres = np.linspace(0, 1, self.n_obj)[:, None]
        out["F"] = self.F(x, ((x[:, None] - centres) ** 2).sum(axis=2))
        if self.G:
            out["G"] = self.G(x)


def posed(problem, size, budget):
    """The instance, the oracle and its history. Queries are checked as the task checks them."""
    (lower, upper), history = adapter.bounds(problem), []

    def oracle(X):
        history.append((X, adapter.evaluate(problem, results.read_query(X, lower, upper))))
        return history[-1][1]

    counts = {"n_obj": problem.n_obj, "n_constr": problem.n_constr}
    return (
        {"lower": lower, "upper": upper, "size": size, "budget": budget} | counts,
        oracle,
        history,
    )


def play(name, problem, size, budget, seed=0):
    """The last population's F and G, from a run that must spend exactly the budget."""
    instance, oracle, history = posed(problem, size, budget)
    solve = pkgutil.resolve_name(f"stable_aad.tasks.competitors.{COMPETITORS[name].function}")
    ids = solve(instance, np.random.default_rng(seed), oracle)
    F, G, _ = results.evaluated(history)
    assert len(F) == budget
    assert 2 <= len(ids) <= size
    return F[ids], G[ids]


@each
def test_the_seed_decides(name):
    first, again, other = (play(name, get_problem("mw4"), 12, 400, seed)[0] for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@each
@pytest.mark.parametrize("size", [2, 3, 7])
def test_a_small_population_spends_exactly_the_budget_wherever_that_ends(name, size):
    for budget in (size + 1, 2 * size, 2 * size + 1, *range(40, 48)):
        play(name, Own(n_var=1, G=lambda x: x[:, 0]), size, budget)


@each
def test_one_objective_reaches_the_constrained_optimum(name):
    F, G = play(name, Own(n_obj=1, n_var=2, G=lambda x: 10 * (1 - x[:, 0])), 20, 1200)
    assert F[G <= 0].min() == pytest.approx(1, abs=0.1)


def test_ship_can_lose_every_feasible_point_where_a_violation_gains_more_than_it_costs():
    _, G = play("ship", Own(n_obj=1, n_var=2, G=lambda x: 1 - x[:, 0]), 20, 1200)
    assert (G > 0).all()


@each
def test_points_where_the_problem_fails_are_left_behind(name):
    F, _ = play(name, Own(F=lambda x, F: np.where(x[:, :1] > 0.5, np.nan, F)), 20, 800)
    assert np.isfinite(F).all()
    assert F[:, 0].min() < 0.3


AWKWARD = {
    "no constraints": Own(),
    "many objectives": Own(n_obj=6),
    "more objectives than points": Own(n_obj=12),
    "flat": Own(F=lambda x, F: 0 * F),
    "always fails": Own(F=lambda x, F: np.nan * F),
    "never feasible": Own(G=lambda x: 1 + 0 * x[:, 0]),
    "huge": Own(F=lambda x, F: 1e90 * F, G=lambda x: 1e90 * x[:, 0]),
    "tiny violations": Own(G=lambda x: 1e-300 * x[:, 0]),
}


@each
@pytest.mark.parametrize("problem", AWKWARD)
def test_an_awkward_problem_is_run_to_the_end(name, problem):
    play(name, AWKWARD[problem], 10, 200)


def test_selection_is_that_of_our_ccmo_even_among_ties():
    rng = np.random.default_rng(0)
    for cv in (np.zeros(40), rng.integers(3, size=40), rng.random(40)):
        x = rng.integers(16, size=40)
        F = np.column_stack([x, 16 - x + (rng.random(40) < 0.2)]) / 16
        rows = evolution.fittest(F, evolution.fitness(F, cv), 9)
        assert list(rows) == list(ccmo.select(F, cv, 9))


def test_theta_dea_keeps_whole_fronts_and_ranks_the_infeasible_by_violation_alone():
    F = np.array([[0, 1], [1, 0], [2, 2], [0, 0], [9, 9], [0, 0.0]])
    cv = np.array([0, 0, 0, 1, 1, 2])
    kept = [list(theta_dea_cpbi.leading_fronts(F, cv, size)) for size in (1, 3, 4)]
    assert kept == [[0, 1], [0, 1, 2], [0, 1, 2, 3, 4]]


def test_theta_dea_scales_by_the_intercepts_or_else_by_the_ranges():
    F = np.array([[0, 4], [2, 0], [3, 6.0]])
    assert theta_dea_cpbi.normalised(F + 7) == pytest.approx(F / [2, 4])
    assert theta_dea_cpbi.normalised(np.array([[1, 5], [3, 5.0]])).tolist() == [[0, 0], [1, 0]]


def test_theta_dea_prefers_closeness_to_an_axis_above_all_but_not_to_another_vector():
    F = np.array([[0.5, 0.01], [2, 0], [2, 2], [0.5, 0.51]])
    assert list(theta_dea_cpbi.levels(F, np.array([[1, 0], [0.5, 0.5], [0, 1]]))) == [1, 0, 1, 0]


def test_ship_shifts_infeasible_points_unless_all_are():
    F = np.array([[0, 1], [1, 0], [0.2, 0.4], [1.5, 0.1], [0.5, 2]])
    cv = np.array([0, 0, 0.1, 0.2, 0.3])
    expected = np.array([[0, 1], [1, 0], [0.94, 0.98], [1.7, 1.02], [1.2, 2.3]])
    assert ship.penalised(F, cv) == pytest.approx(expected)
    assert (ship.penalised(F, cv + 1) == F).all()


@pytest.mark.long
def test_ship_is_called_a_reconstruction_wherever_it_is_shown(tmp_path, capsys):
    small = {"runs": 4, "evaluations": 30, "population": 10, "workers": 1}
    show(api.compare(["dvcea", "ship@8"], "dtlz2", tmp_path, **small))
    shown = {"terminal": " ".join(capsys.readouterr().out.split())}
    shown |= {p.name: p.read_text("utf-8") for p in tmp_path.iterdir() if p.suffix != ".sqlite"}
    assert len(shown) == 8
    for place, text in shown.items():
        assert "reconstruction" in text, place
        assert place.endswith(".csv") or "ShiP is partly a reconstruction" in text, place
    assert "ship@8 (reconstruction)" in shown["report.html"].partition("</header>")[0]


def test_dvcea_finds_the_variables_that_move_the_violation_at_20_evaluations_each():
    instance, oracle, _ = posed(Own(G=lambda x: x[:, 1]), 10, 100)
    record, rng = Record(instance, oracle), np.random.default_rng(0)
    assert list(dvcea.related_variables(rng.random((10, 3)), record, rng)) == [False, True, False]
    assert record.used == 60


def test_dvceas_tolerance_falls_to_a_fixed_value_at_half_the_budget():
    assert [dvcea.tolerance(40, t) for t in (0, 0.5)] == pytest.approx([40, math.exp(-6)])


@pytest.mark.usefixtures("short_training")
def test_drlos_learns_which_operator_is_rewarded():
    rng = np.random.default_rng(0)
    for rewarded in drlos_emcmo.OPERATORS:
        chooser, chosen = drlos_emcmo.Chooser(rng), []
        for generation in range(400):
            state = rng.random(3)
            chosen.append(chooser.choose(state, informed=generation >= 200))
            chooser.learn(state, chosen[-1], state + (chosen[-1] == rewarded))
        assert 80 < chosen[:200].count(rewarded) < 120
        assert chosen[200:].count(rewarded) > 160


@pytest.mark.usefixtures("short_training")
@pytest.mark.parametrize("problem", [AWKWARD["huge"], Own(F=lambda x, F: 1e90 + F)])
def test_drlos_keeps_to_the_budget_and_the_seed_once_its_network_chooses(problem, monkeypatch):
    monkeypatch.setattr(drlos_emcmo, "COIN_POPULATIONS", 10)
    assert np.array_equal(*(play("drlos-emcmo", problem, 6, 200)[0] for _ in range(2)))


# Each at the population that fits its published column.
COLUMNS = {
    "theta-dea-cpbi@50": ("theta-DEA-CPBI", ["MW3", "MW4", "MW11", "MW14"]),
    "ship": ("ShiP", ["MW1", "MW3", "MW4", "MW8", "MW9", "MW11", "MW14"]),
    "drlos-emcmo@50": ("DRLOS-EMCMO", ["MW1", "MW3", "MW4"]),
    "dvcea@50": ("DVCEA", ["MW1", "MW3", "MW4", "MW14", "CTP1", "CTP7"]),
}
RUNS = 20
# Fixed before measuring: three standard errors of the difference between two means of 20 runs, if
# both have the published deviation. That is 0.95 of that deviation.
TOLERANCE = 3 * math.sqrt(1 / RUNS + 1 / PAPERS.runs)
MISSES = {
    ("theta-dea-cpbi@50", "MW14"): "4 of 20 runs lose two of the front's four pieces, which the"
    " published deviation shows no sign of. The other 16 average 0.128, against 0.127",
    ("ship", "MW9"): "17 of 20 runs stall at 0.42, against a published mean of 0.030. ShiP is"
    " partly a reconstruction, and how its authors' program differs is not known",
    ("ship", "MW11"): "6 of 20 runs stall near 0.5, where the published mean implies about 16."
    " ShiP is partly a reconstruction, and how its authors' program differs is not known",
}


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    @functools.cache
    def measure(name):
        folder = tmp_path_factory.mktemp("column")
        return api.compare(name, COLUMNS[name][1], folder, runs=RUNS, workers=1)

    return measure


def check(name, problem):
    reason = MISSES.get((name, problem))
    miss = [pytest.mark.xfail(reason=reason, raises=AssertionError)] if reason else []
    return pytest.param(name, problem, marks=miss)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "problem"), [check(name, p) for name, (_, own) in COLUMNS.items() for p in own]
)
def test_the_mean_is_that_of_the_published_column(name, problem, measured):
    (paper,) = (f for f in figures(PAPERS, [problem]) if f.algorithm == COLUMNS[name][0])
    cell = measured(name).cell(name, problem)
    assert not cell.failed
    assert cell.infeasible <= RUNS / 2
    assert cell.mean == pytest.approx(paper.mean, abs=TOLERANCE * paper.sd)
