"""Constraints are ignored for a quarter of the run, longer if the best values still improve.
Violation then becomes an extra objective for infeasible points undominated by feasible ones,
under a shrinking, lightly damped tolerance. The end is strict.
"""

import numpy as np


def pushing(pool, state, progress):
    """Constraints are ignored until the unconstrained best values stop improving."""
    if state.get("pushed"):
        return False
    log = state.setdefault("ideals", [])
    ideal = np.append(pool.F.min(axis=0), pool.F.sum(axis=1).min())
    log.append((progress, ideal))
    earlier = [value for time, value in log if time <= progress - 0.05]
    spread = np.ptp(pool.F[: max(2, len(pool) // 2)], axis=0) + 1e-12
    still = bool(earlier) and ((earlier[-1] - ideal) < 0.01 * np.append(spread, spread.sum())).all()
    state["pushed"] = progress >= 0.35 or (progress >= 0.25 and still)
    return not state["pushed"]


def handle_constraints(pool, ctx):
    if ctx.progress >= 0.95:
        return pool.F, pool.cv
    state = ctx.memory.setdefault("damped_band_state", {})
    if pushing(pool, state, ctx.progress) or not pool.cv.any():
        return pool.F, np.zeros(len(pool))
    excess = np.maximum(pool.G, 0)
    seen = excess.sum(axis=0) / np.maximum((excess > 0).sum(axis=0), 1)
    old = state.get("scale", seen)
    old = np.where(old > 0, old, seen)
    state["scale"] = np.where(seen > 0, old**0.9 * seen**0.1, old)
    infeasible = pool.cv > 0
    v = (excess / np.maximum(state["scale"], 1e-12)).sum(axis=1)
    v = np.where(infeasible, np.maximum(v, 1e-15), 0.0)
    beaten = (pool.F[~infeasible][None] <= pool.F[:, None]).all(axis=2).any(axis=1)
    promising = infeasible & ~beaten
    level = 0.0
    if promising.any():
        level = np.quantile(v[promising], float(np.clip(1.45 - 1.3 * ctx.progress, 0.2, 1)))
    # The level may fall only gradually, which stops the quantile from ratcheting.
    level = state["level"] = max(level, min(0.7 * state.get("level", 0.0), 1.5 * level))
    return np.column_stack([pool.F, v]), np.where(promising & (v <= level), 0.0, v)
