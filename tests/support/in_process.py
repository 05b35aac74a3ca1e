"""Running a built-in task in this process, with a plain oracle and no confinement."""

import runpy
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np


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
    rng = np.random.default_rng(seed)
    solution = task.solve(SimpleNamespace(**functions), task.reveal(instance), rng, oracle)
    assert sum(len(query) for query, _ in history) == task.oracle.budget
    return instance, solution, history


def fitness(task, pieces, seed=0):
    """The mean score on training problems that need no calibration."""
    return np.mean([task.score(*run(task, pieces, each, seed)) for each in task.train.values()])
