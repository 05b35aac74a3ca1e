"""DISK (Zhang, Wang, Sun and Pang, 2025): Kriging, with a dominance that favours likely regions.

The population is as large as the starting sample.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from ..constrained.loop import Record
from .assisted import (
    angles,
    crossed,
    fill_by_angle,
    fronts,
    latin_hypercube,
    mutated,
    weight_vectors,
    whole_fronts,
)
from .common import Oracle, start, thinned
from .kriging import FIRST_THETA, Kriging

GENERATIONS = 60
BATCH = 5
PATIENCE = 10
"""After this many rounds in a row that found no new point, random ones are evaluated."""
_SAME_POINT = 1e-50
_LEAST_RANGE = 1e-9

Density = Callable[[np.ndarray], np.ndarray]


def solve(instance: dict[str, Any], rng: np.random.Generator, oracle: Oracle) -> np.ndarray:
    record, size = start(instance, oracle)
    X = record.evaluate(latin_hypercube(size, instance["n_var"], rng)).X
    models, idle = Models(record), 0
    while (before := record.used) < record.budget:
        models.fit()
        density = density_of(record.X[:before], record.F[:before])
        X = _search(X, models, density, rng)
        candidates = X[_is_new(X, record)]
        idle = 0 if len(candidates) else idle + 1
        if not idle:
            _infill(candidates, models, density, record)
            if record.used < record.budget and not _advanced(record, before):
                _explore(X, models, record, rng)
        elif idle >= PATIENCE:
            record.evaluate(rng.random((BATCH, instance["n_var"])))
        F = record.F[: record.used]
        X = record.X[survivors(F, fronts(F), size)]
    return np.arange(record.used)


class Models:
    """A Kriging model of each objective, on the whole record."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._thetas = [np.full(record.X.shape[1], FIRST_THETA)] * record.F.shape[1]
        self._models: list[Kriging] = []

    def fit(self) -> None:
        """Repeated points and values are left out, except the value that stands in for failure."""
        record, used = self._record, self._record.used
        X, failed = record.X[:used], ~record.valid[:used]
        distinct, self._models = _is_first(X), []
        for y, theta in zip(record.F[:used].T, self._thetas, strict=True):
            rows = distinct & (_is_first(y.round(100)) | failed)
            self._models.append(Kriging(X[rows], y[rows], theta))
        self._thetas = [model.theta for model in self._models]

    def predict(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means and the variances, with a row for each point."""
        means, variances = np.stack([model.predict(X) for model in self._models], axis=2)
        return means, np.abs(variances)


def density_of(X: np.ndarray, F: np.ndarray) -> Density:
    """The shape of the normal distribution that fits the best points.

    Their covariance is singular unless they outnumber the variables. PlatEMO inverts it all the
    same, which makes most densities zero or infinite, and so does this: the published results on
    UF depend on it.
    """
    first, *others = fronts(F)
    best = X[first if len(first) > 1 else np.concatenate([first, others[0]])]
    try:
        inverse = np.linalg.inv(np.atleast_2d(np.cov(best, rowvar=False)))
    except np.linalg.LinAlgError:
        return lambda points: np.full(len(points), np.nan)

    @np.errstate(all="ignore")
    def density(points: np.ndarray) -> np.ndarray:
        offsets = points - best.mean(axis=0)
        return np.exp(-(offsets @ inverse * offsets).sum(axis=1) / 2)

    return density


def model_fronts(F: np.ndarray, variances: np.ndarray, density: np.ndarray) -> Iterator[np.ndarray]:
    """Each front is the points that the fewest of those left beat, since beating has cycles."""
    means, variances = F.T[:, None], variances.T[:, None]
    with np.errstate(all="ignore"):
        chance = ndtr((means - means.mT) / np.sqrt(variances + variances.mT))
        own, other = chance * density[:, None], (1 - chance) * density
    beats = (own >= other).all(axis=0) & (own > other).any(axis=0)
    beaten = beats.sum(axis=0, dtype=float)
    while (fewest := beaten.min()) < np.inf:
        yield (front := np.flatnonzero(beaten == fewest))
        beaten -= beats[front].sum(axis=0)
        beaten[front] = np.inf


def survivors(F: np.ndarray, ranked: Iterable[np.ndarray], size: int) -> np.ndarray:
    """The best fronts, with the last one cut by angle. The rows keep their order."""
    F = _scaled(F, F)
    rows, last = whole_fronts(ranked, size)
    if not len(rows):
        return last[thinned(angles(F[last], F[last], undefined=np.pi), size)]
    added = last[fill_by_angle(F[rows], F[last], size - len(rows))]
    return np.sort(np.concatenate([rows, added]))


def _search(
    X: np.ndarray, models: Models, density: Density, rng: np.random.Generator
) -> np.ndarray:
    size, (F, variances) = len(X), models.predict(X)
    for _ in range(GENERATIONS):
        children = mutated(crossed(X, rng), rng)
        pairs = zip((X, F, variances), (children, *models.predict(children)), strict=True)
        X, F, variances = map(np.vstack, pairs)
        rows = survivors(F, model_fronts(F, variances, density(X)), size)
        X, F, variances = X[rows], F[rows], variances[rows]
    return X


def _infill(X: np.ndarray, models: Models, density: Density, record: Record) -> None:
    """Evaluate a batch of the best candidates, each far in angle from the front as it then is."""
    F, variances = models.predict(X)
    rows = next(model_fronts(F, variances, density(X))) if len(X) > BATCH else np.arange(len(X))
    if len(rows) <= BATCH:
        record.evaluate(X[rows])
        return
    frame = np.vstack([_front(record.F[: record.used]), F])
    for _ in range(min(BATCH, record.budget - record.used)):
        front = _front(record.F[: record.used])
        pick = fill_by_angle(_scaled(front, frame), _scaled(F[rows], frame), 1)
        record.evaluate(X[rows[pick]])
        rows = np.delete(rows, pick)


def _advanced(record: Record, before: int) -> bool:
    """Whether a point evaluated since `before` dominates one of the front until then."""
    new, old = record.F[before : record.used, None], _front(record.F[:before])
    return bool(((new <= old).all(axis=2) & (new < old).any(axis=2)).any())


def _explore(X: np.ndarray, models: Models, record: Record, rng: np.random.Generator) -> None:
    """Evaluate the most hopeful point in the direction that the front covers least."""
    models.fit()
    size, front = len(X), _front(record.F[: record.used])
    ideal = front.min(axis=0) - np.ptp(front, axis=0) / 10 - 0.1
    weights = weight_vectors(len(ideal), 10 * size)
    gaps = angles(weights, front - ideal, undefined=np.pi).min(axis=1)
    weight = weights[rng.choice(np.flatnonzero(gaps == gaps.max()))]

    def merit(X: np.ndarray) -> np.ndarray:
        F, variances = models.predict(X)
        return (weight * np.abs(F - ideal)).max(axis=1) - 2 * np.sqrt(variances).mean(axis=1)

    merits = merit(X)
    for _ in range(GENERATIONS):
        children = _four_batches(X, rng)
        X, merits = np.vstack([X, children]), np.concatenate([merits, merit(children)])
        rows = np.flatnonzero(_is_first(X))
        rows = rows[merits[rows].argsort(kind="stable")[:size]]
        X, merits = X[rows], merits[rows]
    if _is_new(X[:1], record).all():
        record.evaluate(X[:1])


def _four_batches(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Children by crossover, by DE/current-to-rand/1 twice, and by DE/rand/1."""
    batches = [crossed(X, rng)]
    for from_current in (True, True, False):
        a, b, d = (rng.permutation(X) for _ in range(3))
        scale, rate = rng.choice([0.6, 0.8, 1], (len(X), 1)), rng.choice([0.1, 0.2, 1], (len(X), 1))
        moved = (X + scale * (a - X) if from_current else a) + scale * (b - d)
        batches.append(np.where(rng.random(X.shape) < rate, moved, X))
    return mutated(np.vstack(batches).clip(0, 1), rng).clip(0, 1)


def _front(F: np.ndarray) -> np.ndarray:
    return F[fronts(F)[0]]


def _scaled(F: np.ndarray, frame: np.ndarray) -> np.ndarray:
    return (F - frame.min(axis=0)) / np.maximum(np.ptp(frame, axis=0), _LEAST_RANGE)


def _is_new(X: np.ndarray, record: Record) -> np.ndarray:
    return cdist(X.clip(0, 1), record.X[: record.used]).min(axis=1) > _SAME_POINT


def _is_first(values: np.ndarray) -> np.ndarray:
    first = np.zeros(len(values), dtype=bool)
    first[np.unique(values, axis=0, return_index=True)[1]] = True
    return first
