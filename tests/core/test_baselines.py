"""The arithmetic of EoH and PartEvo."""

from collections import Counter
from random import Random

import pytest
from making import candidate

from stable_aad.core.methods import eoh, partevo


def ids(candidates):
    return [c.id for c in candidates]


def child(number, loss, parent, source="measured"):
    return candidate(number, loss, source).model_copy(update={"parents": (parent, "A1")})


@pytest.fixture
def niches():
    groups = [(1, 2, 3), (4, 5), (6,), (7, 8, 9)]
    return [[candidate(number, number / 10) for number in group] for group in groups]


def test_eoh_draws_operators_evenly_and_parents_by_one_over_rank_plus_n():
    rng = Random(0)
    matings = [eoh.mating(["a", "b", "c"], 3, rng) for _ in range(20_000)]
    sizes = Counter((operator, len(parents)) for operator, parents in matings)
    expected = dict.fromkeys([("e1", 2), ("e2", 2), ("m1", 1), ("m2", 1)], 5000)
    assert sizes == pytest.approx(expected, rel=0.04)
    drawn = Counter(name for _, parents in matings for name in parents)
    shares = [drawn[name] / drawn.total() for name in "abc"]
    assert shares == pytest.approx([15 / 37, 12 / 37, 10 / 37], abs=0.007)  # 1/4 : 1/5 : 1/6
    assert ["a", "a"] in [parents for _, parents in matings]


def test_eoh_keeps_the_best_n_without_failures_or_equal_scores():
    losses = [2.0, -1.0, 2.0, None, 3.0, 4.0]
    everyone = [candidate(number, loss) for number, loss in enumerate(losses, 1)]
    assert ids(eoh.survivors(everyone, 3)) == ["A2", "A1", "A5"]


def test_the_roulette_weighs_by_distance_from_the_worst_plus_one():
    members, rng = [candidate(1, -3.0), candidate(2, -1.0), candidate(3, 0.0)], Random(0)
    pairs = [ids(partevo.roulette(members, 2, rng)) for _ in range(10_000)]
    first = Counter(pair[0] for pair in pairs)
    assert [first[m.id] / 10_000 for m in members] == pytest.approx(
        [4 / 7, 2 / 7, 1 / 7], abs=0.015
    )
    assert all(a != b for a, b in pairs)


def test_four_families_of_code_become_the_four_niches():
    rng, family = Random(0), [index % 4 for index in range(15)]
    noise = [[rng.uniform(0, 0.05) for _ in family] for _ in family]
    matrix = [
        [(0.8 if a == b else 0.2) + noise[i][j] + noise[j][i] for j, b in enumerate(family)]
        for i, a in enumerate(family)
    ]
    assert partevo.niche_labels(matrix, 0) == family


@pytest.mark.filterwarnings("error")
def test_too_few_different_algorithms_make_fewer_niches():
    assert partevo.niche_labels([[1.0]], 0) == [0]
    assert partevo.niche_labels([[1.0, 1.0], [1.0, 1.0]], 0) == [0, 0]
    assert partevo.niche_labels([[1, 1, 0.2], [1, 1, 0.2], [0.2, 0.2, 1]], 0) == [0, 0, 1]


@pytest.mark.parametrize("operator", ["re", "cc", "se"])
def test_an_operator_takes_two_parents_from_each_niche_in_turn(niches, operator):
    home = {member.id: index for index, niche in enumerate(niches) for member in niche}
    matings = partevo.matings(operator, niches, niches[0][0], Random(0))
    assert [home[mating[0].id] for mating in matings] == [0, 1, 2, 3, 0, 1, 3]
    assert len({mating[0].id for mating in matings}) == 7
    for mating in matings:
        assert len(mating) == len({home[c.id] for c in mating}) == (3 if operator == "cc" else 1)


def test_cc_turns_to_the_parents_own_niche_if_there_is_no_other(niches):
    for mating in partevo.matings("cc", niches[:1], niches[0][0], Random(0)):
        assert sorted(ids(mating)) == ["A1", "A2", "A3"]
    assert partevo.matings("cc", niches[2:3], niches[0][0], Random(0)) == [niches[2]]


def test_lge_gives_every_member_its_niches_best_and_the_best_of_all(niches):
    matings = {m[0].id: ids(m[1:]) for m in partevo.matings("lge", niches, niches[0][0], Random(0))}
    assert len(matings) == 9
    assert [matings[name] for name in ("A1", "A2", "A4", "A5")] == [
        [],
        ["A1"],
        ["A1"],
        ["A4", "A1"],
    ]


def test_only_a_members_working_child_enters_its_niche_which_keeps_its_size(niches):
    offspring = [child(10, -1e9, "A5"), child(11, -1e9, "A6"), child(12, None, "A4", "failed")]
    first, second = ids(partevo.renewed(niches[1], offspring, Random(0)))
    assert first == "A10" and second in ("A4", "A5")


def test_the_summary_sees_ten_entries_from_the_best_to_the_worst():
    archive = [candidate(number, number) for number in range(1, 29)]
    assert ids(partevo.evenly_spaced(archive)) == [f"A{n}" for n in range(1, 29, 3)]
    assert ids(partevo.evenly_spaced(archive[:3])) == ["A1", "A2", "A3"]
