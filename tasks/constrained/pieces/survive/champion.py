"""A feasible hypervolume elite shares the population with epsilon-selected scouts and a few spaced
infeasible pioneers that promise most new front per violation. When hypervolume growth stalls,
the population becomes the archive's optimised subset and is polished in place. The result is
chosen exactly for two objectives and by annealed exchange for three.
"""

import moocore
import numpy as np
from scipy.spatial.distance import cdist


def unit(F):
    return (F - F.min(axis=0)) / np.maximum(np.ptp(F, axis=0), 1e-12)


def thin_by_epsilon(F, k):
    Z = unit(F)
    pressure = np.exp(-(Z[:, None] - Z[None]).max(axis=2) / 0.03)
    np.fill_diagonal(pressure, 0)
    alive, protected = np.ones(len(F), dtype=bool), np.zeros(len(F), dtype=bool)
    if k > F.shape[1]:
        protected[(Z + 1e-3 * Z.sum(axis=1, keepdims=True)).argmin(axis=0)] = True
    for _ in range(len(F) - k):
        alive[np.where(alive & ~protected, alive @ pressure, -1).argmax()] = False
    return np.flatnonzero(alive)


def thin_by_volume(F, k, reach=1.3):
    if F.shape[1] not in (2, 3):
        return thin_by_epsilon(F, k)
    keep, ref = np.arange(len(F)), np.full(F.shape[1], reach)
    while len(keep) > k:
        keep = np.delete(keep, moocore.hv_contributions(unit(F[keep]), ref=ref).argmin())
    return keep


def exact_subset(Z, k):
    """The optimal two-objective hypervolume subset, by dynamic programming."""
    order = Z[:, 0].argsort()
    x, y = Z[order].T
    n = len(x)
    added = (1.1 - x)[:, None] * (y[None] - y[:, None])
    added[np.triu_indices(n)] = -np.inf
    best, links = (1.1 - x) * (1.1 - y), []
    for _ in range(k - 1):
        total = added + best
        links.append(total.argmax(axis=1))
        best = total[np.arange(n), links[-1]]
    chosen = [int(best.argmax())]
    for link in reversed(links):
        chosen.append(int(link[chosen[-1]]))
    return order[chosen]


def select(F, violation, k, thin):
    rank = np.zeros(len(F), dtype=int)
    levels, counts = np.unique(violation, return_counts=True)
    for level in levels[counts > 1]:
        tied = np.flatnonzero(violation == level)
        if F.shape[1] > 1:
            rank[tied] = moocore.pareto_rank(F[tied])
        else:
            rank[tied] = F[tied, 0].argsort().argsort()
    rows = np.lexsort((rank, violation))[:k]
    if len(F) > k:
        last = (violation == violation[rows[-1]]) & (rank == rank[rows[-1]])
        safe, tied = rows[~last[rows]], np.flatnonzero(last)
        rows = np.concatenate([safe, tied[thin(F[tied], k - len(safe))]])
    Z = unit(F[rows])
    gap = np.sort(cdist(Z, Z), axis=1)[:, 1:3].sum(axis=1)
    return rows[np.lexsort((-gap, rank[rows], violation[rows]))]


def update_archive(pool, ctx):
    archive = ctx.memory.get("subset_front_archive", pool[:0]) + pool[pool.cv == 0]
    if len(archive) > 1:
        archive = archive[moocore.is_nondominated(archive.F)]
    cap = (9 if pool.F.shape[1] == 2 else 5) * ctx.size
    if len(archive) > cap + ctx.size:
        archive = archive[thin_by_volume(archive.F, cap)]
    ctx.memory["subset_front_archive"] = archive
    return archive


def interleave(groups, size):
    place = np.concatenate([np.arange(len(g)) / max(len(g), 1) for g in groups])
    rows = np.concatenate(groups)[place.argsort(kind="stable")]
    return rows[np.sort(np.unique(rows, return_index=True)[1])][:size]


def best_subset(archive, incumbent, k, steps, rng):
    """Exact for two objectives; annealed exchange from the better start for three."""
    F = archive.F
    keep = thin_by_volume(F, k, 1.1)
    if len(F) <= k or k < 4 or F.shape[1] not in (2, 3):
        return archive[keep]
    Z = (F - F.min(axis=0)) / np.maximum(F[keep].max(axis=0) - F.min(axis=0), 1e-12)
    inside = np.flatnonzero((Z < 1.1).all(axis=1))
    if len(inside) <= k:
        return archive[keep]
    if F.shape[1] == 2:
        return archive[inside[exact_subset(Z[inside], k)]]
    ref = np.full(3, 1.1)
    held = np.isin(archive.ids[inside], incumbent)
    warm = np.concatenate([inside[held], rng.permutation(inside[~held])])[:k]
    if moocore.hypervolume(Z[warm], ref=ref) > moocore.hypervolume(Z[keep], ref=ref):
        keep = warm
    heat = 0.05 * np.median(moocore.hv_contributions(Z[keep], ref=ref))
    best, level, record = keep, 0.0, 0.0
    for step, new in enumerate(rng.choice(inside, size=steps)):
        if (keep == new).any():
            continue
        trial = np.append(keep, new)
        share = moocore.hv_contributions(Z[trial], ref=ref)
        noise = heat * max(1 - step / (0.7 * steps), 0) * rng.gumbel(size=k + 1)
        drop = (share - noise).argmin()
        level += share[-1] - share[drop]
        keep = np.delete(trial, drop)
        if level > record:
            best, record = keep, level
    return archive[best]


def thin_for_score(F, k):
    return thin_by_volume(F, k, 1.1)


def settled(archive, ctx):
    """Whether the front's hypervolume has almost stopped growing."""
    log = ctx.memory.setdefault("front_growth_log", [])
    if not len(archive) or archive.F.shape[1] not in (2, 3):
        return ctx.progress >= 0.8
    log.append((ctx.progress, archive.F))
    while len(log) > 1 and log[1][0] <= ctx.progress - 0.06:
        log.pop(0)
    if ctx.progress < 0.72 or log[0][0] > ctx.progress - 0.05:
        return False
    ref = archive.F.max(axis=0) + 0.1 * np.ptp(archive.F, axis=0) + 1e-12
    before = log[0][1][(log[0][1] < ref).all(axis=1)]
    if not len(before):
        return False
    return moocore.hypervolume(archive.F, ref=ref) < 1.003 * moocore.hypervolume(before, ref=ref)


def pioneers(pool, archive, k):
    """Infeasible points that promise most new front for their violation, spread apart."""
    rows = np.flatnonzero(pool.cv > 0)
    if k < 1 or len(archive) < 2 or not len(rows):
        return rows[:0]
    low, width = archive.F.min(axis=0), np.maximum(np.ptp(archive.F, axis=0), 1e-12)
    Z, front = (pool.F[rows] - low) / width, (archive.F - low) / width
    lead = (front[None] - Z[:, None]).max(axis=2).min(axis=1)
    cv = pool.cv[rows]
    worth = np.where(lead > 0.005, np.minimum(lead, 0.1) / np.sqrt(cv / cv.max() + 1e-12), 0)
    worth[Z.max(axis=1) > 2] = 0
    chosen = []
    while len(chosen) < k and worth.max() > 0:
        best = int(worth.argmax())
        chosen.append(rows[best])
        worth[np.abs(Z - Z[best]).max(axis=1) < 0.06] = 0
    return np.array(chosen, dtype=int)


def survive(pool, objectives, violation, ctx):
    archive = update_archive(pool, ctx)
    distinct = np.sort(np.unique(pool.X, axis=0, return_index=True)[1])
    pool, objectives, violation = pool[distinct], objectives[distinct], violation[distinct]
    final = ctx.progress >= 1 and len(archive) > 0

    # Polishing begins when exploration has stopped paying, or at the latest near the end.
    polishing = ctx.memory.get("front_polishing", False)
    if not polishing:
        ready = settled(archive, ctx) or ctx.progress >= 0.88
        polishing = ctx.memory["front_polishing"] = bool(ready and len(archive) >= 1.5 * ctx.size)
    if final or (polishing and len(archive)):
        elite = pool[select(pool.F, pool.cv, ctx.size, thin_for_score)]
        if final or ctx.progress >= ctx.memory.get("subset_replan_at", 0):
            ctx.memory["subset_replan_at"] = ctx.progress + 0.06
            known = (elite[elite.cv == 0] + archive).unique()
            if len(known) > 1:
                known = known[moocore.is_nondominated(known.F)]
            elite = best_subset(known, elite.ids, ctx.size, 5000 if final else 2500, ctx.rng)
            elite = elite[select(elite.F, elite.cv, ctx.size, thin_for_score)]
        return elite

    stage = float(np.clip((ctx.progress - 0.35) / 0.5, 0, 1)) if len(archive) else 0.0
    n_elite = max(1, round(ctx.size * (0.35 + 0.52 * stage)))
    n_relaxed = max(1, round(ctx.size * (0.35 - 0.25 * stage)))
    n_elite = min(n_elite, max(1, round(0.4 * ctx.size), len(archive) + 5))
    n_pioneers = round(ctx.size * 0.04) if ctx.progress > 0.25 else 0
    elite = select(pool.F, pool.cv, n_elite, thin_by_volume)
    relaxed = select(objectives, violation, max(1, n_relaxed - n_pioneers // 2), thin_by_epsilon)
    return pool[interleave([elite, relaxed, pioneers(pool, archive, n_pioneers)], ctx.size)]
