"""The arithmetic of races and of tuning."""

import random

import pytest
from making import algorithm

from stable_aad.core.algorithm import Evaluation
from stable_aad.core.code.constants import moved
from stable_aad.core.methods.race import is_settled, needs_race, outcome, rounds
from stable_aad.core.methods.tuning import Constants
from stable_aad.core.seeds import fresh_seeds


def raced(gain, rng):
    """Whether it wins, and on how many fresh seeds. The seeds' gains have a deviation of 1."""

    def results(values):
        return Evaluation(by_seed=values, scores=[(value,) for value in values])

    def both(values):
        return results(values), results([0.0] * len(values))

    shared, fresh = ([rng.gauss(gain, 1) for _ in range(count)] for count in (3, 12))
    if not needs_race(*both(shared), True):
        return False, 0
    count = next((n for n in rounds(3) if is_settled(*both(fresh[:n]), True)), 12)
    return outcome("A1", *both(fresh[:count]), True, count).won, count


@pytest.mark.parametrize(
    ("gain", "wins", "most_seeds"),
    [(-1, (0, 0.005), 3), (0, (0.15, 0.27), 10), (0.4, (0.6, 1), 12), (1, (0.9, 1), 12)],
)
def test_how_often_a_change_wins_and_what_that_costs(gain, wins, most_seeds):
    rng = random.Random(0)
    won, seeds = zip(*(raced(gain, rng) for _ in range(600)), strict=True)
    assert wins[0] <= sum(won) / 600 <= wins[1] and sum(seeds) / 600 <= most_seeds


def test_two_seeds_that_agree_by_chance_end_no_race():
    """The means are -0.1 and -0.1, while each instance's gain moves by 2."""
    ours = Evaluation(by_seed=(-0.1, -0.1), scores=((0.9, -1.1), (-1.1, 0.9)))
    theirs = Evaluation(by_seed=(0, 0), scores=((0, 0), (0, 0)))
    assert needs_race(ours, theirs, True) and not is_settled(ours, theirs, True)
    assert outcome("A1", ours, theirs, True, 2).standard_error == pytest.approx(0.5**0.5)


def test_instances_that_move_together_keep_the_error_of_the_seeds():
    ours = Evaluation(by_seed=(1, -1), scores=((1, 1), (-1, -1)))
    theirs = Evaluation(by_seed=(0, 0), scores=((0, 0), (0, 0)))
    assert outcome("A1", ours, theirs, True, 2).standard_error == pytest.approx(1)


def test_a_phases_seeds_are_its_own_and_grow_at_the_end():
    seeds = fresh_seeds(0, 3, "race", 12)
    assert seeds[:3] == fresh_seeds(0, 3, "race", 3) and 1000 <= min(seeds) < max(seeds) < 2**31
    assert not set(seeds) & {*fresh_seeds(0, 4, "race", 12), *fresh_seeds(0, 3, "tune", 12)}


def test_constants_keep_their_type_sign_and_place():
    code = "def f(x):\n    steps, decay, weight = 10, 0.99, -1.0\n    return 1.0 - x[2] ** 2\n"
    space = Constants(algorithm(f=code))
    assert space.at([0, 0, 0]).code["f"] == code
    assert space.at([0.7] * 3).code["f"] == code.replace("10, 0.99, -1.0", "20, 0.995, -2.01")
    assert moved(2, -9) == 1 and moved(1e-5, -900) > 0 and moved(0.99, 900) < 1
