"""Remove strings from routes near a seed that has not been removed recently (SISR). Sometimes
remove route ends or start from a light route, and sometimes add customers beside the depot, so
routes can trade sections and capacity.
"""

import numpy as np


def ruin(routes, problem, progress, rng):
    memory = problem.memory
    n = len(problem.demands) - 1
    if "ruin_near" not in memory:
        memory["ruin_near"] = (np.argsort(problem.distances[:, 1:], axis=1) + 1).tolist()
        memory["ruin_last"] = [-1.0] * (n + 1)
    last, near = memory["ruin_last"], memory["ruin_near"]
    owner = [0] * (n + 1)
    for r, route in enumerate(routes):
        for c in route:
            owner[c] = r
    u = iter(rng.random(4 * len(routes) + 24).tolist()).__next__
    seed = min((1 + int(u() * n) for _ in range(2)), key=last.__getitem__)
    target = min(n, 11 + int(u() * (14 - 4 * progress)))
    longest = (5, 7, 9, 12)[int(u() * 4)]
    removed, seen = [], set()
    mode = u()
    if mode > 0.94:
        r = min(range(len(routes)), key=lambda i: problem.demands[routes[i]].sum())
        removed.extend(routes[r])
        seen.add(r)
        seed = removed[int(u() * len(removed))]
    for c in near[seed]:
        r = owner[c]
        if r in seen:
            continue
        seen.add(r)
        route = routes[r]
        size = len(route)
        p = route.index(c)
        if mode < 0.14:
            part = route[p:] if u() < 0.5 else route[p::-1]
        else:
            length = min(size, 2 + int(u() * (longest - 1)), max(2, target - len(removed)))
            keep = 0
            if 1 < length < size and u() < 0.3:
                keep = 1 + int(u() * (size - length))
            span = length + keep
            low, high = max(0, p - span + 1), min(p, size - span)
            start = low + int(u() * (high - low + 1))
            part = route[start:start + span]
            if keep:
                cut = int(rng.integers(1, length))
                part = part[:cut] + part[cut + keep:]
        removed.extend(part)
        if len(removed) >= target:
            break
    if u() < 0.4:
        # Central customers of the opened routes can move cheaply to other routes.
        central = [c for c in near[0][:16] if owner[c] in seen and c not in removed]
        removed.extend(central[:3])
    removed = removed[:30]
    for c in removed:
        last[c] = progress
    return removed
