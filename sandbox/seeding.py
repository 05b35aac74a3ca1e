"""Making code that takes its randomness from global state repeatable."""

import random
import sys
from typing import Any

import numpy as np
from numpy.random import bit_generator

FIRST_COMPARISON_SEED = 4_000_000_000
"""Above every seed of every search, whatever its --seed."""
_seed_random = random.Random.seed


def seed_everything(key: str) -> None:
    """Seed `random` and `np.random`, and every generator that is later made without a seed."""
    entropy = random.Random(key)

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        _seed_random(self, entropy.getrandbits(128) if a is None else a, version)

    # Every unseeded NumPy generator asks this name for its entropy.
    bit_generator.randbits = entropy.getrandbits  # pyright: ignore[reportAttributeAccessIssue]
    random.Random.seed = seed
    random.seed = vars(random)["_inst"].seed
    random.seed()
    np.random.seed(entropy.getrandbits(32))
    if numba := sys.modules.get("numba._helperlib"):  # its kernels have generators of their own
        own = random.Random(f"numba {key}")
        for state in (numba.rnd_get_np_state_ptr(), numba.rnd_get_py_state_ptr()):
            numba.rnd_seed(state, own.getrandbits(32))


def candidate_rng(seed: int) -> np.random.Generator:
    """The `rng` that `solve` gets.

    Tasks make their instances with `default_rng(seed)` or `default_rng(0)`. A candidate with the
    same stream would draw their hidden values, so its own comes from a hash of the seed. No task
    draws from a comparison's seeds, and all its algorithms use those as they are.
    """
    if seed >= FIRST_COMPARISON_SEED:
        return np.random.default_rng(seed)
    return np.random.default_rng(random.Random(f"rng {seed}").getrandbits(128))
