"""SSDE (Araújo, Farias and Gonçalves, 2024): differential evolution with a self-organising map.

The population and the map are as large as the starting sample. The result is the last population.
"""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from .assisted import differential_children, fronts, whole_fronts
from .common import Oracle, start

EPOCHS = 50
LEARNING_RATE = 0.2
NOISE = 0.001
PATIENCE = 100
"""After this many rounds in a row that chose no candidate, all are evaluated."""


def solve(instance: dict[str, Any], rng: np.random.Generator, oracle: Oracle) -> np.ndarray:
    record, size = start(instance, oracle)
    model = Map(size, instance["n_var"], instance["n_obj"], rng)
    population = samples = record.evaluate(rng.random((size, instance["n_var"])))
    idle = 0
    while record.used < record.budget:
        if len(samples) >= size:
            model.train(np.hstack([record.X[samples.ids], record.F[samples.ids]]))
            samples = samples[:0]
        base, a, b = population.X[rng.integers(size, size=(3, size))]
        candidates = differential_children(base, a, b, rng)
        kept = survivors(np.vstack([record.F[population.ids], model.predict(candidates)]), size)
        idle = 0 if kept[size:].any() else idle + 1
        if not idle:
            new = record.evaluate(candidates[kept[size:]])
            places = np.arange(size)
            places[np.flatnonzero(~kept[:size])[: len(new)]] = size + np.arange(len(new))
            population = (population + new)[places]
        elif idle < PATIENCE:
            new = population
        else:
            new = record.evaluate(candidates)
            pool = population + new
            population = pool[survivors(pool.F, size)]
        samples += new
    return population.ids


class Map:
    """Nodes on a line. Each holds a decision vector, followed by its objectives."""

    def __init__(self, size: int, n_var: int, n_obj: int, rng: np.random.Generator) -> None:
        self._n_var, self._rng = n_var, rng
        self._nodes = rng.normal(0.5, NOISE, (size, n_var + n_obj))
        self._marked = np.zeros(size, dtype=bool)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The objectives of each point's nearest node, which is marked as being in use."""
        winners = cdist(X, self._nodes[:, : self._n_var]).argmin(axis=1)
        self._marked[winners] = True
        return self._nodes[winners, self._n_var :]

    def train(self, samples: np.ndarray) -> None:
        if self._marked.any() and not self._marked.all():
            self._renew()
        self._marked[:] = False
        nodes, size = self._nodes, len(self._nodes)
        apart = np.abs(np.arange(size)[:, None] - np.arange(size))
        wins = np.zeros(size)
        for epoch in range(1, EPOCHS + 1):
            decay = np.exp(-wins / len(samples))
            pulls = LEARNING_RATE * decay * np.exp(-apart) * (apart < size * decay)
            for sample in self._rng.permutation(samples):
                winner = np.square((sample - nodes)[:, : self._n_var]).sum(axis=1).argmin()
                if not wins[winner]:
                    nodes[winner] = sample
                wins[winner] = min(wins[winner] + 1, epoch)
                nodes += pulls[winner, :, None] * (sample - nodes)

    def _renew(self) -> None:
        """Put each unmarked node midway between two others.

        The draw is of places among the marked nodes. As in PlatEMO, those are then read as places
        in the whole map.
        """
        F, nodes = self._nodes[self._marked, self._n_var :], self._nodes
        distances = np.zeros(len(F))
        for front in fronts(F):
            distances[front] = crowding(F[front])
        weights = 1 + distances.argsort(kind="stable").argsort()
        pairs = self._rng.choice(len(F), (2, len(nodes) - len(F)), p=weights / weights.sum())
        nodes[~self._marked] = self._rng.normal(nodes[pairs].mean(axis=0), NOISE)
        nodes[:, : self._n_var] = nodes[:, : self._n_var].clip(0, 1)


def survivors(F: np.ndarray, size: int) -> np.ndarray:
    """Marks NSGA-II's choice. Ties go to the earlier row."""
    rows, last = whole_fronts(fronts(F), size)
    roomiest = last[(-crowding(F[last])).argsort(kind="stable")[: size - len(rows)]]
    return np.isin(np.arange(len(F)), np.concatenate([rows, roomiest]))


def crowding(F: np.ndarray) -> np.ndarray:
    """The crowding distances within one front. All are infinite if an objective is constant."""
    distances = np.zeros(len(F))
    for values in F.T:
        order, extent = values.argsort(kind="stable"), np.ptp(values)
        gaps = values[order[2:]] - values[order[:-2]]
        distances[order[1:-1]] += gaps / extent if extent else np.inf
        distances[order[[0, -1]]] = np.inf
    return distances
