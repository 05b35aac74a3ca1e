"""Each member mates with one of like objective direction, by SBX and polynomial mutation."""

import numpy as np

NEIGHBOURS = 10
CROSSOVER_INDEX = 20.0
MUTATION_INDEX = 20.0


def reproduce(X, F, S, ctx):
    F = (F - F.min(axis=0)) / np.maximum(np.ptp(F, axis=0), 1e-12)
    directions = F / np.maximum(np.linalg.norm(F, axis=1, keepdims=True), 1e-12)
    nearest = (-directions @ directions.T).argsort(axis=1)[:, :NEIGHBOURS]
    members = np.arange(ctx.pop_size) % len(X)
    mates = nearest[members, ctx.rng.integers(nearest.shape[1], size=ctx.pop_size)]
    return mutate(crossover(X[members], X[mates], ctx.rng), ctx.rng)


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
