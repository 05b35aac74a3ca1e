from collections import Counter
from random import Random

import pytest

from stable_aad.core.methods.operator import choose_partner, deal_slots, parents_wanted

CLUSTERS = [0, 0, 0, 1, 1, 1]
CODES = list("abcdef")
RANKS = [5, 3, 4, 0, 1, 2]


def choices(parent, clusters=CLUSTERS, codes=CODES, count=20_000):
    rng = Random(0)
    return [choose_partner(parent, clusters, codes, RANKS, rng) for _ in range(count)]


def test_mutation_has_one_half_and_each_crossover_one_eighth():
    shares = {k: n / 20_000 for k, n in Counter(branch for branch, _ in choices(0)).items()}
    eighths = dict.fromkeys(
        ["cluster_best", "cluster_random", "global_best", "other_cluster"], 1 / 8
    )
    assert shares == pytest.approx({"mutation": 1 / 2, **eighths}, abs=0.01)


def test_each_branch_draws_from_its_own_source():
    assert set(choices(0)) == {
        ("mutation", None),
        ("cluster_best", 1),
        ("cluster_random", 1),
        ("cluster_random", 2),
        ("global_best", 3),
        *(("other_cluster", index) for index in (3, 4, 5)),
    }


def test_the_best_parent_shares_its_crossovers_among_the_other_sources():
    shares = {k: n / 20_000 for k, n in Counter(branch for branch, _ in choices(3)).items()}
    expected = {"mutation": 0.5, "cluster_random": 0.25, "other_cluster": 0.25}
    assert shares == pytest.approx(expected, abs=0.01)


def test_a_parent_is_never_crossed_with_its_own_code():
    assert {partner for _, partner in choices(0, codes="aaaaaf", count=200)} == {None, 5}
    assert set(choices(0, codes="aaaaaa", count=200)) == {("mutation", None)}


@pytest.mark.parametrize(("size", "n", "expected"), [(15, 3, 5), (15, 5, 3), (10, 3, 4), (4, 5, 2)])
def test_the_lower_level_selects_population_over_components(size, n, expected):
    assert parents_wanted(size, n, lower=True) == expected
    assert parents_wanted(size, n, lower=False) == size


def test_the_last_slots_are_dealt_in_turn_over_the_spaces():
    assert deal_slots(3, ["a", "b"], 3) == [(0, "a"), (0, "b"), (1, "a")]
    assert len(deal_slots(3, ["a", "b"], 100)) == 6
