"""Online bin packing with one component.

A candidate shares its process with `solve` and can read or patch anything there. So the items stay
with the oracle, which gives out the next one only in exchange for the place of the last, and the
score counts the bins that the oracle filled.
"""

from dataclasses import dataclass, field

import numpy as np

from stable_aad.tasks import ComponentSpec, InvalidSolution, Oracle, Score, Task

CAPACITY, ITEMS = 100, 500
# A candidate knows the seed, and could draw the items itself if that were all they came from.
KEY = 0x9D3C51E7A04B86F2C7158E6B3FA290D4


def priority(item, room):
    """Best fit, but avoid leaving a gap that few items would fill."""
    small_gap, penalty = 8.0, 10.0
    gap = room - item
    return -gap - penalty * ((gap > 2.5) & (gap < small_gap))


@dataclass
class Packing:
    items: list[int]
    loads: list[int] = field(default_factory=list)
    placed: int = 0


def prepare(stream, seed):
    """New items for each seed, so that no design gains by remembering them."""
    sizes = 45 * np.random.default_rng([KEY, stream, seed]).weibull(3, ITEMS)
    return Packing(sizes.round().clip(1, CAPACITY).astype(int).tolist())


def reveal(packing):
    return {"capacity": CAPACITY, "first_item": packing.items[0]}


def place(packing, number):
    """Put the current item in that bin for good. Gives the next item, or None after the last."""
    if type(number) is not int or not 0 <= number <= len(packing.loads):
        raise InvalidSolution("An item must go in an open bin, or in the next new one.")
    if number == len(packing.loads):
        packing.loads.append(0)
    packing.loads[number] += packing.items[packing.placed]
    if packing.loads[number] > CAPACITY:
        raise InvalidSolution("An item was put in a bin that has no room for it.")
    packing.placed += 1
    return packing.items[packing.placed] if packing.placed < ITEMS else None


def solve(algorithm, start, rng, oracle):
    room, item, chosen = np.array([start["capacity"]]), start["first_item"], []
    while item is not None:
        fitting = np.flatnonzero(room >= item)
        scores = np.asarray(algorithm.priority(item, room[fitting]), dtype=float)
        if scores.shape != fitting.shape:
            raise InvalidSolution("priority must return one number for each entry of `room`.")
        chosen.append(int(fitting[scores.argmax()]))
        if chosen[-1] == len(room) - 1:
            room = np.append(room, start["capacity"])
        room[chosen[-1]] -= item
        item = oracle(chosen[-1])
    return chosen


def score(packing, solution, history):
    if packing.placed < ITEMS:
        raise InvalidSolution("Every item must be placed.")
    least = np.ceil(sum(packing.items) / CAPACITY)
    gaps = CAPACITY - np.array(packing.loads)
    counts = np.histogram(gaps, [0, 1, 3, 6, 11, 21, CAPACITY + 1])[0]
    kinds = zip(["0", "1-2", "3-5", "6-10", "11-20", "more"], counts, strict=True)
    return Score(
        100 * (len(gaps) / least - 1),
        metrics={
            "bins": len(gaps),
            "waste_share_in_gaps_over_10": gaps[gaps > 10].sum() / max(gaps.sum(), 1),
        },
        feedback=f"Bins by the room left: {', '.join(f'{kind}: {n}' for kind, n in kinds)}.",
    )


task = Task(
    description=f"""Pack {ITEMS} items into as few bins of capacity {CAPACITY} as possible. They
    arrive one at a time, and each is placed for good before the next is known. Sizes are whole
    numbers, most of them from 15 to 65. Each seed draws new items from one distribution.

    `room` is an array of the free space in each bin that the item fits. Its last entry is a new,
    empty bin. The score is the percentage of bins used beyond the total size over the capacity.""",
    score_name="bins beyond the lower bound, in %",
    components=[
        ComponentSpec(
            "priority(item, room) -> scores",
            "Scores each bin. The item goes in the one with the highest score.",
            priority,
        )
    ],
    train=[1, 2, 3, 4],
    holdout=[5, 6, 7, 8],
    prepare=prepare,
    reveal=reveal,
    oracle=Oracle(place, budget=ITEMS),
    solve=solve,
    score=score,
)
