import random

import pytest
from scipy import stats

from stable_aad.core.paired import Estimate, paired
from stable_aad.reports.html.gains import interval


@pytest.mark.parametrize("seeds", [2, 3, 4, 5, 10, 31, 500])
def test_the_interval_is_scipys(seeds):
    rng = random.Random(seeds)
    ours, theirs = ([rng.gauss(0, 1) for _ in range(seeds)] for _ in range(2))
    gain = paired(ours, theirs, maximize=True).gain
    expected = stats.ttest_rel(ours, theirs).confidence_interval()
    assert (gain.mean - gain.margin, gain.mean + gain.margin) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    ("ours", "theirs", "lower", "higher"),
    [
        ([0.0, 100.1, 199.9], [1.0, 101.0, 201.0], "better", "worse"),  # only pairing shows it
        ([1.0, 2.0], [2.0, 2.5], "noise", "noise"),
        ([1.0], [9.0], "one seed", "one seed"),
        ([1.0, 1.0, 1.0], [2.0, 2.0, 2.0], "better", "worse"),
        ([0.1 + 0.2] * 5, [0.3] * 5, "equal", "equal"),
        ([0.0, 0.0], [0.0, 0.0], "equal", "equal"),
    ],
)
def test_findings_in_both_directions(ours, theirs, lower, higher):
    assert paired(ours, theirs, maximize=False).finding == lower
    assert paired(ours, theirs, maximize=True).finding == higher


@pytest.mark.parametrize(
    ("mean", "margin", "text"),
    [
        (-0.4722222, 0.0234, "-0.472 ± 0.023"),
        (12345.678, 250.0, "12346 ± 250"),
        (-9.999999991234, 2.1e-9, "-9.9999999912 ± 2.1e-09"),
        (-0.00001, 0.5, "0.00 ± 0.50"),
        (0.0, None, "0"),
    ],
)
def test_a_figure_has_the_digits_that_its_margin_supports(mean, margin, text):
    assert interval(Estimate(mean, margin)) == text
