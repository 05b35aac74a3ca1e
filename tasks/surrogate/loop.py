"""The fixed loop of a surrogate-assisted multi-objective evolutionary algorithm.

It runs beside the components and is copied into exported algorithms, so it needs NumPy alone.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

POP_SIZE = 50
GENERATIONS = 20
BATCH = 5
MAX_CHILDREN = 500
SAME_POINT = 1e-6
LARGEST = 1e100
"""A point with a value beyond this, or with NaN, is one where the problem failed."""

Predict = Callable[[Any], tuple[np.ndarray, np.ndarray]]


def solve(
    algorithm: Any,
    instance: dict[str, Any],
    rng: np.random.Generator,
    oracle: Callable[[np.ndarray], Any],
) -> np.ndarray:
    """Every evaluated point, as positions in the order of evaluation.

    `instance` has `n_var`, `n_obj`, `n_init` and `budget`. `oracle(X)` takes points in the unit box
    and gives the arrays (F, G), of which G has no columns.
    """
    run = Run(algorithm, instance, rng)
    new = run.sample()
    while True:
        run.X = np.vstack([run.X, new])
        run.F = np.vstack([run.F, oracle(new)[0]])
        if len(run.X) == run.budget:
            return np.arange(run.budget)
        new = run.propose()


class Run:
    """The archive of one run, and the checked calls of its components."""

    def __init__(self, algorithm: Any, instance: dict[str, Any], rng: np.random.Generator) -> None:
        self.algorithm, self.rng = algorithm, rng
        self.n_var, self.n_obj = instance["n_var"], instance["n_obj"]
        self.n_init, self.budget = instance["n_init"], instance["budget"]
        self.X, self.F = np.empty((0, self.n_var)), np.empty((0, self.n_obj))
        self.known = self.F
        """F with finite values in place of those of failed points."""
        self.memories: dict[str, dict] = {}
        self.predict: Predict | None = None
        self.generation = 0

    @property
    def batch(self) -> int:
        return min(BATCH, self.budget - len(self.X))

    def sample(self) -> np.ndarray:
        return self._points("sample", self._call("sample"), self.n_init, self.n_init)

    def propose(self) -> np.ndarray:
        """The next points to evaluate, from a search on a new model."""
        self.known, self.predict, self.generation = _with_stand_ins(self.F), None, 0
        predict = self.predict = self._checked_model(self._call("surrogate", self.X, self.known))
        population = self._survive([self.X, self.known, np.zeros_like(self.known)])
        while self.generation < GENERATIONS:
            self.generation += 1
            X = self._points("reproduce", self._call("reproduce", *population), 1, MAX_CHILDREN)
            pairs = zip(population, (X, *predict(X)), strict=True)
            population = self._survive([np.concatenate(pair) for pair in pairs])
        return self._new(self._points("infill", self._call("infill", *population), 0, None))

    def _call(self, component: str, *arrays: np.ndarray) -> Any:
        ctx = SimpleNamespace(
            n_var=self.n_var,
            n_obj=self.n_obj,
            n_init=self.n_init,
            budget=self.budget,
            pop_size=POP_SIZE,
            batch=self.batch,
            progress=max(len(self.X) - self.n_init, 0) / (self.budget - self.n_init),
            generation=self.generation,
            generations=GENERATIONS,
            archive_X=self.X.copy(),
            archive_F=self.known.copy(),
            predict=self.predict,
            rng=self.rng,
            memory=self.memories.setdefault(component, {}),
        )
        return getattr(self.algorithm, component)(*(array.copy() for array in arrays), ctx)

    def _points(self, component: str, value: Any, least: int, most: int | None) -> np.ndarray:
        X = _numbers(value, component, "X")
        if X.ndim != 2 or X.shape[1] != self.n_var or not least <= len(X) <= (most or len(X)):
            rows = most if least == most else "k"
            limit = f" with k from {least} to {most}" if most and least < most else ""
            raise ValueError(
                f"{component} must return an array of shape ({rows}, {self.n_var}){limit}, but "
                f"returned shape {X.shape}."
            )
        return X.clip(0, 1)

    def _survive(self, pool: list[np.ndarray]) -> list[np.ndarray]:
        n, value = len(pool[0]), self._call("survive", *pool)
        rule = f"survive must return one or more integer indices from 0 to {n - 1}"
        rows = _array(value)
        if rows.dtype.kind not in "iu" or rows.ndim != 1 or not len(rows):
            raise ValueError(
                f"{rule}, but returned {_describe(value if rows.ndim == 0 else rows)}."
            )
        if rows.min() < 0 or rows.max() >= n:
            raise ValueError(f"{rule}, but its indices ran from {rows.min()} to {rows.max()}.")
        return [array[rows[:POP_SIZE]] for array in pool]

    def _checked_model(self, model: Any) -> Predict:
        if not callable(model):
            raise ValueError(
                f"surrogate must return a function predict(X), but returned {_describe(model)}."
            )

        def predict(points: Any) -> tuple[np.ndarray, np.ndarray]:
            X = np.array(points, dtype=float)
            if X.ndim != 2 or X.shape[1] != self.n_var:
                raise ValueError(
                    f"ctx.predict takes an array of shape (k, {self.n_var}), but got {X.shape}."
                )
            shape = (len(X), self.n_obj)
            return _prediction(model(X), shape) if len(X) else (np.empty(shape), np.empty(shape))

        return predict

    def _new(self, proposals: np.ndarray) -> np.ndarray:
        taken = self.X
        for x in proposals:
            if np.linalg.norm(taken - x, axis=1).min() > SAME_POINT:
                taken = np.vstack([taken, x])
            if len(taken) == len(self.X) + self.batch:
                break
        return (
            taken[len(self.X) :] if len(taken) > len(self.X) else self.rng.random((1, self.n_var))
        )


def _with_stand_ins(F: np.ndarray) -> np.ndarray:
    valid = np.abs(F).max(axis=1) < LARGEST
    return np.where(valid[:, None], F, F[valid].max(axis=0) if valid.any() else 0.0)


def _prediction(value: Any, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    source = "surrogate's predict"
    rule = f"{source} must return (F, S), both of shape {shape} for these {shape[0]} points"
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise ValueError(f"{rule}, but returned {_describe(value)}.")
    F, S = _numbers(value[0], source, "F"), _numbers(value[1], source, "S")
    if F.shape != shape or S.shape != shape:
        raise ValueError(f"{rule}, but returned shapes {F.shape} and {S.shape}.")
    if S.min() < 0:
        raise ValueError(f"{source} must return S >= 0, but its smallest value was {S.min():.3g}.")
    return F, S


def _numbers(value: Any, component: str, name: str) -> np.ndarray:
    array = _array(value)
    if array.dtype.kind not in "fiub":
        raise ValueError(
            f"{component} must return {name} as an array of real numbers, but returned "
            f"{_describe(value)}."
        )
    if not np.isfinite(array).all():
        raise ValueError(
            f"{component} must return finite numbers, but its {name} held NaN or infinity. Look "
            "for a division by zero, or a root or logarithm of a negative number."
        )
    return array.astype(float)


def _array(value: Any) -> np.ndarray:
    try:
        return np.asarray(value)
    except (TypeError, ValueError):  # rows of unequal length
        return np.asarray(None)


def _describe(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype} with shape {value.shape}"
    if isinstance(value, tuple | list):
        return f"a {type(value).__name__} of length {len(value)}"
    return "None" if value is None else f"a value of type {type(value).__name__}"
