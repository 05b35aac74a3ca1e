"""Accept a solution that is at most a little worse, by a margin that falls to zero."""

MARGIN = 0.005


def accept(new_cost, cost, best_cost, problem, progress, rng):
    return new_cost <= cost * (1 + MARGIN * (1 - progress))
