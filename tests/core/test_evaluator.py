import pytest

from stable_aad.core.evaluator import combine, default_time_limit, inheritance_probability
from stable_aad.core.seeds import seeds
from stable_aad.core.task_info import Measurement


@pytest.mark.parametrize(
    ("similarity", "used", "expected"),
    [(1.0, 0, 0.6224593), (1.0, 150, 0.5), (0.8, 75, 0.4497412), (0.0, 10, 0.0)],
)
def test_equation_3(similarity, used, expected):
    assert inheritance_probability(similarity, used, 150) == pytest.approx(expected, abs=1e-7)


def test_fitness_is_the_mean_over_seeds_and_instances():
    runs = [Measurement(scores=(1, 3), cpu_seconds=2), Measurement(scores=(5, 11), cpu_seconds=1)]
    result = combine([0, 1], runs)
    assert (result.fitness, result.by_seed, result.by_instance) == (5, (2, 8), (3, 7))
    assert result.cpu_seconds == 2


def test_one_failed_seed_leaves_no_fitness():
    result = combine([0, 1], [Measurement(scores=(1,)), Measurement(cause="time", error="Slow.")])
    assert (result.fitness, result.cause, result.error) == (None, "time", "Slow.")


@pytest.mark.parametrize(("seconds", "limit"), [([], 60), ([0.3, 2.1], 60), ([1, 13], 180)])
def test_the_default_time_limit_is_generous(seconds, limit):
    assert default_time_limit(seconds) == limit


def test_seeds_are_disjoint_by_purpose_and_by_run():
    counts = {"evaluation": 500, "trial": 1, "final": 5, "report": 10}
    drawn = [s for run in (0, 1, 2**40) for use, n in counts.items() for s in seeds(run, use, n)]
    assert len(set(drawn)) == len(drawn) and max(drawn) < 2**32
