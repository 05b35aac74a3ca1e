"""Each member mates with a neighbour in objective space, by SBX and polynomial mutation."""

import numpy as np
from scipy.spatial.distance import cdist

NEIGHBOURS = 10
LOCAL_MATING = 0.9
CROSSOVER_INDEX = 20.0
MUTATION_INDEX = 20.0


def reproduce(population, ctx):
    n, rng = len(population), ctx.rng
    F = population.F / np.maximum(np.ptp(population.F, axis=0), 1e-12)
    nearest = cdist(F, F).argsort(axis=1)[:, :NEIGHBOURS]
    members = np.arange(ctx.size) % n
    near = nearest[members, rng.integers(nearest.shape[1], size=ctx.size)]
    mates = np.where(rng.random(ctx.size) < LOCAL_MATING, near, rng.integers(n, size=ctx.size))
    children = crossover(population.X[members], population.X[mates], rng)
    return mutate(children, ctx.lower, ctx.upper, rng)


def crossover(first, second, rng):
    """Simulated binary crossover, one child for each pair."""
    u, choice = rng.random((2, *first.shape))
    spread = np.where(u <= 0.5, 2 * u, 1 / (2 - 2 * u)) ** (1 / (CROSSOVER_INDEX + 1))
    spread = np.where(choice < 0.5, 1, np.where(choice < 0.75, spread, -spread))
    return (first + second) / 2 + spread * (first - second) / 2


def mutate(X, lower, upper, rng):
    """Polynomial mutation of one variable in each row, on average."""
    X = X.clip(lower, upper)
    rows, columns = np.nonzero((rng.random(X.shape) < 1 / X.shape[1]) & (upper > lower))
    x, low, high = X[rows, columns], lower[columns], upper[columns]
    u, down = rng.random(len(x)), rng.random(len(x)) < 0.5
    room = np.where(down, x - low, high - x) / (high - low)
    power = MUTATION_INDEX + 1
    step = 1 - (u + (1 - u) * (1 - room) ** power) ** (1 / power)
    X[rows, columns] = x + np.where(down, -step, step) * (high - low)
    return X
