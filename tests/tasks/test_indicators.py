import json
import math
from pathlib import Path

import numpy as np
import pytest

from stable_aad.tasks import get_problem
from stable_aad.tasks.indicators import box_share, hypervolume, igd_plus

CASES = json.loads((Path(__file__).parents[1] / "data/benchmarks/indicators.json").read_text())


def close_to(value, tolerance=1e-9):
    return pytest.approx(math.nan if value is None else value, abs=tolerance, nan_ok=True)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_indicators_agree_with_the_reference(case):
    problem = get_problem(case["problem"])
    assert hypervolume(case["F"], problem.front_max, case["G"]) == close_to(case["hv"])
    # Part of MW13's front lies exactly on a constraint's boundary, where rounding decides.
    tolerance = 5e-4 if case["problem"] == "MW13" else 1e-9
    front = problem.pareto_front()
    assert igd_plus(case["F"], front, case["G"]) == close_to(case["igd_plus"], tolerance)


def test_an_empty_set_has_no_score():
    assert math.isnan(igd_plus(np.empty((0, 2)), [[0, 1], [1, 0]]))
    assert math.isnan(hypervolume(np.empty((0, 2)), [1, 1]))


@pytest.mark.parametrize("n_obj", [1, 2, 6, 9])
def test_the_share_of_a_box_in_any_number_of_objectives(n_obj):
    points = np.full((1, n_obj), -8.0)
    assert box_share(points, [-10] * n_obj, [10] * n_obj) == pytest.approx(0.9**n_obj, rel=0.01)
