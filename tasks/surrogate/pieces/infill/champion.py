"""Picks two points per refit by polished, damped expected hypervolume improvement, scaled by a
front from which extremes with negligible advantage are removed. A record of promised against
delivered gain discounts candidates that resemble earlier failures in both variables and
predicted objectives. The second pick's reference point moves outwards while extensions pay and
inwards when they do not, and recent over-optimism limits drift from the elites.
"""

import moocore
import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtr


def free_boxes(front, reference):
    """Disjoint boxes that cover the region not dominated by the front."""
    m = front.shape[1]
    L, U = np.full((1, m), -10.0), np.full((1, m), reference)
    for p in front[np.argsort(front[:, -1])]:
        hit = (U > p).all(axis=1)
        lows, ups = [L[~hit]], [U[~hit]]
        l, u = L[hit], U[hit]
        for j in range(m - 1, -1, -1):
            part = l[:, j] < p[j]
            cut = u[part]
            cut[:, j] = p[j]
            lows.append(l[part])
            ups.append(cut)
            l[:, j] = np.maximum(l[:, j], p[j])
        L, U = np.vstack(lows), np.vstack(ups)
        if len(L) > 600:
            keep = np.argsort(-(U - np.maximum(L, -0.2)).prod(axis=1))[:600]
            L, U = L[keep], U[keep]
    table = []
    for j in range(m):
        levels, index = np.unique(np.r_[L[:, j], U[:, j]], return_inverse=True)
        table.append((np.r_[levels, 0.0], index[: len(L)], index[len(L) :]))
    return table


def expected_gain(mu, sd, table, credit):
    volume = 1.0
    for j, (levels, lower, upper) in enumerate(table):
        s = np.maximum(sd[:, j : j + 1], 1e-6)
        t = np.clip((levels - mu[:, j : j + 1]) / s, -1e9, 1e9)
        G = s * (t * ndtr(t) + 0.39894228 * np.exp(-0.5 * np.minimum(t * t, 200)))
        G = credit[j] * G + (1 - credit[j]) * np.maximum(G - G[:, -1:], 0)
        volume = volume * np.maximum(G[:, upper] - G[:, lower], 0)
    return volume.sum(axis=1)


def vary(base, elite, rng):
    n, d = base.shape
    rows, axes, kind = np.arange(n), rng.integers(d, size=n), rng.random((n, 1))
    mask = rng.random((n, d)) < 1.2 / d
    mask[rows, axes] = True
    sigma = np.exp(rng.uniform(np.log(0.015), np.log(0.4), (n, 1)))
    stepped = base + mask * sigma * rng.standard_normal((n, d))
    jumped = base.copy()
    jumped[rows, axes] = rng.uniform(-0.2, 1.2, n)
    borrowed = np.where(rng.random((n, d)) < 0.3, elite[rng.integers(len(elite), size=n)], base)
    return np.where(kind < 0.6, stepped, np.where(kind < 0.83, jumped, borrowed)).clip(0, 1)


def infill(X, F, S, ctx):
    rng, A, Y, d, memory = ctx.rng, ctx.archive_X, ctx.archive_F, ctx.n_var, ctx.memory
    mask = moocore.is_nondominated(Y)
    low, best_F = Y.min(axis=0), Y[mask]
    Z = (best_F - low) / np.maximum(np.ptp(Y, axis=0), 1e-12)
    proper = moocore.is_nondominated(Z + 0.02 * Z.sum(axis=1, keepdims=True))
    span = np.maximum(best_F[proper].max(axis=0), np.quantile(Y[: ctx.n_init], 0.75, axis=0)) - low
    span = np.where(span > 1e-12, span, 1.0)
    # A minimum that was reached repeatedly is probably a true floor.
    credit = np.where((Y - low <= 1e-6 * span).sum(axis=0) > 1, 0.01, 0.45)
    front, elite = (best_F - low) / span, A[mask]
    size = min(ctx.batch, max(2, int(np.ceil((ctx.budget - ctx.n_init) / 20))))

    error, payoff = memory.get("error", 0.03), memory.get("payoff", 0.7)
    failures = [(x, f, 0.85 * w) for x, f, w in memory.get("failures", []) if w > 0.1]
    for x, forecast, promised, extending, table, (a, b, c) in memory.get("pending", []):
        distance = np.linalg.norm(A - x, axis=1)
        if distance.min() > 1e-6:
            continue
        y = Y[distance.argmin()]
        gained = expected_gain(((y - a) / b)[None], np.zeros((1, len(y))), table, c)[0]
        success = min(1.0, gained / max(0.5 * promised, 1e-12))
        error = 0.84 * error + 0.16 * float(np.clip(((y - forecast) / span).max(), 0, 0.4))
        if extending:
            payoff = 0.75 * payoff + 0.25 * success
        if success < 0.9:
            failures.append((x, forecast, 1 - success))
    memory.update(error=error, payoff=payoff, failures=failures)
    if failures:
        bad_X, bad_F, bad_weight = (np.array(part) for part in zip(*failures))
        bad_F = (bad_F - low) / span
    caution = min(3.0, (error / 0.1) ** 2) * (0.3 + ctx.progress) / (0.04 * d)
    chosen, pending = [], []

    def model(points):
        mu, sd = ctx.predict(points)
        gap = cdist(points, A).min(axis=1)
        mu, sd = (mu - low) / span, sd / span
        if not sd.any():
            sd = sd + 0.1 * gap[:, None]
        step = (points - elite[cdist(points, elite).argmin(axis=1)]) ** 2
        drift = step.sum(axis=1) - step.max(axis=1)
        weight = -np.expm1(-((gap / 0.02) ** 2)) / (1 + caution * drift)
        if failures:
            likeness = np.exp(-cdist(mu, bad_F, "sqeuclidean") / 0.15**2
                              - cdist(points, bad_X, "sqeuclidean") / (0.12 * d))
            weight = weight / (1 + 1.5 * likeness @ bad_weight)
        return mu, sd, weight

    def value(points, mu, sd, weight, table):
        score = (expected_gain(mu, sd, table, credit) + 1e-12) * weight
        if chosen:
            score *= -np.expm1(-((cdist(points, np.array(chosen)).min(axis=1) / 0.12) ** 2))
        return score

    C = np.vstack([X, vary(elite[rng.integers(len(elite), size=150)], elite, rng)])
    mu, sd, weight = model(C)
    for pick in range(size):
        extending = pick % 2 == 1 and ctx.progress < 0.8
        table = free_boxes(front, 1.3 + 0.7 * payoff if extending else 1.2)
        boldness = (0.7 + 0.3 * payoff if extending else 0.6) - 0.3 * ctx.progress
        score = value(C, mu, boldness * sd, weight, table)
        for leaders in (8, 5, 3, 2):
            new = vary(C[rng.choice(np.argsort(-score)[:leaders], size=50)], elite, rng)
            new_mu, new_sd, new_weight = model(new)
            score = np.r_[score, value(new, new_mu, boldness * new_sd, new_weight, table)]
            C, mu, sd = np.vstack([C, new]), np.vstack([mu, new_mu]), np.vstack([sd, new_sd])
            weight = np.r_[weight, new_weight]
        best = int(score.argmax())
        promised = expected_gain(mu[[best]], boldness * sd[[best]], table, credit)[0]
        chosen.append(C[best].copy())
        pending.append((chosen[-1], low + span * mu[best], promised, extending, table, (low, span, credit)))
        front = np.vstack([front, np.maximum(mu[best], -5)])
    memory["pending"] = pending
    return np.array(chosen)
