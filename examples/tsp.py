"""Ruin and recreate for the travelling salesman problem: three components, designed together."""

import numpy as np

from stable_aad.tasks import ComponentSpec, InvalidSolution, Score, Task

STEPS = 100


def ruin(tour, distances, rng):
    """Remove a random city and its nearest neighbours."""
    share = 0.08
    count = min(max(round(share * len(tour)), 1), len(tour) - 1)
    return np.argsort(distances[rng.choice(tour)])[:count]


def recreate(tour, removed, distances, rng):
    """Insert each city, in random order, where it adds the least length, give or take noise."""
    noise = 0.3
    tour = list(tour)
    for city in rng.permutation(removed):
        ring = np.array(tour[-1:] + tour)
        before, after, near = ring[:-1], ring[1:], distances[city]
        added = near[before] + near[after] - distances[before, after]
        tour.insert((added * (1 + noise * rng.random(len(tour)))).argmin(), int(city))
    return tour


def accept(new_length, length, progress, rng):
    """Simulated annealing, with a temperature that falls to zero."""
    temperature = 0.02
    return new_length < length * (1 + temperature * (1 - progress) * rng.exponential())


def checked(tour, size):
    whole = isinstance(tour, list) and all(isinstance(city, int | np.integer) for city in tour)
    if not whole or sorted(tour) != list(range(size)):
        raise InvalidSolution("A tour must be a list that has each city once.")
    return [int(city) for city in tour]


def length_of(tour, distances):
    return distances[tour, np.roll(tour, 1)].sum()


def distances_of(cities):
    return np.linalg.norm(cities[:, None] - cities, axis=2)


def solve(algorithm, cities, rng):
    size, distances = len(cities), distances_of(cities)
    distances.flags.writeable = False
    best = tour = rng.permutation(size).tolist()
    best_length = length = length_of(tour, distances)
    moves = worse = last_gain = 0
    for step in range(STEPS):
        # The first step builds a whole tour.
        removed = algorithm.ruin(list(tour), distances, rng) if step else tour[1:]
        removed = list(dict.fromkeys(map(int, removed)))
        kept = [city for city in tour if city not in removed]
        new = checked(list(algorithm.recreate(kept, removed, distances, rng)), size)
        new_length = length_of(new, distances)
        if not step or algorithm.accept(new_length, length, step / STEPS, rng):
            moves += abs(new_length - length) > 1e-9
            worse += new_length > length + 1e-9
            tour, length = new, new_length
        if new_length < best_length:
            last_gain = step if new_length < best_length - 1e-9 else last_gain
            best, best_length = new, new_length
    print(f"{moves} steps changed the tour, {worse} for the worse. Last new best: {last_gain}.")
    return best


def score(cities, tour):
    """Good tours of n random cities grow as the root of n, so this weighs all sizes alike."""
    tour, distances = checked(tour, len(cities)), distances_of(cities)
    following = np.roll(tour, -1)
    edges = distances[tour, following]
    # What reversing the stretch between two edges would save.
    saved = edges[:, None] + edges - distances[np.ix_(tour, tour)]
    saved = np.triu(saved - distances[np.ix_(following, following)], 2)
    metrics = {
        "improving_2opt_moves": np.sum(saved > 1e-9),
        "best_2opt_saving_percent": round(100 * saved.max() / edges.sum(), 6),
        "longest_edge_over_mean": edges.max() / edges.mean(),
    }
    return Score(length_of(tour, distances) / np.sqrt(len(cities)), metrics)


def cities(size, seed):
    return np.random.default_rng(seed).random((size, 2))


task = Task(
    description=f"""Find a short closed tour of 50 to 100 cities in the unit square.

    `recreate` builds the first tour from one city. Then, for {STEPS} steps in all, `ruin` picks
    cities to take out, `recreate` puts them back, and `accept` decides whether to go on from the
    new tour. The shortest tour that was seen is scored: its length over the root of the number of
    cities, where lower is better.

    Cities are numbered from 0, and a tour is a list of them. `distances` is a read-only square
    array, `progress` runs from 0 to 1, and `rng` is a NumPy Generator.""",
    score_name="tour length over the root of the number of cities",
    components=[
        ComponentSpec("ruin(tour, distances, rng) -> cities", "Picks the cities to remove.", ruin),
        ComponentSpec(
            "recreate(tour, removed, distances, rng) -> tour",
            "Completes a partial tour with the removed cities.",
            recreate,
        ),
        ComponentSpec(
            "accept(new_length, length, progress, rng) -> bool",
            "Decides whether the new tour replaces the current one.",
            accept,
        ),
    ],
    train={f"{size} cities": cities(size, seed=size) for size in (50, 60, 70, 80)},
    holdout={f"{size} cities": cities(size, seed=size) for size in (55, 75, 100)},
    solve=solve,
    score=score,
)
