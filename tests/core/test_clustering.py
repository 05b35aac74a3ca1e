import numpy as np
import pytest

from stable_aad.core.clustering import best_k, cluster

pytestmark = pytest.mark.filterwarnings("error")


def families(*labels, noise=0.02):
    """A similarity matrix in which programs with the same label are alike."""
    same = np.equal.outer(labels, labels)
    jitter = np.random.default_rng(0).uniform(0, noise, same.shape)
    return (np.where(same, 0.9, 0.2) + jitter + jitter.T).tolist()


def test_families_are_found_and_numbered_by_first_appearance():
    assert cluster(families(*"cabcabbc"), 3, seed=0) == [0, 1, 2, 0, 1, 2, 2, 0]


def test_k_is_lowered_to_the_number_of_distinct_rows():
    assert cluster(families(*"abab", noise=0), 4, seed=0) == [0, 1, 0, 1]
    assert cluster(families(*"abab", noise=1e-13), 3, seed=0) == [0, 1, 0, 1]


def test_equal_rows_stay_together():
    assert cluster(families(*"aaabbbc", noise=0), 2, seed=0)[:6] == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("matrix", "k", "labels"), [([], 3, []), ([[1.0]], 3, [0]), (np.eye(3), 1, [0, 0, 0])]
)
def test_nothing_to_split(matrix, k, labels):
    assert cluster(matrix, k, seed=0) == labels
    assert best_k(matrix, k, seed=0) == 1


def test_the_seed_alone_decides_and_may_be_any_integer():
    matrix = np.random.default_rng(1).random((15, 15))
    seeds = [0, 1, 2, 2**63 + 5, -3]
    first = [tuple(cluster(matrix, 5, seed)) for seed in seeds]
    assert first == [tuple(cluster(matrix, 5, seed)) for seed in seeds]
    assert len(set(first)) > 1
    assert all(set(labels) == set(range(5)) for labels in first)


@pytest.mark.parametrize(
    ("labels", "most", "k"), [("aabbcc", 6, 3), ("aaabbb", 5, 2), ("aabbccdd", 3, 3), ("ab", 2, 2)]
)
def test_best_k_counts_the_families_up_to_the_limit(labels, most, k):
    assert best_k(families(*labels), most, seed=0) == k


def test_best_k_of_equal_programs_is_one():
    assert best_k(np.ones((5, 5)), 4, seed=0) == 1
