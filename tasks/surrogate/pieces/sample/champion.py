"""A stratified design that includes both bounds of every variable, with rows graded from fairly
central to peripheral. Column swaps remove correlations among linear and quadratic effects while
keeping that ladder of radii. Curvature is then supported by many runs, and effects near the
edges are observed from the start.
"""

import numpy as np


def sample(ctx):
    n, d, rng = ctx.n_init, ctx.n_var, ctx.rng
    if n < 4:
        return rng.random((n, d))
    levels = 2 * (np.arange(n)[:, None] + rng.uniform(0.1, 0.9, (n, d))) / n - 1
    levels[0], levels[-1] = -1.0, 1.0

    # Early rows tend to receive the inner levels, late rows the outer ones.
    Z = np.empty((n, d))
    for k in range(d):
        rows = np.argsort(np.linspace(0, 1, n) + 0.35 * rng.standard_normal(n))
        Z[rows, k] = levels[np.argsort(np.abs(levels[:, k])), k]
    average = (Z**2).mean()
    ladder = average * (1 + 0.75 * np.linspace(-1, 1, n))
    weight = np.full((2 * d, 2 * d), 0.5)
    weight[:d, :d], weight[d:, d:] = 1.0, 0.15
    np.fill_diagonal(weight, 0.0)

    def cost():
        square = Z * Z
        B = np.hstack([Z, square])
        B -= B.mean(axis=0)
        B /= np.maximum(np.linalg.norm(B, axis=0), 1e-12)
        radial = ((square.mean(axis=1) - ladder) ** 2).mean() / average**2
        return (weight * (B.T @ B) ** 2).sum() / d + 3.0 * radial

    best = cost()
    for a, b, k in zip(*rng.integers(n, size=(2, 2000)), rng.integers(d, size=2000)):
        Z[a, k], Z[b, k] = Z[b, k], Z[a, k]
        value = cost()
        if value < best:
            best = value
        else:
            Z[a, k], Z[b, k] = Z[b, k], Z[a, k]
    return np.clip((Z + 1) / 2, 0, 1)
