"""DRLOS-EMCMO (Ming, Gong, Wang and Jin, 2024), as PlatEMO runs it.

It has CCMO's two populations. They choose what to take from each other, and a network chooses
between a genetic operator and differential evolution.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from ..constrained.loop import Points, Record
from .common import Oracle, simulated_binary_crossover, start
from .evolution import fitness, fittest, mutated, tournaments, uniform_points

GENETIC, DIFFERENTIAL = OPERATORS = (1, 2)
EARLY_SHARE = 0.2
"""Of the budget. Until then parents are drawn uniformly, and all children are shared."""
COIN_POPULATIONS = 400
"""A coin chooses the operator for this many populations' worth of evaluations."""
EXPLORATION = 0.05
MOST_RECORDS, SAMPLE = 500, 200
FIRST_STEPS, LATER_STEPS, TRAINING_PERIOD = 80_000, 8_000, 51
UNITS, LEARNING_RATE = 40, 0.01
INPUTS_KEPT, UNITS_KEPT = 0.8, 0.5
_STEPS_AT_ONCE = 1000


@dataclass(frozen=True)
class Population:
    points: Points
    losses: np.ndarray
    """The fitness that each had in the pool from which it was selected."""
    constrained: bool

    @classmethod
    def of(cls, pool: Points, size: int, constrained: bool) -> Self:
        losses = fitness(pool.F, pool.cv if constrained else None)
        rows = fittest(pool.F, losses, size)
        return cls(pool[rows], losses[rows], constrained)

    def select(self, pool: Points) -> Self:
        """As many of the pool as this population has, by its rule."""
        return self.of(pool, len(self.points), self.constrained)

    def welcomes(self, other: Self, children: Points) -> bool:
        """Whether by its rule the other's children would take a third of the other's places."""
        kept = self.select(other.points + children).points
        return 3 * np.isin(kept.ids, children.ids).sum() >= len(kept)

    def half(self, rng: np.random.Generator) -> Points:
        return self.points[rng.permutation(len(self.points))[: len(self.points) // 2]]

    def state(self) -> np.ndarray:
        F = self.points.F
        return np.array([F.sum(axis=1).mean(), self.points.cv.mean(), np.ptp(F, axis=0).sum()])


def solve(instance: dict[str, Any], rng: np.random.Generator, oracle: Oracle) -> np.ndarray:
    record, size = start(instance, oracle)
    main = Population.of(uniform_points(record, size, rng), size, constrained=True)
    helpers = Population.of(uniform_points(record, size, rng), size, constrained=False)
    chooser, early = Chooser(rng), True
    while record.used < record.budget:
        state = main.state()
        operator = chooser.choose(state, informed=record.used > COIN_POPULATIONS * size)
        X = [_children(each, operator, early, record, rng) for each in (main, helpers)]
        children = record.evaluate(np.vstack(X))
        own, theirs = children[: len(X[0])], children[len(X[0]) :]
        takes = early or main.welcomes(helpers, theirs)
        gives = early or helpers.welcomes(main, own)
        main = main.select(main.points + own + (theirs if takes else helpers.half(rng)))
        helpers = helpers.select(helpers.points + theirs + (own if gives else main.half(rng)))
        early = record.used < EARLY_SHARE * record.budget
        chooser.learn(state, operator, main.state())
    return main.points.ids


def _children(
    population: Population, operator: int, early: bool, record: Record, rng: np.random.Generator
) -> np.ndarray:
    X, size = population.points.X, len(population.points)

    def parents() -> np.ndarray:
        rows = rng.integers(size, size=size) if early else tournaments(population.losses, size, rng)
        return X[rows]

    if operator == GENETIC:
        return mutated(simulated_binary_crossover(parents(), rng)[: size // 2], record, rng)
    return mutated(X + (parents() - parents()) / 2, record, rng)


class Chooser:
    """Learns the reward of each operator in each state of the main population."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._records: list[list[float]] = []
        """Four inputs, the state and the operator, and four targets, the reward and next state."""
        self._network: _Network | None = None
        self._age = 0

    def choose(self, state: np.ndarray, informed: bool) -> int:
        if informed and self._network is None:
            self._network = _Network(4, 4, self._rng)
            self._network.train(*self._sample(), FIRST_STEPS)
        elif self._network and self._rng.random() >= EXPLORATION:
            options = np.array([[*state, operator] for operator in OPERATORS])
            return OPERATORS[self._network.guess(options)[:, 0].argmax()]
        return OPERATORS[self._rng.integers(2)]

    def learn(self, before: np.ndarray, operator: int, after: np.ndarray) -> None:
        if len(self._records) < MOST_RECORDS:
            reward = after.sum() - before.sum()  # as in PlatEMO, a rise is rewarded
            self._records.append([*before, operator, reward, *after])
        if self._network:
            self._age += 1
            if self._age % TRAINING_PERIOD == 0:
                inputs, targets = self._sample()
                self._network.train(inputs, targets[:, [0, 0, 0, 0]], LATER_STEPS)

    def _sample(self) -> tuple[np.ndarray, np.ndarray]:
        records = self._rng.permutation(np.array(self._records))[:SAMPLE]
        return records[:, :4], records[:, 4:]


class _Network:
    """A rectified layer and a tanh layer, with dropout in prediction as well as in training."""

    def __init__(self, inputs: int, outputs: int, rng: np.random.Generator) -> None:
        self._rng = rng
        shapes = pairwise([inputs, UNITS, UNITS, outputs])
        self._weights = [rng.normal(0, rows**-0.5, (rows, columns)) for rows, columns in shapes]
        self._biases = [np.full(UNITS, 0.1 * UNITS**-0.5)]
        self._biases += [rng.normal(0, count**-0.5, count) for count in (UNITS, outputs)]
        self._middle, self._reach = np.zeros(inputs), np.ones(inputs)

    @np.errstate(all="ignore")  # a huge constant is not scaled, and may spoil the network
    def train(self, X: np.ndarray, Y: np.ndarray, steps: int) -> None:
        """Plain gradient descent on the squared error, in batches of as many rows as inputs."""
        (self._middle, self._reach), (middle, reach) = _scaling(X), _scaling(Y)
        Y, batch = (Y - middle) / reach, X.shape[1]
        (W1, W2, W3), (b1, b2, b3), ones = self._weights, self._biases, np.ones(batch)
        for _ in range(steps // _STEPS_AT_ONCE):
            rows = np.rint(self._rng.random((_STEPS_AT_ONCE, batch)) * (len(X) - 1)).astype(int)
            for a, kept, target in zip(*self._dropped(X[rows]), Y[rows], strict=True):
                h, t, y = self._forward(a, kept)
                g3 = (y - target) * (LEARNING_RATE / batch)
                g2 = g3.dot(W3.T) * (1 - t * t)
                g1 = g2.dot(W2.T) * np.sign(h) / UNITS_KEPT
                for W, b, below, g in ((W1, b1, a, g1), (W2, b2, h, g2), (W3, b3, t, g3)):
                    W -= below.T.dot(g)
                    b -= ones.dot(g)

    @np.errstate(all="ignore")
    def guess(self, X: np.ndarray) -> np.ndarray:
        """One noisy pass, on the scale of the targets in training."""
        return self._forward(*self._dropped(X))[-1]

    def _dropped(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scaled inputs after dropout, and the factors of dropout for the first layer."""
        inputs = (self._rng.random(X.shape) < INPUTS_KEPT) / INPUTS_KEPT
        units = (self._rng.random((*X.shape[:-1], UNITS)) < UNITS_KEPT) / UNITS_KEPT
        return (X - self._middle) / self._reach * inputs, units

    def _forward(self, a: np.ndarray, kept: np.ndarray) -> tuple[np.ndarray, ...]:
        (W1, W2, W3), (b1, b2, b3) = self._weights, self._biases
        h = np.maximum(a.dot(W1) + b1, 0) * kept
        t = np.tanh(h.dot(W2) + b2)
        return h, t, t.dot(W3) + b3


def _scaling(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What to subtract and divide by for a range of -1 to 1. A constant column stays as it is."""
    reach = np.ptp(columns, axis=0) / 2
    return np.where(reach > 0, columns.min(axis=0) + reach, 0), np.where(reach > 0, reach, 1)
