"""Remove a few customers at random."""

COUNT = 10


def ruin(routes, problem, progress, rng):
    customers = len(problem.demands) - 1
    return 1 + rng.choice(customers, min(COUNT, customers), replace=False)
