"""An adaptive portfolio mixes SBX and difference steps screened by distance-guarded interpolants,
swept coordinate redraws, and trust-region optimisation. One child per batch slides along a
global or local front direction to find missing ends and pieces. Small late batches maximise the
hypervolume each child would hold in its parent's place.
"""

import moocore
import numpy as np
from scipy.spatial.distance import cdist

BATCH = 50
NEIGHBOURS = 10
SBX, LOCAL, GUIDED, SPARSE, JUMP, MODEL = range(6)


def normalise(F):
    return (F - F.min(axis=0)) / np.maximum(np.ptp(F, axis=0), 1e-12)


def contributions(F):
    return moocore.hv_contributions(normalise(F), ref=np.full(F.shape[1], 1.2))


def update_front(front, children, rng):
    F = np.vstack([front, children.F[children.cv == 0]])
    if len(F) > 1:
        F = F[moocore.is_nondominated(F)]
    cap = 240 if F.shape[1] == 2 else 130
    if len(F) > cap and F.shape[1] > 3:
        return F[rng.permutation(len(F))[:cap]]
    while len(F) > cap:
        F = np.delete(F, contributions(F).argmin(), axis=0)
    return F


def advance(F, reference, spread):
    """The additive margin by which each point escapes domination by the reference."""
    F, reference = F / spread, reference / spread
    lead = reference[:, 0] - F[..., 0, None]
    for m in range(1, F.shape[-1]):
        np.maximum(lead, reference[:, m] - F[..., m, None], out=lead)
    return lead.min(axis=-1)


def choose_operators(population, state, count, ctx):
    old, used, children = state.get("old"), state.get("used"), ctx.children
    if old is not None and len(used) == len(children):
        scale = np.maximum(np.ptp(old.F, axis=0), 1e-12)
        lead = ((old.F[None] - children.F[:, None]) / scale).max(axis=2)
        gain = np.where(old.cv[None] <= children.cv[:, None], lead, 0.05).min(axis=1)
        if len(state["front"]):
            gain = np.where(children.cv == 0, advance(children.F, state["front"], scale), gain)
        reward = np.sqrt(gain.clip(0, 0.05)) * np.isin(children.ids, population.ids)
        reward *= np.where(children.cv > 0, 0.25 if ctx.progress < 0.5 else 0.05, 1.0)
        state["won"] = 0.88 * state["won"] + np.bincount(used, reward, minlength=6)
        state["tried"] = 0.88 * state["tried"] + np.bincount(used, minlength=6)
    rate = (state["won"] + 1e-4) / (state["tried"] + 1)
    t = ctx.progress
    jump = 0.26 if t < 0.55 else 0.1 if t < 0.75 else 0.02
    floor = np.array([0.12, 0.06, 0.05, 0.05, jump, 0.05 if t < 0.25 else 0.16 if t < 0.75 else 0.45])
    share = floor + (1 - floor.sum()) * rate / rate.sum()
    used = ctx.rng.choice(6, size=count, p=share / share.sum())
    state["old"], state["used"] = population, used
    return used


def choose_parents(population, count, ctx):
    rng = ctx.rng
    a, b = rng.integers(len(population), size=(2, count))
    base = np.where(rng.random(count) < 0.6, np.minimum(a, b), a)
    feasible = np.flatnonzero(population.cv == 0)
    if ctx.progress > 0.45 and len(feasible) > 3 and population.F.shape[1] in (2, 3):
        # Corners and tips of front pieces hold the most volume.
        weight = np.maximum(contributions(population.F[feasible]), 0) ** 0.7 + 1e-12
        tips = rng.choice(feasible, size=count, p=weight / weight.sum())
        base = np.where(rng.random(count) < 0.3, tips, base)
    return base


def vary(U, F, base, op, rng):
    (n, D), k = U.shape, len(base)
    Z = normalise(F)
    distance = cdist(Z, Z)
    np.fill_diagonal(distance, np.inf)
    width = max(1, min(NEIGHBOURS, n - 1))
    near = distance.argsort(axis=1)[:, :width]
    i = rng.integers(width, size=k)
    j = (i + rng.integers(1, max(width, 2), size=k)) % width
    a, b = near[base, i], near[base, j]
    r, s, t = rng.integers(n, size=(3, k))
    x, rows = U[base], np.arange(k)
    one = np.zeros((k, D), dtype=bool)
    one[rows, rng.integers(D, size=k)] = True
    factor = rng.uniform(0.3, 0.9, (k, 1))

    mate = U[np.where(rng.random(k) < 0.35, a, np.minimum(r, s))]
    u, choice = rng.random((2, k, D))
    beta = np.where(u <= 0.5, 2 * u, 1 / (2 - 2 * u)) ** (1 / 21)
    beta = np.where(choice < 0.5, 1, np.where(choice < 0.75, beta, -beta))
    sbx = (x + mate) / 2 + beta * (x - mate) / 2

    origin = np.where(rng.random(k) < 0.3, base, a)
    local = x + factor * (U[origin] - U[b])
    wide = rng.random((k, 1)) < 0.5
    difference = np.where(wide, U[r] - U[s], U[a] - U[b])
    centre = U[near[:, :5]].mean(axis=1)[base]
    target = np.where(rng.random((k, 1)) < 0.5, centre, U[np.minimum(a, b)])
    guided = x + rng.uniform(0.3, 1, (k, 1)) * (target - x) + 0.7 * factor * difference
    donor = np.where(wide, U[t], x) + factor * (U[r] - U[s])
    sparse = np.where(one | (rng.random((k, D)) < 0.1), donor, x)
    jump = x + one * rng.normal(size=(k, D)) * 10 ** rng.uniform(-2.3, -0.4, (k, 1))
    start = x + (local - x) * 10 ** rng.uniform(-1.5, 0, (k, 1))

    child = np.stack([sbx, local, guided, sparse, jump, start])[op, rows].clip(0, 1)
    chance = np.array([0.5, 0.2, 0.1, 0.0, 0.0, 0.0])[op]
    repeat = np.abs(child - x).max(axis=1) < 1e-10
    mutated = one & ((rng.random(k) < chance) | repeat)[:, None]
    step = rng.normal(size=(k, D)) * 10 ** rng.uniform(-3, -0.8, (k, 1))
    moved = child + step
    moved = np.where(repeat[:, None] & ((moved < 0) | (moved > 1)), child - step, moved)
    return np.where(mutated, moved, child).clip(0, 1)


def ridge(A, Y, features, penalty):
    design = np.concatenate([np.ones_like(A[:, :, :1]), features(A)], axis=2)
    weight = 1 / (0.3 + (A * A).sum(axis=2, keepdims=True)) ** 2
    left = (design * weight).transpose(0, 2, 1)
    beta = np.linalg.solve(left @ design + penalty * np.eye(design.shape[2]), left @ Y)
    return lambda Q: features(Q) @ beta[:, 1:]


def fit_separable(A, Y):
    return ridge(A, Y, lambda Q: np.concatenate([Q, Q * Q], axis=2), 2e-3)


def fit_rich(A, Y):
    """Cubic radial interpolation with a linear tail and a regularised quadratic trend."""
    count, k, D = A.shape
    axis_weight, cross_weight = 40.0, 0.3
    values, vectors = np.linalg.eigh(A.transpose(0, 2, 1) @ A / k)
    T = vectors / (D * (np.maximum(values, 0) + 1e-4))[:, None, :] ** 0.25
    W = A @ T
    norms = (W * W).sum(axis=2)[:, None, :]
    Wt, squares = W.transpose(0, 2, 1), (A * A).transpose(0, 2, 1)

    def basis(Q):
        V = Q @ T
        dot = V @ Wt
        square = np.maximum((V * V).sum(axis=2)[:, :, None] + norms - 2 * dot, 0)
        K = square * np.sqrt(square) + cross_weight * dot * dot + axis_weight * (Q * Q) @ squares
        return np.concatenate([K, np.ones_like(V[:, :, :1]), V], axis=2)

    system = np.zeros((count, k + D + 1, k + D + 1))
    system[:, :k] = basis(A)
    system[:, k:, :k] = system[:, :k, k:].transpose(0, 2, 1)
    system += np.diag(np.concatenate([np.full(k, 1e-6), np.full(D + 1, -1e-8)]))
    right = np.concatenate([Y, np.zeros((count, D + 1, Y.shape[2]))], axis=1)
    beta = np.linalg.solve(system, right)
    origin = basis(np.zeros((count, 1, D))) @ beta
    return lambda Q: basis(Q) @ beta - origin


def fit_guarded(A, Y):
    """The interpolant among its samples, fading into a separable quadratic beyond them."""
    close, far = fit_rich(A, Y), fit_separable(A, Y)

    def predict(Q):
        weight = 1 / (1 + ((Q * Q).sum(axis=2, keepdims=True) / 2) ** 2)
        return weight * close(Q) + (1 - weight) * far(Q)

    return predict


def slot_volume(population, parents):
    """A function giving the hypervolume a point would hold in its parent's place."""
    feasible = np.flatnonzero(population.cv == 0)
    members = feasible[moocore.is_nondominated(population.F[feasible])]
    if len(members) < 8:
        return None
    F = population.F[members]
    low, width = F.min(axis=0), np.maximum(np.ptp(F, axis=0), 1e-12)
    Z, P = (F - low) / width, (population.F[parents] - low) / width
    count, M = P.shape
    closeness = (Z[None] - P[:, None]).max(axis=2)
    closeness[members[None] == parents[:, None]] = np.inf
    near = closeness.argsort(axis=1)[:, : min(16, len(members) - 1)]
    limit = np.maximum(0.7 * closeness[np.arange(count), near[:, -1]], 0.02)[:, None]
    N = Z[near]

    # The undominated space is cut into columns, each with a ceiling in the last objective.
    lows, highs, covers = [], [], []
    for m in range(M - 1):
        cuts = np.sort(N[:, :, m], axis=1)
        lows.append(np.column_stack([np.full(count, -1e3), cuts]))
        highs.append(np.column_stack([cuts, np.full(count, 1.1)]))
        covers.append(N[:, None, :, m] <= lows[m][:, :, None])
    if M == 2:
        ceiling = np.where(covers[0], N[:, None, :, 1], 1.1).min(axis=2)
    else:
        covered = covers[0][:, :, None] & covers[1][:, None]
        ceiling = np.where(covered, N[:, None, None, :, 2], 1.1).min(axis=3)

    def volume(predicted):
        Q = (predicted - low) / width
        sides = [
            np.maximum(highs[m][:, None] - np.maximum(lows[m][:, None], Q[:, :, m, None]), 0)
            for m in range(M - 1)
        ]
        if M == 2:
            depth = np.maximum(ceiling[:, None] - Q[:, :, 1, None], 0)
        else:
            depth = np.maximum(ceiling[:, None] - Q[:, :, 2, None, None], 0)
            depth = (depth @ sides[1][..., None])[..., 0]
        held = (sides[0] * depth).sum(axis=2)
        distance = np.abs(Q - P[:, None]).max(axis=2)
        return np.where((distance <= limit) & (held > 0), held, -distance)

    return volume


def search_models(population, U, base, trials, H, values, front, rich, ctx):
    """Each parent's best trial; with rich models it is further optimised in a trust region."""
    rng, (count, _, D), M = ctx.rng, trials.shape, population.F.shape[1]
    scale, x, rows = U.std(axis=0) + 0.03, U[base], np.arange(count)
    k = min(len(H), max(25, min((8 if rich else 6) * D, 90)))
    near = np.argpartition(cdist(x / scale, H / scale, "sqeuclidean"), k - 1, axis=1)[:, :k]
    offsets = H[near] - x[:, None]
    A = offsets / scale
    radius = np.sqrt((A * A).sum(axis=2).mean(axis=1))[:, None, None] + 1e-9
    own = np.hstack([population.F, population.G])[base][:, None]
    try:
        model = (fit_rich if rich else fit_guarded if ctx.progress > 0.3 else fit_separable)(A / radius, values[near] - own)
    except np.linalg.LinAlgError:
        return trials[:, 0]

    feasible = population.cv == 0
    chance = np.where(feasible[base], 0.2 * (ctx.progress < 0.4), max(0.8 - ctx.progress, 0))
    free = rng.random(count) < chance
    spread = np.maximum(np.ptp(population.F, axis=0), 1e-12)
    reference = front if len(front) else population.F
    straight = (rng.random(count) < 0.4) & rich & (feasible[base] | free)
    direction = rng.dirichlet(np.ones(M), size=count)[:, None] + 0.02
    # Late on, most optimisations seek the best replacement for their parent in the final set.
    slot = (rng.random(count) < np.clip(3 * (ctx.progress - 0.55), 0, 0.8)) & feasible[base]
    volume = None
    if (rich or ctx.progress > 0.8) and M in (2, 3) and slot.any() and feasible.sum() >= 8:
        volume = slot_volume(population, base[slot])

    def pick(C):
        predicted = own + np.nan_to_num(model((C - x[:, None]) / scale / radius))
        F = predicted[:, :, :M]
        excess = np.maximum(predicted[:, :, M:], 0).sum(axis=2)
        gain = advance(F, reference, spread)
        if free.any():
            excess[free] = 0
            gain[free] = advance(F[free], population.F, spread)
        if straight.any():
            better = (own[:, :, :M] - F) / spread
            ahead = (better / direction).min(axis=2) + 0.1 * better.sum(axis=2)
            gain[straight] = ahead[straight]
        if volume is not None:
            gain[slot] = volume(F[slot])
        return C[rows, np.lexsort((-gain, excess), axis=-1)[:, 0]]

    best = pick(trials)
    if not rich:
        return best
    trust = radius * 10 ** rng.uniform(-1.0 if ctx.progress > 0.7 else -0.8, 0.1, (count, 1, 1))
    tries = 16
    for turn in range(8):
        i, j = rng.integers(k, size=(2, count, tries))
        step = offsets[rows[:, None], i] - offsets[rows[:, None], j]
        sparse = rng.random((count, tries, 1)) < 0.4
        step *= ~sparse | (rng.random(step.shape) < 0.3)
        step *= trust / radius * 0.75**turn * 10 ** rng.uniform(-1, 0, (count, tries, 1))
        move = (best - x)[:, None] + step
        move[:, :3] = (best - x)[:, None] * rng.uniform(0.4, 1.6, (count, 3, 1))
        length = np.linalg.norm(move / scale, axis=2, keepdims=True)
        C = (x[:, None] + move * np.minimum(1, trust / (length + 1e-18))).clip(0, 1)
        C[:, -1] = best
        best = pick(C)
    # Some feasible parents stop short of the predicted boundary, as a margin for model error.
    short = feasible[base] & (rng.random(count) < 0.3)
    best = x + (best - x) * np.where(short, rng.uniform(0.7, 1, count), 1)[:, None]
    repeat = np.abs(best - x).max(axis=1) < 1e-10
    best[repeat] = trials[repeat, 0]
    return best


def slide(population, U, count, rng):
    """Moves edge points along the variables that span the front, leaving the others intact."""
    feasible = np.flatnonzero(population.cv == 0)
    if len(feasible) < 4 or population.F.shape[1] not in (2, 3):
        return None
    F, V = population.F[feasible], U[feasible]
    weight = np.maximum(contributions(F), 0) + 1e-12
    edge = rng.choice(len(F), size=count, p=weight / weight.sum())
    ends = F.argmin(axis=0)[rng.integers(F.shape[1], size=count)]
    edge = np.where(rng.random(count) < 0.4, ends, edge)
    # The spanning directions are those in which the variables follow the objectives.
    Z = normalise(F)
    Z = Z - Z.mean(axis=0)
    axes = np.linalg.svd(Z, full_matrices=False)[2][: F.shape[1] - 1]
    T = Z @ axes.T
    centred = V - V.mean(axis=0)
    slopes = np.linalg.solve(T.T @ T + 1e-9 * np.eye(T.shape[1]), T.T @ centred)
    explained = (T @ slopes).var(axis=0) / (centred.var(axis=0) + 1e-18)
    slopes = slopes * (explained >= 0.6 * explained.max())
    direction = rng.normal(size=(count, T.shape[1])) @ slopes
    direction /= np.abs(direction).max(axis=1, keepdims=True) + 1e-18
    step = direction * 10 ** rng.uniform(-1.8, -0.3, (count, 1))
    # Some slides follow the local secant instead, which tracks curved variable linkage.
    near = cdist(Z[edge], Z).argsort(axis=1)[:, 1:7]
    along = (V[edge] - V[near].mean(axis=1)) * 10 ** rng.uniform(-0.3, 0.6, (count, 1))
    step = np.where(rng.random((count, 1)) < 0.35, along, step)
    moved = (V[edge] + step).clip(0, 1)
    stuck = np.abs(moved - V[edge]).max(axis=1, keepdims=True) < 1e-9
    return np.where(stuck, (V[edge] - step).clip(0, 1), moved)


def reproduce(population, ctx):
    rng, D = ctx.rng, population.X.shape[1]
    state = ctx.memory.get("model_search_state")
    if state is None:
        state = ctx.memory["model_search_state"] = {
            "won": np.zeros(6),
            "tried": np.zeros(6),
            "front": population.F[:0].copy(),
            "history": population[:0],
            "phase": rng.random(D),
            "axis": 0,
        }
    history = state["history"] = (state["history"] + ctx.children)[-2500:]
    span = ctx.upper - ctx.lower
    safe = np.where(span > 0, span, 1)
    U, H = (population.X - ctx.lower) / safe, (history.X - ctx.lower) / safe
    values = np.hstack([history.F, history.G])
    count, tries = max(1, min(BATCH, ctx.size)), 6 if ctx.progress < 0.25 else 20
    # Smaller late batches keep neighbouring slots from moving at the same time.
    if ctx.progress > 0.78:
        count = min(count, 28)
    op = choose_operators(population, state, count, ctx)
    front = state["front"] = update_front(state["front"], ctx.children, rng)
    base = choose_parents(population, count, ctx)
    trials = vary(U, population.F, base.repeat(tries), op.repeat(tries), rng)
    trials = trials.reshape(count, tries, D)
    children = trials[:, 0].copy()

    screened = (op < JUMP) & (rng.random(count) < 0.9)
    for mask, rich in ((screened, False), (op == MODEL, True)):
        if mask.any():
            children[mask] = search_models(
                population, U, base[mask], trials[mask], H, values, front, rich, ctx
            )

    # Golden-ratio redraws sweep every axis evenly, so narrow basins are not missed.
    for row in np.flatnonzero((op == JUMP) & (rng.random(count) < 0.72)):
        axis = state["axis"] = (state["axis"] + 1) % D
        state["phase"][axis] = (state["phase"][axis] + 0.6180339887498949) % 1
        children[row] = U[base[row]]
        children[row, axis] = state["phase"][axis]
    # One extra child looks beyond the ends and gaps of the known front.
    if 0.2 < ctx.progress < 0.7:
        moved = slide(population, U, 1, rng)
        if moved is not None:
            children = np.vstack([children, moved])
            state["used"] = np.append(op, JUMP)
    return ctx.lower + span * children
