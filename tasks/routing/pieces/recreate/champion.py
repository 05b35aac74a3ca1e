"""Vectorised cheapest insertion builds drafts under many customer orders, and the best distinct
drafts have their early customers placed again. Drafts are ranked by distance plus a fading price
on edges that the current solution has held for long. A new best is always returned, otherwise
the top-ranked repair that improves the priced cost or is not a repeat.
"""

import numpy as np

K = 50
W = 17
PRICE = 0.19
RATE = 0.02
FADED = 0.86


def draft_hashes(R, weights, fixed, nr, width):
    """A hash of which customers share a route, for each column."""
    sums = np.bincount(R.ravel(), weights=weights.ravel(), minlength=nr * width)
    sums = (sums.reshape(nr, width) + fixed).astype(np.int64)
    return (sums * sums).sum(axis=0).tolist()


def recreate(routes, removed, problem, progress, rng):
    routes = [list(r) for r in routes if len(r)]
    m = len(removed)
    if m == 0:
        return routes
    D, q, cap = problem.distances, problem.demands, problem.capacity
    N = len(q)
    flat = D.ravel()
    rem = np.array(removed, dtype=np.intp)
    qr = q[rem]
    spare = min(m, int(qr.sum() // max(1, cap - qr.max() + 1)) + 1)
    routes.extend([] for _ in range(spare))
    nr = len(routes)

    memory = problem.memory
    current = memory.get("current_cost")
    if "repair_tags" not in memory:
        tags = rng.integers(1, 1 << 22, N).astype(float)
        tags[0] = 0.0
        memory["repair_tags"] = tags
        memory["repair_seen"] = {}
        memory["repair_held"] = np.zeros(N * N)
    tags, seen = memory["repair_tags"], memory["repair_seen"]
    pending = memory.get("repair_pending")
    if pending is not None and current is not None and abs(pending[1] - current) < 1e-7:
        seen[pending[0]] = min(current, seen.get(pending[0], current))
        walk = np.array(memory["repair_walk"], dtype=np.intp)
        forward = walk[:-1] * N + walk[1:]
        both = np.concatenate((forward, walk[1:] * N + walk[:-1]))
        memory["repair_edges"] = (forward, both)

    # Decaying share of the time that each edge has been in the current solution.
    held = memory["repair_held"]
    price = current_price = 0.0
    if progress < FADED and "repair_edges" in memory:
        forward, both = memory["repair_edges"]
        held *= 1.0 - RATE
        held[both] += RATE
        price = PRICE * current / (N - 1) * (1.0 - progress / FADED) ** 0.6
        current_price = price * float(held.take(forward).sum())

    tour, starts, sizes = [], [], []
    for route in routes:
        starts.append(len(tour))
        sizes.append(len(route) + 1)
        tour.append(0)
        tour.extend(route)
    tour.append(0)
    tour = np.array(tour, dtype=np.intp)
    a, b = tour[:-1], tour[1:]
    rid = np.repeat(np.arange(nr), sizes)
    free = (cap - np.add.reduceat(q[a], starts)).astype(float)
    length = D[a, b]
    base = length.sum()

    # Keep each customer's cheapest edges, and its best edge in every feasible route.
    Dr = D[rem]
    add = Dr[:, a] + Dr[:, b] - length
    fits = free[rid] >= qr[:, None]
    add[~fits] = 1e9
    good = add <= np.minimum.reduceat(add, starts, axis=1)[:, rid]
    kth = min(3, len(a) - 1)
    good |= add <= np.partition(add, kth, axis=1)[:, kth:kth + 1]
    edges = np.flatnonzero((good & fits).any(axis=0))
    E = len(edges)

    # One insertion order per column.
    depot = Dr[:, 0]
    xy = problem.coordinates[rem]
    xy = xy - xy.mean(axis=0)
    xy = xy / (np.abs(xy).max() + 1e-9)
    w = rng.random((6, K))
    keys = rng.random((m, K))
    keys -= (qr / max(1, qr.max()))[:, None] * (3.0 * w[0] * (w[1] < 0.6))
    far = (depot - depot.min()) / (depot.max() - depot.min() + 1e-9)
    keys -= far[:, None] * ((4.0 * w[2] - 0.8) * (w[3] < 0.6))
    direction = rng.standard_normal((2, K)) * (w[4] < 0.3)
    keys += xy[:, :1] * direction[0] + xy[:, 1:] * direction[1]
    order = rem[keys.argsort(axis=0)]
    offsets = order * N
    need = q[order].astype(float)

    cols = np.arange(K)
    A = np.empty((E + m, K), dtype=np.intp)
    B = np.empty((E + m, K), dtype=np.intp)
    R = np.empty((E + m, K), dtype=np.intp)
    L = np.empty((E + m, K))
    A[:E] = a[edges][:, None]
    B[:E] = b[edges][:, None]
    R[:E] = rid[edges][:, None] * K + cols
    scale = base / len(a) if base > 0 else depot.mean()
    L[:E] = length[edges][:, None] + (rng.random((E, K)) - 0.5) * (0.7 * scale * w[5])
    L[E - spare, :K // 8] += 2.0 * depot.max() * rng.random(K // 8)
    A[E:] = order
    slack = np.repeat(free, K)
    grid = slack.reshape(nr, K)
    Af, Bf, Rf, Lf = A.ravel(), B.ravel(), R.ravel(), L.ravel()

    # First pass: drafts.
    for t in range(m):
        e = E + t
        off, d = offsets[t], need[t]
        cost = flat.take(A[:e] + off)
        cost += flat.take(B[:e] + off)
        cost -= L[:e]
        cost += ((grid < d) * 1e9).take(R[:e])
        slot = cost.argmin(axis=0) * K + cols
        right, r = Bf[slot], Rf[slot]
        Bf[slot] = order[t]
        Lf[slot] = flat[Af[slot] + off]
        B[e] = right
        R[e] = r
        L[e] = flat[right + off]
        slack[r] -= d

    rest = base - length[edges].sum()
    index = A * N + B
    L = flat.take(index)
    total = L.sum(axis=0) + rest
    priced, rest_held = total, 0.0
    if price:
        old = held.take(a * N + b)
        rest_held = old.sum() - old[edges].sum()
        priced = total + price * (held.take(index).sum(axis=0) + rest_held)
    scores = priced.tolist()
    fixed = np.add.reduceat(tags[a], starts)[:, None]
    hashes = draft_hashes(R[E:], tags[order], fixed, nr, K)
    values = total.tolist()

    # The best draft of each assignment, leaving out copies of the current solution.
    pick, taken = [], set()
    for j in priced.argsort().tolist():
        if hashes[j] in taken or (current is not None and abs(values[j] - current) < 1e-7):
            continue
        taken.add(hashes[j])
        pick.append(j)
        if len(pick) == W:
            break

    # Hopeless batches are not worth refining.
    if pick and current is not None:
        margin = (2.2 - 0.8 * progress) * current / (N - 1)
        if scores[pick[0]] > current + current_price + margin:
            pick = []

    # Second pass: the early customers are placed with all the others present.
    A2, B2 = A, B
    if pick:
        width = len(pick)
        pick = np.array(pick, dtype=np.intp)
        cols = np.arange(width)
        A2 = np.ascontiguousarray(A.take(pick, axis=1))
        B2 = np.ascontiguousarray(B.take(pick, axis=1))
        L2 = np.ascontiguousarray(L.take(pick, axis=1))
        R2 = np.ascontiguousarray(R.take(pick, axis=1) // K * width + cols)
        grid = np.ascontiguousarray(grid.take(pick, axis=1))
        slack = grid.ravel()
        order = A2[E:]
        offsets = order * N
        need = q[order].astype(float)
        Af, Bf, Rf, Lf = A2.ravel(), B2.ravel(), R2.ravel(), L2.ravel()
        for t in range(min(11, (3 * m + 2) // 5)):
            e = E + t
            c, off, d = order[t], offsets[t], need[t]
            slot = (B2 == c).argmax(axis=0) * width + cols
            right = B2[e]
            Bf[slot] = right
            Lf[slot] = flat[Af[slot] * N + right]
            slack[R2[e]] += d
            cost = flat.take(A2 + off)
            cost += flat.take(B2 + off)
            cost -= L2
            cost += ((grid < d) * 1e9).take(R2)
            cost[e] = 1e18
            slot = cost.argmin(axis=0) * width + cols
            right, r = Bf[slot], Rf[slot]
            Bf[slot] = c
            Lf[slot] = flat[Af[slot] + off]
            B2[e] = right
            R2[e] = r
            L2[e] = flat[right + off]
            slack[r] -= d
        total = L2.sum(axis=0) + rest
        values += total.tolist()
        if price:
            total = total + price * (held.take(A2 * N + B2).sum(axis=0) + rest_held)
        scores += total.tolist()
        hashes += draft_hashes(R2[E:], tags[order], fixed, nr, width)

    k = values.index(min(values))
    if current is not None and values[k] >= memory.get("best_cost", current) - 1e-7:
        bar = current + current_price - 1e-7
        for j in sorted(range(len(scores)), key=scores.__getitem__):
            if scores[j] < bar or values[j] < seen.get(hashes[j], 1e18) - 1e-7:
                k = j
                break
    memory["price_shift"] = scores[k] - values[k] - current_price
    memory["repair_pending"] = (hashes[k], values[k])

    if k < K:
        lefts, rights = A[:, k].tolist(), B[:, k].tolist()
    else:
        lefts, rights = A2[:, k - K].tolist(), B2[:, k - K].tolist()
    following = dict(zip(lefts[E:], rights[E:]))
    for left, c, r in zip(lefts, rights, rid[edges].tolist()):
        if c in following:
            chain = []
            while c in following:
                chain.append(c)
                c = following.pop(c)
            route = routes[r]
            p = route.index(left) + 1 if left else 0
            route[p:p] = chain
    result = [r for r in routes if r]
    walk = [0]
    for route in result:
        walk.extend(route)
        walk.append(0)
    memory["repair_walk"] = walk
    return result
