"""The main and the helper population each breed half of the children, and never interbreed."""

import numpy as np

CROSSOVER_INDEX = 20.0
MUTATION_INDEX = 20.0


def reproduce(population, ctx):
    if ctx.generation == 0:  # the helper population's own random start
        return ctx.rng.uniform(ctx.lower, ctx.upper, (ctx.size, len(ctx.lower)))
    helpers, half = ctx.memory.get("helpers", population), ctx.size // 2
    return np.vstack([breed(population, ctx.size - half, ctx), breed(helpers, half, ctx)])


def breed(parents, count, ctx):
    # Both populations come best first, so the lower position wins a tournament.
    first, second = ctx.rng.integers(len(parents), size=(2, 2, count)).min(axis=0)
    children = crossover(parents.X[first], parents.X[second], ctx.rng)
    return mutate(children, ctx.lower, ctx.upper, ctx.rng)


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
