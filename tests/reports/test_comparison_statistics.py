import math

import pytest
from comparisons import made

from stable_aad.reports.comparison.statistics import holm, least_runs, rank_sum


def test_few_runs_get_the_exact_p_value():
    assert rank_sum([1, 2, 3, 4], [5, 6, 7, 8]) == (pytest.approx(2 / math.comb(8, 4)), True)
    assert rank_sum([1, 2, 3, 5], [4, 6, 7, 8]) == (pytest.approx(4 / math.comb(8, 4)), True)
    assert rank_sum([math.inf] * 4, [1] * 4) == (pytest.approx(2 / math.comb(8, 4)), False)


def test_twenty_runs_get_the_normal_approximation():
    u = 15 * 14 / 2 + 15 / 2  # 15 values are in both samples, and each is a tie
    z = (abs(u - 200) - 0.5) / math.sqrt(400 / 12 * (41 - 15 * 6 / (40 * 39)))
    p, _ = rank_sum(range(20), range(5, 25))
    assert p == pytest.approx(math.erfc(z / math.sqrt(2)))


@pytest.mark.parametrize(("indicator", "mark"), [("igd+", "+"), ("hv", "-")])
def test_a_mark_is_about_its_own_column_in_the_indicators_direction(indicator, mark):
    result = made({"first": [5, 6, 7, 8], "low": [1, 2, 3, 4]}, ["MW1", "MW2"], indicator)
    first, low = result.cell("first", "MW1"), result.cell("low", "MW1")
    assert (first.mark, low.mark) == (None, mark)
    assert (first.best, low.best) == (mark == "-", mark == "+")
    assert (low.mean, low.median, low.sd) == (2.5, 2.5, pytest.approx(math.sqrt(5 / 3)))
    assert result.totals == {"low": {"+": 0, "-": 0, "=": 0} | {mark: 2}}


@pytest.mark.parametrize("fate", ["infeasible", "failed"])
@pytest.mark.parametrize(("indicator", "superb"), [("igd+", 0.1), ("hv", 99)])
def test_giving_up_on_bad_runs_does_not_win(fate, indicator, superb):
    result = made(
        {"steady": range(1, 21), "flaky": [superb] * 5 + [fate] * 15}, indicator=indicator
    )
    flaky = result.cell("flaky", "MW1")
    assert (flaky.mean, getattr(flaky, fate)) == (superb, 15)
    assert (flaky.mark, flaky.best) == ("-", False)


def test_two_algorithms_without_a_score_do_not_differ_and_neither_is_best():
    result = made({"a": ["infeasible"] * 20, "b": ["failed"] * 20})
    assert [(c.mean, c.mark, c.best) for c in result.cells] == [
        (None, None, False),
        (None, "=", False),
    ]


def test_three_runs_are_not_tested():
    result = made({"a": [1, 2, 3], "b": [4, 5, 6]})
    assert result.cell("b", "MW1").mark is None
    assert result.totals == {}


def test_holm_scales_each_p_value_by_the_tests_left_and_keeps_their_order():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.02, 0.02, 0.6, 0.7]) == pytest.approx([0.08, 0.08, 1, 1])


def test_a_difference_that_only_just_shows_is_lost_among_more_pairs():
    two = {"a": [1, 2, 3, 4, 6, 9.2], "b": [5, 7, 9, 10, 11, 12]}
    assert made(two).cell("b", "MW1").mark == "-"
    three = made(two | {"c": [0, 2.5, 5.5, 7.5, 9.5, 13]})
    assert three.cell("b", "MW1").mark == "="
    assert three.cell("b", "MW1").p_value == made(two).cell("b", "MW1").p_value
    assert [pair.algorithms for pair in three.pairs] == [("a", "b"), ("a", "c"), ("b", "c")]


@pytest.mark.parametrize("count", [2, 3, 6, 11])
def test_the_least_runs_are_those_at_which_a_clean_sweep_shows(count):
    def winners(runs):
        values = {f"a{n}": range(100 * n, 100 * n + runs) for n in range(count)}
        return [pair.winner for pair in made(values).pairs]

    least = least_runs(count)
    assert len(winners(least)) == math.comb(count, 2) and all(winners(least))
    assert not winners(least - 1)
    assert rank_sum(range(least - 1), range(99, 98 + least))[0] * math.comb(count, 2) >= 0.05
