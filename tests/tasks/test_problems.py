import json
from pathlib import Path

import numpy as np
import pytest
from pymoo.util.remote import Remote
from scipy.spatial import KDTree

from stable_aad.core.errors import UsageError
from stable_aad.tasks import get_problem
from stable_aad.tasks.problems import SUITES

DATA = Path(__file__).parents[1] / "data" / "benchmarks"
PROBLEMS = json.loads((DATA / "problems.json").read_text())
FRONTS = json.loads((DATA / "fronts.json").read_text())


def test_the_suites_hold_the_38_problems():
    assert {suite: len(names) for suite, names in SUITES.items()} == {
        "mw": 14,
        "ctp": 7,
        "dtlz": 7,
        "uf": 10,
    }
    assert [name for names in SUITES.values() for name in names] == list(PROBLEMS)


@pytest.mark.parametrize("name", PROBLEMS)
def test_values_agree_with_the_reference(name):
    problem, expected = get_problem(name), PROBLEMS[name]
    F, G = problem.evaluate(np.array(expected["X"]), return_values_of=["F", "G"])
    assert (problem.xl.tolist(), problem.xu.tolist()) == (expected["lower"], expected["upper"])
    np.testing.assert_allclose(F, expected["F"], rtol=0, atol=1e-9)
    np.testing.assert_allclose(G, expected["G"], rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", PROBLEMS)
@pytest.mark.filterwarnings("error")
def test_values_are_finite_at_the_corners(name):
    problem = get_problem(name)
    at_upper = (np.arange(1024)[:, None] >> np.arange(10)) & 1
    values = problem.evaluate(np.where(at_upper, problem.xu, problem.xl), return_values_of="FG")
    assert np.isfinite(np.hstack(values)).all()


@pytest.mark.parametrize("name", PROBLEMS)
def test_fronts_are_computed_and_agree_with_the_reference(name, monkeypatch):
    monkeypatch.delattr(Remote, "load")
    problem, expected = get_problem(name), PROBLEMS[name]
    front = problem.pareto_front()
    # Rounding decides whether a point exactly on a constraint's boundary is kept.
    assert len(front) == pytest.approx(expected["front_size"], rel=0.1 if name == "MW13" else 0.01)
    np.testing.assert_allclose(front.min(axis=0), expected["front_min"], atol=1e-9)
    np.testing.assert_allclose(front.max(axis=0), expected["front_max"], atol=1e-9)
    np.testing.assert_allclose(problem.front_max, expected["front_max"], atol=1e-9)
    assert np.quantile(KDTree(front).query(FRONTS[name])[0], 0.97) < 1e-5


def test_names_are_read_in_any_letter_case():
    assert get_problem("dTlZ2").name() == "DTLZ2"


def test_a_wrong_name_gets_the_nearest():
    with pytest.raises(UsageError, match=r"Unknown problem 'dtzl7'\. Did you mean 'DTLZ7'"):
        get_problem("dtzl7")
