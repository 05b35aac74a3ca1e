"""MCEA/D (Sonoda and Nakata, 2022): MOEA/D in which a classifier for each vector picks the child.

The population, which is the starting sample too, has one member for each weight vector.
"""

import math
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from .assisted import differential_children, latin_hypercube, weight_vectors
from .common import Oracle, start

LOCAL_MATING = 0.9
REPLACEMENTS = 2
CANDIDATES = 10
GAMMA = 2
"""Of the classifier's kernel, exp(-GAMMA |x - x'|^2)."""


def solve(instance: dict[str, Any], rng: np.random.Generator, oracle: Oracle) -> np.ndarray:
    record, size = start(instance, oracle)
    weights, neighbourhoods = subproblems(instance["n_obj"], size)
    size = len(weights)
    members = record.evaluate(latin_hypercube(size, instance["n_var"], rng)).ids
    while record.used < record.budget:
        turn = record.used % size
        X, F = record.X[: record.used], record.F[: record.used]
        good = positives(F, weights[neighbourhoods[turn]])
        mates = rng.permutation(neighbourhoods[turn] if rng.random() < LOCAL_MATING else size)
        candidates = _candidates(X[members[turn]], X[members[mates]], rng)
        child = record.evaluate(candidates[[_promising(candidates, X, good)]])
        ideal = record.F[: record.used].min(axis=0)
        held = _tchebycheff(record.F[members[mates]] - ideal, weights[mates])
        offered = _tchebycheff(child.F - ideal, weights[mates])
        members[mates[offered <= held][:REPLACEMENTS]] = child.ids
    return np.arange(record.used)


def subproblems(n_obj: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The weight vectors, and the rows of each one's nearest tenth, beginning with itself.

    With one objective the vectors are all alike, and neighbours are those next in line.
    """
    weights = weight_vectors(n_obj, most) if n_obj > 1 else np.ones((most, 1))
    places = weights if n_obj > 1 else np.arange(most)[:, None]
    count = max(math.ceil(len(weights) / 10), 2)  # a child needs two mates
    return weights, cdist(places, places).argsort(axis=1, kind="stable")[:, :count]


def positives(F: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Marks, for each vector in turn, the best point that is not marked yet."""
    good = np.zeros(len(F), dtype=bool)
    for values in _tchebycheff(F - F.min(axis=0), weights[:, None]):
        good[np.where(good, np.inf, values).argmin()] = True
    return good


def _candidates(base: np.ndarray, mates: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    pairs = rng.random((CANDIDATES, len(mates))).argsort(axis=1)[:, :2]
    pairs[0] = 0, 1
    return differential_children(base, mates[pairs[:, 0]], mates[pairs[:, 1]], rng)


def _promising(candidates: np.ndarray, X: np.ndarray, good: np.ndarray) -> int:
    """The first candidate that is classed as good, or else the one that comes closest."""
    if good.all():
        return 0
    classifier = SVC(C=1, gamma=GAMMA, random_state=0)  # pyright: ignore[reportArgumentType]
    scores = classifier.fit(X, good).decision_function(candidates)
    return int(np.where(scores > 0, np.inf, scores).argmax())


def _tchebycheff(shifted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (weights * shifted).max(axis=-1)
