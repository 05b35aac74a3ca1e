"""Where every random number of a search comes from. None depends on finishing order."""

import random
from typing import Literal

Purpose = Literal["evaluation", "trial", "final", "contest", "report"]

_OFFSETS: dict[Purpose, int] = {
    "evaluation": 0,
    "trial": 500,
    "final": 600,
    "contest": 650,
    "report": 700,
}
_BLOCK = 1000
_BLOCKS = 4_000_000  # keeps seeds below 2**32, which is all that `np.random.seed` takes


def seeds(run_seed: int, purpose: Purpose, count: int) -> list[int]:
    """Seeds for running candidates: the same for all candidates, and disjoint by purpose."""
    first = run_seed % _BLOCKS * _BLOCK + _OFFSETS[purpose]
    return list(range(first, first + count))


def draws(run_seed: int, phase: int, slot: int, purpose: str) -> random.Random:
    """The generator for one decision of the search."""
    return random.Random(f"{run_seed}/{phase}/{slot}/{purpose}")


def fresh_seeds(run_seed: int, phase: int, purpose: str, count: int) -> list[int]:
    """Seeds of one phase's own, outside those of `seeds`. A larger count only adds to the end."""
    rng, own, found = draws(run_seed, phase, 0, purpose), run_seed % _BLOCKS, {}
    while len(found) < count:
        if (seed := rng.getrandbits(31)) // _BLOCK != own:  # a user's simulator may take no more
            found[seed] = None
    return list(found)
