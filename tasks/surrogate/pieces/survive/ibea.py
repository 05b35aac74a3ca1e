"""IBEA selection: drop the worst in additive epsilon fitness, one at a time."""

import numpy as np

KAPPA = 0.05


def survive(X, F, S, ctx):
    pressure = pressures(F)
    burden = pressure.sum(axis=0)
    for _ in range(len(F) - ctx.pop_size):
        worst = burden.argmax()
        burden -= pressure[worst]  # a dropped point no longer presses on the others
        burden[worst] = -np.inf
    kept = np.flatnonzero(burden > -np.inf)
    return kept[burden[kept].argsort()]


def pressures(F):
    """Entry (i, j) is large when point i dominates point j, or nearly does."""
    F = (F - F.min(axis=0)) / np.maximum(np.ptp(F, axis=0), 1e-12)
    epsilon = F[:, :1] - F[:, 0]
    for column in F.T[1:]:
        np.maximum(epsilon, column[:, None] - column, out=epsilon)
    epsilon /= -KAPPA * np.maximum(np.abs(epsilon).max(axis=0), 1e-12)
    return np.exp(epsilon, out=epsilon)
