"""Gaussian processes with additive, edge and varying-trend terms model the objectives both
directly and as a radius and a direction. The origin, objective scaling, norm and power
transform of the radius are learned continuously by marginal likelihood, so that the radius
becomes a simple function that isolates convergence from front position. Leave-one-out errors
weight the two views, and their disagreement adds to the uncertainty.
"""

import numpy as np
from scipy.linalg import cho_solve, solve_triangular
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

KNOTS = np.linspace(0, 1, 12)


def features(X):
    """Additive features, and the slopes and curvatures that may vary from place to place."""
    n, d = X.shape
    z = 2 * X - 1
    quad = 1.5 * z * z - 0.5
    bowl = quad.sum(axis=1) / np.sqrt(d)
    x = X.clip(0, 1)[:, :, None]
    bumps = np.concatenate([np.exp(-0.5 * ((x - KNOTS) / 0.085) ** 2),
                            np.exp(-x / 0.03), np.exp((x - 1) / 0.03)], axis=2)
    return np.column_stack([z, bumps.reshape(n, -1), quad, bowl]), np.column_stack([z, quad, bowl])


def prior(d, rough):
    """Logs of d scales, d slopes, d wiggles, quad, bowl, 3 varying terms, amplitude, noise."""
    if rough:
        blocks, spreads = (1.0 / d, 0.3 / d, 0.003 / d), (1.4, 0.7, 0.8)
        rest = [0.2 / d, 0.1, 0.1 / d, 0.1 / d, 0.03, 1.5, 2e-3]
    else:
        blocks, spreads = (1.3 / d, 1.0 / d, 0.03 / d), (1.4, 1.3, 2.0)
        rest = [0.5 / d, 0.15, 0.1 / d, 0.1 / d, 0.03, 0.7, 1e-3]
    centre = np.log(np.r_[np.repeat(blocks, d), rest])
    cov = np.diag(np.r_[np.repeat(spreads, d), 1.5, 1.5, 1.8, 1.8, 1.8, 1.5, 2.5] ** 2)
    for block, common in enumerate((1.2, 1.5, 1.0)):
        part = slice(block * d, (block + 1) * d)
        cov[part, part] += common**2
    return centre, np.linalg.inv(cov)


def matern(r, rough):
    """The correlation, and minus its derivative in the squared distance."""
    decay = np.exp(-r)
    if rough:
        return (1 + r) * decay, decay / 2
    return (1 + r + r * r / 3) * decay, (1 + r) * decay / 6


def fit(X, P, T, D, values, rough, belief, previous, calls):
    """Parameters, a posterior and leave-one-out predictions, in the units of the values."""
    n, d = X.shape
    mean, scale = values.mean(), max(values.std(), 1e-12)
    y, eye = (values - mean) / scale, np.eye(n)
    centre, precision = belief
    lower, upper = np.full(len(centre), -13.0), np.r_[np.full(len(centre) - 1, 4.0), -0.5]
    group = np.r_[d + np.arange(d), 2 * d + np.repeat(np.arange(d), len(KNOTS) + 2),
                  np.full(d, 3 * d), 3 * d + 1]
    varying = np.r_[np.full(d, 3 * d + 2), np.full(d, 3 * d + 3), 3 * d + 4]

    def build(v):
        link, slope = matern(np.sqrt(5 * (D @ v[:d])).reshape(n, n), rough)
        gate = v[-2] + (T * v[varying]) @ T.T
        K = link * gate + (P * v[group]) @ P.T + 2.0 + (v[-1] + 1e-7) * eye
        return np.linalg.cholesky(K), link, slope * gate

    def loss(p):
        v = np.exp(p)
        L, link, slope = build(v)
        inverse = cho_solve((L, True), eye, check_finite=False)
        alpha = inverse @ y
        W = 0.5 * (inverse - np.outer(alpha, alpha))
        G = W * link
        grad = np.bincount(group, weights=((W @ P) * P).sum(axis=0), minlength=len(p))
        grad += np.bincount(varying, weights=((G @ T) * T).sum(axis=0), minlength=len(p))
        grad[:d] = -5 * ((W * slope).ravel() @ D)
        grad[-2], grad[-1] = G.sum(), np.trace(W)
        pull = precision @ (p - centre)
        value = 0.5 * y @ alpha + np.log(L.diagonal()).sum() + 0.5 * (p - centre) @ pull
        return value, grad * v + pull

    if previous is None:
        previous, calls = centre, 30
    try:
        p = minimize(loss, np.clip(0.88 * previous + 0.12 * centre, lower, upper), jac=True,
                     method="L-BFGS-B", bounds=list(zip(lower, upper)),
                     options=dict(maxiter=calls, maxfun=calls, ftol=1e-4)).x
    except np.linalg.LinAlgError:
        p = centre
    if not np.isfinite(p).all():
        p = centre
    v = np.exp(p)
    whiten = solve_triangular(build(v)[0], eye, lower=True, check_finite=False).T
    target, stretch = y @ whiten, np.sqrt(5 * v[:d])
    U, additive, gated = X * stretch, (P * v[group]).T, (T * v[varying]).T
    held_out = values - scale * (whiten @ target) / (whiten**2).sum(axis=1)

    def posterior(points, Q, R):
        link = matern(cdist(points * stretch, U), rough)[0]
        links = (link * (v[-2] + R @ gated) + Q @ additive + 2.0) @ whiten
        total = v[-2] + 2.0 + (Q * Q) @ v[group] + (R * R) @ v[varying]
        left = np.maximum(total - (links**2).sum(axis=1), 0)
        return mean + scale * (links @ target), scale**2 * left

    return p, posterior, held_out


def gather(models, points, Q, R):
    parts = np.array([model(points, Q, R) for model in models])
    return parts[:, 0].T, parts[:, 1].T


def unpack(charts, m):
    """Rows hold m log scalings, m origin offsets, the log norm order and the power."""
    logs = charts[:, :m]
    stretch = np.exp(logs - logs.mean(axis=1, keepdims=True))
    return stretch, charts[:, m : 2 * m], np.exp(charts[:, -2]), charts[:, -1]


def radii(Z, stretch, offset, order):
    V = (Z[None] + offset[:, None]) * stretch[:, None]
    return np.maximum((V ** order[:, None, None]).sum(axis=2) ** (1 / order[:, None]), 0.05)


def learn_chart(Z, span, P, T, D, memory, rng):
    """The chart under which the radius has the highest evidence."""
    (n, m), d = Z.shape, D.shape[1]
    linear, quad = T[:, :d] @ T[:, :d].T / d, T[:, d:-1] @ T[:, d:-1].T / d
    bumps = P[:, d : -d - 1]
    bumps = bumps @ bumps.T / d
    smooth = matern(np.sqrt(5 * D.mean(axis=1)).reshape(n, n), False)[0]
    base, eye = 4.0 + linear + 0.4 * np.outer(T[:, -1], T[:, -1]), np.eye(n)
    whiteners, volumes = [], []
    for a, b, c, noise in ((0.03, 0, 0, 1e-3), (0.4, 0.005, 0.02, 2e-3),
                           (0.4, 0.15, 0.05, 0.01), (1.0, 0.02, 0.5, 0.02)):
        L = np.linalg.cholesky(base + a * quad + b * bumps + c * smooth + noise * eye)
        whiteners.append(solve_triangular(L, eye, lower=True, check_finite=False))
        volumes.append(np.log(L.diagonal()).sum())
    whiteners, volumes = np.array(whiteners), np.array(volumes)

    scalings = [np.zeros(m), -np.log(np.maximum(np.quantile(Z, 0.8, axis=0), 0.3))]
    if span.max() < 4 * span.min():
        scalings.append(np.log(span))
    scalings = np.array(scalings)
    scalings -= scalings.mean(axis=1, keepdims=True)
    movable = (Z < 1e-6).sum(axis=0) < 2
    lower = np.r_[np.full(m, -1.0), np.zeros(m), np.log(0.7), 0.0]
    upper = np.r_[np.full(m, 1.0), 0.5 * movable, np.log(3.0), 1.0]

    def cost(charts):
        stretch, offset, order, power = unpack(charts, m)
        logs = np.log(radii(Z, stretch, offset, order))
        logs -= logs.mean(axis=1, keepdims=True)
        power = np.maximum(power, 1e-3)[:, None]
        t = np.expm1(power * logs) / power
        t -= t.mean(axis=1, keepdims=True)
        misfit = ((whiteners @ t.T) ** 2).sum(axis=1) / n + 1e-10
        evidence = logsumexp(-0.5 * n * np.log(misfit) - volumes[:, None], axis=0)
        # The Jacobian expresses every chart's errors as lengths along the rays.
        length = np.maximum(np.linalg.norm(Z[None] + offset[:, None], axis=2), 0.05)
        away = cdist(np.log(stretch), scalings, "sqeuclidean").min(axis=1)
        shape = np.minimum(charts[:, -2] ** 2 + 0.02, (charts[:, -2] - np.log(2)) ** 2)
        penalty = away / 0.08 + 12 * offset.sum(axis=1) + shape / 0.06 + 1.5 * (power[:, 0] - 0.3) ** 2
        return 0.7 * (np.log(length).sum(axis=1) - evidence) + penalty

    charts = [np.r_[s, np.zeros(m), np.log(order), power]
              for s in scalings for order in (2, 1) for power in (0.0, 0.5, 1.0)]
    charts = np.clip(np.array(charts + [memory.get("chart", charts[0])]), lower, upper)
    costs = cost(charts)
    costs[-1] -= 0.5
    steps = np.r_[np.full(m, 0.2), np.full(m, 0.12), 0.2, 0.4]
    for width in (1.0, 0.6, 0.3, 0.15):
        new = charts[rng.choice(np.argsort(costs)[:4], size=40)]
        new = new + width * steps * rng.standard_normal(new.shape) * (rng.random(new.shape) < 0.45)
        new = np.clip(new, lower, upper)
        charts, costs = np.vstack([charts, new]), np.r_[costs, cost(new)]
    memory["chart"] = charts[costs.argmin()].copy()
    return unpack(memory["chart"][None], m)


def polar_view(Z, chart):
    """The targets under a chart, and the map from their predictions back to objectives."""
    radius = radii(Z, *chart[:3])[0][:, None]
    stretch, offset, order, power = (part[0] for part in chart)
    power = max(power, 1e-3)
    unit = np.exp(np.log(radius).mean())
    first = np.expm1(power * np.log(radius / unit)) / power
    targets = np.hstack([first, (Z + offset) * stretch / radius])
    floor = (0.35 * radius.min() / unit) ** power
    ceiling = (5 * radius.max() / unit) ** power

    def compose(mu, var):
        level = np.clip(1 + power * mu[:, :1], floor, ceiling)
        size = unit * level ** (1 / power) / stretch
        u = np.maximum(mu[:, 1:], 0)
        u = u / np.maximum((u**order).sum(axis=1, keepdims=True) ** (1 / order), 0.5)
        relative = np.minimum(var[:, :1] / level**2, 1)
        return size * u - offset, size**2 * (var[:, 1:] + u * u * relative)

    return targets, compose


def surrogate(X, F, ctx):
    n, d = X.shape
    m, memory = F.shape[1], ctx.memory
    low, span = F.min(axis=0), np.maximum(np.ptp(F, axis=0), 1e-12)
    Z = (F - low) / span
    P, T = features(X)
    D = ((X[:, None] - X[None]) ** 2).reshape(n * n, d)
    if "priors" not in memory:
        memory["priors"] = {False: prior(d, False), True: prior(d, True)}

    def learn(name, targets, calls, rough):
        models, held = [], []
        for j, values in enumerate(targets.T):
            key = name, j
            memory[key], model, out = fit(X, P, T, D, values, j in rough,
                                          memory["priors"][j in rough], memory.get(key), calls)
            models.append(model)
            held.append(out)
        return models, np.array(held).T

    direct, held = learn("direct", Z, 17, ())
    share, polar = np.zeros(m), None
    memory["rest"] = memory.get("rest", 0) - 1
    if m > 1 and memory["rest"] < 0:
        targets, compose = polar_view(Z, learn_chart(Z, span, P, T, D, memory, ctx.rng))
        polar, out = learn("polar", targets, 11, range(1, m + 1))
        out = compose(out, np.zeros_like(out))[0]
        first = np.abs(held - Z)[n // 4 :].mean(axis=0) + 1e-6
        second = np.abs(out - Z)[n // 4 :].mean(axis=0) + 1e-6
        share = 1 / (1 + np.exp(-np.clip(4 * np.log(first / second), -20, 20)))
        share = np.where(share < 0.08, 0.0, share)
        if not share.any():
            polar, memory["rest"] = None, 2

    def predict(points):
        Q, R = features(points)
        mu, var = gather(direct, points, Q, R)
        if polar is not None:
            other, spread = compose(*gather(polar, points, Q, R))
            var = (1 - share) * var + share * spread + share * (1 - share) * (mu - other) ** 2
            mu = (1 - share) * mu + share * other
        return low + span * mu, span * np.sqrt(var)

    return predict
