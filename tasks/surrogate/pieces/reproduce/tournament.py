"""Binary tournaments on position, then simulated binary crossover and polynomial mutation."""

import numpy as np

CROSSOVER_INDEX = 20.0
MUTATION_INDEX = 20.0


def reproduce(X, F, S, ctx):
    # The population comes best first, so the lower position wins.
    first, second = ctx.rng.integers(len(X), size=(2, 2, ctx.pop_size)).min(axis=0)
    return mutate(crossover(X[first], X[second], ctx.rng), ctx.rng)


def crossover(first, second, rng):
    """Simulated binary crossover, one child for each pair."""
    u, choice = rng.random((2, *first.shape))
    spread = np.where(u <= 0.5, 2 * u, 1 / (2 - 2 * u)) ** (1 / (CROSSOVER_INDEX + 1))
    spread = np.where(choice < 0.5, 1, np.where(choice < 0.75, spread, -spread))
    return (first + second) / 2 + spread * (first - second) / 2


def mutate(X, rng):
    """Polynomial mutation of one variable in each row, on average."""
    X = X.clip(0, 1)
    chosen = rng.random(X.shape) < 1 / X.shape[1]
    x = X[chosen]
    u, down = rng.random(len(x)), rng.random(len(x)) < 0.5
    power = MUTATION_INDEX + 1
    step = 1 - (u + (1 - u) * np.where(down, 1 - x, x) ** power) ** (1 / power)
    X[chosen] = x + np.where(down, -step, step)
    return X
