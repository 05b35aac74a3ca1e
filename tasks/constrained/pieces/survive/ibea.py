"""IBEA selection: by violation, then by dropping the worst in additive epsilon fitness."""

import numpy as np

KAPPA = 0.05


def survive(pool, objectives, violation, ctx):
    cutoff = np.sort(violation)[: ctx.size][-1]
    rows = np.flatnonzero(violation <= cutoff)
    pressure = pressures(objectives[rows])
    burden = pressure.sum(axis=0)
    # Only points at the cutoff may be dropped. A dropped point no longer presses on the others.
    at_risk = np.where(violation[rows] == cutoff, burden, -np.inf)
    kept = np.ones(len(rows), dtype=bool)
    for _ in range(len(rows) - ctx.size):
        worst = at_risk.argmax()
        at_risk -= pressure[worst]
        at_risk[worst], kept[worst] = -np.inf, False
    rows, burden = rows[kept], (kept @ pressure)[kept]
    return pool[rows[np.lexsort((burden, violation[rows]))]]


def pressures(F):
    """Entry (i, j) is large when point i dominates point j, or nearly does."""
    F = (F - F.min(axis=0)) / np.maximum(np.ptp(F, axis=0), 1e-12)
    epsilon = F[:, :1] - F[:, 0]
    for column in F.T[1:]:
        np.maximum(epsilon, column[:, None] - column, out=epsilon)
    epsilon /= -KAPPA * np.maximum(np.abs(epsilon).max(axis=0), 1e-12)
    return np.exp(epsilon, out=epsilon)
