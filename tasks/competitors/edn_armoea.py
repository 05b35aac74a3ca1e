"""EDN-ARMOEA (Guo, Wang, Gao, Jin, Ding and Chai, 2022): AR-MOEA on a network with dropout.

The training set is as large as the starting sample.
"""

from typing import Any

import moocore
import numpy as np
from scipy.spatial.distance import cdist

from .assisted import (
    clusters,
    crossed,
    fill_by_angle,
    fronts,
    latin_hypercube,
    least_of_each,
    mutated,
    weight_vectors,
    whole_fronts,
)
from .common import Oracle, start

POPULATION = 50
GENERATIONS = 19
BATCH = 3
DIVERSITY_LOSS = 0.05
"""If the share of valid vectors falls by this much, uncertainty chooses the batch."""

FIRST_STEPS, LATER_STEPS = 80_000, 8_000
UNITS = 40
KEPT_INPUTS = 0.8
"""Dropout keeps this share of the inputs, and half of the first layer's units."""
LEARNING_RATE = 0.01
WEIGHT_DECAY = 1e-7
PASSES = 100
_BLOCK = 2_500
"""Dropout is drawn for about this many rows at once."""


def solve(instance: dict[str, Any], rng: np.random.Generator, oracle: Oracle) -> np.ndarray:
    record, size = start(instance, oracle)
    n_var, n_obj = instance["n_var"], instance["n_obj"]
    weights, network = weight_vectors(n_obj, POPULATION), Network(n_var, n_obj, rng)
    sample = record.evaluate(latin_hypercube(size, n_var, rng))
    training, old_ratio = (sample.X, sample.F), None
    network.train(*training, FIRST_STEPS)
    while record.used < record.budget:
        network.train(*training, LATER_STEPS)
        X = rng.random((POPULATION, n_var))
        F, doubt = network.predict(X)
        guide = Guide(weights, F, rng)
        old_ratio = guide.ratio if old_ratio is None else old_ratio
        X, F, doubt = _search(X, F, doubt, network, guide, rng)
        diverse, old_ratio = old_ratio - guide.ratio < DIVERSITY_LOSS, guide.ratio
        losses = np.linalg.norm(F, axis=1) if diverse else -doubt
        new = record.evaluate(X[least_of_each(clusters(F, BATCH, rng), losses)])
        training = _training_set(record.X[: record.used], record.F[: record.used], len(new), size)
    return np.arange(record.used)


def _training_set(
    X: np.ndarray, F: np.ndarray, n_new: int, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """The newest points and a spread of the others, with objectives relative to the best seen."""
    F, n_old = F - F.min(axis=0), len(F) - n_new
    spread = np.sort(fill_by_angle(F[n_old:], F[:n_old], size - n_new))
    rows = np.concatenate([spread, np.arange(n_old, len(F))])
    return X[rows], F[rows]


def _search(
    X: np.ndarray,
    F: np.ndarray,
    doubt: np.ndarray,
    network: "Network",
    guide: "Guide",
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """AR-MOEA on the predictions."""
    for _ in range(GENERATIONS):
        worth = worths(guide.distances(F))
        first, second = rng.integers(POPULATION, size=(2, POPULATION))
        parents = X[np.where(worth[second] > worth[first], second, first)]
        children = mutated(crossed(parents, rng), rng)
        predicted, uncertainty = network.predict(children)
        guide.update(predicted)
        X, F = np.vstack([X, children]), np.vstack([F, predicted])
        rows, last = whole_fronts(fronts(F), POPULATION)
        distances, left = guide.distances(F[last]), np.arange(len(last))
        while len(rows) + len(left) > POPULATION:
            left = np.delete(left, worths(distances[left]).argmin())
        guide.stretch_to(F)
        rows = np.sort(np.concatenate([rows, last[left]]))
        X, F, doubt = X[rows], F[rows], np.concatenate([doubt, uncertainty])[rows]
    return X, F, doubt


def worths(distances: np.ndarray) -> np.ndarray:
    """How much IGD-NS rises without each point. Rows are points, and columns reference points."""
    count, columns = len(distances), np.arange(distances.shape[1])
    nearest, others = distances.argmin(axis=0), distances.copy()
    others[nearest, columns] = np.inf
    runner_up = others.argmin(axis=0)
    idle_cost = distances.min(axis=1)
    idle_cost[nearest] = 0
    takes_over = np.zeros((count, count))
    takes_over[nearest, runner_up] = 1
    detours = others[runner_up, columns] - distances[nearest, columns]
    return np.bincount(nearest, detours, count) - takes_over @ idle_cost - idle_cost


class Guide:
    """AR-MOEA's reference points, and the archive of predictions that they adapt to."""

    def __init__(self, weights: np.ndarray, F: np.ndarray, rng: np.random.Generator) -> None:
        self._weights, self._references, self._rng = weights, weights, rng
        self._archive = F[moocore.is_nondominated(F)]
        self._lower, self._upper = self._archive.min(axis=0), self._archive.max(axis=0)
        self.ratio = 0.0
        """The share of the weight vectors that are valid."""
        self.update(F)

    def update(self, F: np.ndarray) -> None:
        archive = np.unique(np.vstack([self._archive, F]), axis=0)
        self._archive = archive = archive[moocore.is_nondominated(archive)]
        self._lower = np.minimum(self._lower, archive.min(axis=0))
        if len(archive) == 1:
            self._references, self.ratio = self._weights, 0.0
            return
        vectors, shifted = self._weights * (self._upper - self._lower), archive - self._lower
        distances = self._adjusted(shifted, vectors)
        members = np.unique(distances.argmin(axis=0))
        valid = vectors[np.unique(distances[members].argmin(axis=1))]
        others = np.setdiff1d(np.arange(len(archive)), members)
        added = fill_by_angle(shifted[members], shifted[others], 3 * len(vectors) - len(members))
        members = np.union1d(members, others[added])
        self._archive, shifted = archive[members], shifted[members]
        added = fill_by_angle(valid, shifted, len(vectors) - len(valid))
        self._references, self.ratio = np.vstack([valid, shifted[added]]), len(valid) / len(vectors)

    def stretch_to(self, F: np.ndarray) -> None:
        upper = F.max(axis=0)
        self._upper = np.where(upper - self._lower < 1e-6, 1, upper)

    def distances(self, F: np.ndarray) -> np.ndarray:
        return self._adjusted(F - self._lower, self._references)

    def _adjusted(self, points: np.ndarray, references: np.ndarray) -> np.ndarray:
        """Distances, with each reference point slid along its line to the point nearest that."""
        zero = ~points.any(axis=1, keepdims=True)
        points = np.where(zero, self._rng.uniform(0, 1e-6, points.shape), points)
        lengths = np.linalg.norm(references, axis=1, keepdims=True)
        directions = references / np.where(lengths > 0, lengths, 1)
        along = points @ directions.T
        nearest = ((points**2).sum(axis=1, keepdims=True) - along**2).argmin(axis=0)
        return cdist(points, directions * along[nearest, np.arange(len(references)), None])


class Network:
    """A layer of ReLU and one of tanh. Dropout stays on in prediction, as the source of doubt.

    Samples are columns. A layer's last column is its bias, which meets a row of ones. Single
    precision is faster, and its rounding is far below the noise of the dropout.
    """

    def __init__(self, n_var: int, n_obj: int, rng: np.random.Generator) -> None:
        self._rng = rng
        self._layers = [
            rng.normal(0, inputs**-0.5, (outputs, inputs + 1)).astype(np.float32)
            for inputs, outputs in [(n_var, UNITS), (UNITS, UNITS), (UNITS, n_obj)]
        ]
        self._layers[0][:, -1] = 0.1 / UNITS**0.5
        self._layers[2][:, -1] = rng.normal(0, n_obj**-0.5, n_obj)
        self._x_middle, self._x_reach = np.zeros(n_var), np.ones(n_var)
        self._y_middle, self._y_reach = np.zeros(n_obj), np.ones(n_obj)

    def train(self, X: np.ndarray, F: np.ndarray, steps: int) -> None:
        """Go on from the present weights, with batches of as many rows as there are variables."""
        (self._x_middle, self._x_reach), (self._y_middle, self._y_reach) = _span(X), _span(F)
        X, F = (X - self._x_middle) / self._x_reach, (F - self._y_middle) / self._y_reach
        batch = X.shape[1]
        block = max(_BLOCK // batch, 1)
        for done in range(0, steps, block):
            count = min(block, steps - done)
            rows = self._rng.uniform(0, len(X) - 1, (count, batch)).round().astype(int)
            self._descend(*self._dropout(X[rows].mT), F[rows].mT.astype(np.float32, order="C"))
            for layer in self._layers:
                layer[:, :-1] *= (1 - WEIGHT_DECAY / batch) ** count

    def predict(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean of many passes, and their deviation averaged over the objectives."""
        scaled = ((X - self._x_middle) / self._x_reach).T
        inputs, masks = self._dropout(np.broadcast_to(scaled, (PASSES, *scaled.shape)))
        first, second, third = self._layers
        hidden = first @ inputs
        masks *= np.maximum(hidden, 0, out=hidden)
        np.matmul(second[:, :-1], masks, out=hidden)
        hidden += second[:, -1:]
        tanh = np.tanh(hidden, out=hidden)
        F = (third[:, :-1] @ tanh + third[:, -1:]).mT * self._y_reach + self._y_middle
        return F.mean(axis=0), F.std(axis=0).mean(axis=1)

    def _dropout(self, batches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each batch's thinned inputs above a row of ones, and the masks of its ReLU layer."""
        count, n_var, size = batches.shape
        inputs = np.ones((count, n_var + 1, size), dtype=np.float32)
        inputs[:, :-1] = batches * (self._rng.random(batches.shape) < KEPT_INPUTS) / KEPT_INPUTS
        kept = self._rng.integers(2, size=(count, UNITS, size), dtype=bool)
        return inputs, kept * np.float32(2)

    def _descend(self, inputs: np.ndarray, masks: np.ndarray, targets: np.ndarray) -> None:
        """A gradient step for each batch. Most of a run's time goes on the calls in this loop."""
        first, second, third = self._layers
        back_second, back_third = second.T[:-1], third.T[:-1]
        relu_and_ones, tanh_and_ones = np.ones((2, UNITS + 1, inputs.shape[2]), dtype=np.float32)
        relu, tanh, rate = relu_and_ones[:-1], tanh_and_ones[:-1], LEARNING_RATE / inputs.shape[2]
        for batch, gate, target in zip(inputs, masks, targets, strict=True):
            first.dot(batch, out=relu)
            gate *= relu > 0
            relu *= gate
            np.tanh(second.dot(relu_and_ones), out=tanh)
            at_output = (third.dot(tanh_and_ones) - target) * rate
            at_tanh = back_third.dot(at_output) * (1 - tanh * tanh)
            at_relu = (back_second @ at_tanh) * gate
            third -= at_output.dot(tanh_and_ones.T)
            second -= at_tanh.dot(relu_and_ones.T)
            first -= at_relu.dot(batch.T)


def _span(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle and half the range of each column. A constant one is only centred."""
    reach = np.ptp(values, axis=0) / 2
    return values.min(axis=0) + reach, np.where(reach > 0, reach, 1)
