"""Running a built-in task in this process, with a plain oracle and no confinement."""

import runpy
import time
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import scipy.linalg  # noqa: F401  (its BLAS must be loaded for the controller to find it)
from threadpoolctl import ThreadpoolController

from stable_aad.sandbox.seeding import candidate_rng

_THREADS = ThreadpoolController()


@cache
def _function(path, name):
    return runpy.run_path(str(path))[name]


def run(task, pieces, instance, seed=0):
    """The arguments of `task.score`. A piece is a module's path or a function."""
    if task.prepare:
        instance = task.prepare(instance, seed)
    history = []

    def oracle(query):
        history.append((query, task.oracle.function(instance, query)))
        return history[-1][1]

    functions = {
        name: _function(piece, name) if isinstance(piece, Path) else piece
        for name, piece in pieces.items()
    }
    rng = candidate_rng(seed)
    with _THREADS.limit(limits=1):  # more threads only slow such small matrices down
        solution = task.solve(SimpleNamespace(**functions), task.reveal(instance), rng, oracle)
    assert sum(len(query) for query, _ in history) == task.oracle.budget
    return instance, solution, history


def fitness(task, pieces, seed=0):
    """The mean score on training problems that need no calibration."""
    return np.mean([task.score(*run(task, pieces, each, seed)) for each in task.train.values()])


def table_row(task, name, seeds=20):
    """Prints and gives the mean hypervolume of a named algorithm, and its deviation over seeds."""
    pieces, start = {**task.starters, **task.named}[name], time.process_time()
    volumes = [-fitness(task, pieces, seed) for seed in range(seeds)]
    mean, deviation = np.mean(volumes), np.std(volumes, ddof=1)
    print(f"{name}: {mean:.3f} ({deviation:.3f}), {(time.process_time() - start) / seeds:.2f} s")
    return mean, deviation
