from making import algorithm, candidate

from stable_aad.core import archive


def ids(candidates):
    return [c.id for c in candidates]


def test_the_archive_is_truncated_by_fitness():
    old, new = [candidate(1, -1), candidate(2, -3)], [candidate(3, -2), candidate(4, 0)]
    assert ids(archive.updated(old, new, 3)) == ["A2", "A3", "A1"]


def test_a_failure_never_ranks_even_when_fitness_is_negative():
    offspring = [candidate(1, None, "failed"), candidate(2, -5), candidate(3, 5)]
    assert ids(archive.updated([], offspring, 10)) == ["A2", "A3"]


def test_in_a_tie_the_measured_algorithm_leads():
    assert ids(archive.ranked([candidate(1, 0, "inherited"), candidate(2, 0)])) == ["A2", "A1"]


def test_the_best_measured_algorithm_stays_when_the_archive_overflows():
    heirs = [candidate(n, -9, "inherited") for n in (1, 2, 3)]
    assert ids(archive.updated(heirs, [candidate(4, 1), candidate(5, 2)], 2)) == ["A1", "A4"]


def test_an_heir_gives_way_to_its_own_measurement():
    heir, measured = candidate(1, -9, "inherited", "x = 0"), candidate(2, 3, code="x = 0  # again")
    assert ids(archive.updated([heir], [measured], 10)) == ["A2"]


def test_of_twins_the_lowest_measured_slot_is_kept_and_charged():
    sources = ["inherited", "measured", "measured"]
    twins = archive.without_twins([candidate(n, 1, s, "x = 0") for n, s in enumerate(sources)])
    assert [(c.source, c.same_as, c.evaluated, c.fitness) for c in twins] == [
        ("duplicate", "A1", False, None),
        ("measured", None, True, 1),
        ("duplicate", "A1", False, None),
    ]


def test_a_spread_of_starting_algorithms_shows_every_component():
    starters = {
        f"{a}{b}": algorithm(f=f"x = {a}", g=f"y = {b}") for a in range(3) for b in range(5)
    }
    chosen = archive.spread(starters, 5)
    assert len(chosen) == 5
    assert {name[0] for name in chosen} == set("012") and {n[1] for n in chosen} == set("01234")
