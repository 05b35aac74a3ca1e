"""The fixed loop of a constrained multi-objective evolutionary algorithm.

It runs beside the components and is copied into exported algorithms, so it needs NumPy alone.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

LARGEST = 1e100
"""A point with a value beyond this, or with NaN, is one where the problem failed."""


class Points:
    """Evaluated points. Only their numbers count: the arrays are copies, read when first used."""

    X: np.ndarray
    F: np.ndarray
    G: np.ndarray
    cv: np.ndarray

    def __init__(self, record: "Record", ids: np.ndarray) -> None:
        self._record = record
        self.ids = ids

    def __getattr__(self, name: str) -> np.ndarray:
        if name not in ("X", "F", "G", "cv"):
            raise AttributeError(
                f"Points has no {name!r}. It has X, F, G, cv, ids, len(p), p[rows], p + q and "
                "p.unique()."
            )
        values = self.__dict__[name] = getattr(self._record, name).take(self.ids, axis=0)
        return values

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: Any) -> "Points":
        return Points(self._record, self.ids[rows].flatten())

    def __add__(self, other: "Points") -> "Points":
        if not isinstance(other, Points):
            raise TypeError(f"Only Points can be added to Points, not {_describe(other)}.")
        return Points(self._record, np.concatenate([self.ids, other.ids]))

    def unique(self) -> "Points":
        """The first point with each decision vector, in their order."""
        X = self._record.X[self.ids] + 0.0  # so that -0.0 and 0.0 have the same bytes
        rows = X.view(f"V{X.itemsize * X.shape[1]}").ravel()
        return self[np.sort(np.unique(rows, return_index=True)[1])]


class Record:
    """Every evaluated point, oldest first."""

    def __init__(self, instance: dict[str, Any], oracle: Callable[[np.ndarray], Any]) -> None:
        self.lower, self.upper = np.array(instance["lower"]), np.array(instance["upper"])
        self.oracle = oracle
        self.budget, self.used = instance["budget"], 0
        self.X = np.zeros((self.budget, len(self.lower)))
        self.F = np.zeros((self.budget, instance["n_obj"]))
        self.G = np.zeros((self.budget, instance["n_constr"]))
        self.cv = np.zeros(self.budget)
        self.valid = np.zeros(self.budget, dtype=bool)

    def evaluate(self, X: np.ndarray) -> Points:
        X = X[: self.budget - self.used].clip(self.lower, self.upper)
        F, G = self.oracle(X)
        new = slice(self.used, self.used + len(X))
        self.used = new.stop
        self.X[new], self.F[new], self.G[new] = X, F, G
        moderate = np.abs(np.concatenate([F, G], axis=1)) < LARGEST
        self.valid[new] = _all(moderate) or moderate.all(axis=1)
        self.cv[new] = self.G[new].clip(0.0, LARGEST).sum(axis=1)
        if not _all(self.valid[: self.used]):
            self._stand_in()
        return Points(self, np.arange(new.start, new.stop))

    def _stand_in(self) -> None:
        """Give the failed points finite values, worse than those of any other point."""
        failed = np.flatnonzero(~self.valid[: self.used])
        self.F[failed] = self.F[self.valid].max(axis=0) if self.valid.any() else 0
        self.G[failed] = self.G[self.valid].max(axis=0, initial=0) + 1
        self.cv[failed] = max(self.G[failed[0]].sum(), 1)


def solve(
    algorithm: Any,
    instance: dict[str, Any],
    rng: np.random.Generator,
    oracle: Callable[[np.ndarray], Any],
) -> np.ndarray:
    """The last population, as positions in the order of evaluation.

    `instance` has `lower`, `upper`, `n_obj`, `n_constr`, `size` and `budget`. `oracle(X)` gives the
    arrays (F, G).
    """
    record, size = Record(instance, oracle), instance["size"]
    lower, upper = record.lower.copy(), record.upper.copy()
    ctx = SimpleNamespace(
        lower=lower, upper=upper, size=size, budget=record.budget, rng=rng, memory={}
    )
    X = rng.uniform(lower, upper, (size, len(lower)))
    ids, generation = np.arange(0), 0
    while True:
        children = record.evaluate(X)
        ids = np.concatenate([ids, children.ids])
        ctx.children, ctx.generation = children, generation
        ctx.progress = record.used / record.budget
        handled = algorithm.handle_constraints(Points(record, ids.copy()), ctx)
        objectives, violation = _checked_handling(handled, len(ids))
        survivors = algorithm.survive(Points(record, ids), objectives, violation, ctx)
        ids = _checked_survivors(survivors, size, record.used)
        if record.used == record.budget:
            return ids
        X = _checked_children(algorithm.reproduce(Points(record, ids.copy()), ctx), len(lower))
        generation += 1


def _checked_handling(value: Any, n: int) -> tuple[np.ndarray, np.ndarray]:
    rule = (
        f"handle_constraints must return (objectives, violation), of shapes ({n}, m) with m >= 1 "
        f"and ({n},), for this pool of {n} points"
    )
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise ValueError(f"{rule}, but returned {_describe(value)}.")
    objectives = _numbers(value[0], "handle_constraints", "objectives")
    violation = _numbers(value[1], "handle_constraints", "violation")
    if (
        objectives.ndim != 2
        or len(objectives) != n
        or not objectives.size
        or violation.shape != (n,)
    ):
        raise ValueError(f"{rule}, but returned shapes {objectives.shape} and {violation.shape}.")
    return objectives, violation


def _checked_survivors(value: Any, size: int, used: int) -> np.ndarray:
    if not isinstance(value, Points):
        raise ValueError(
            f"survive must return Points, such as pool[rows], but returned {_describe(value)}."
        )
    ids = np.array(value.ids)
    if ids.ndim != 1 or not 1 <= len(ids) <= size:
        raise ValueError(f"survive must return 1 to {size} points, but returned {ids.size}.")
    if ids.dtype.kind != "i" or not _all((ids >= 0) & (ids < used)):
        raise ValueError("survive must return evaluated points, but their `ids` were changed.")
    return ids


def _checked_children(value: Any, n_var: int) -> np.ndarray:
    X = _numbers(value, "reproduce", "X")
    if X.ndim != 2 or not len(X) or X.shape[1] != n_var:
        raise ValueError(
            f"reproduce must return an array of shape (k, {n_var}) with k >= 1, but returned shape "
            f"{X.shape}."
        )
    return X


def _numbers(value: Any, component: str, name: str) -> np.ndarray:
    try:
        array = np.asarray(None if isinstance(value, Points) else value)
    except (TypeError, ValueError):
        array = np.asarray(None)
    if array.dtype.kind not in "fiub":
        raise ValueError(
            f"{component} must return {name} as an array of real numbers, but returned "
            f"{_describe(value)}."
        )
    if not _all(np.isfinite(array)):
        raise ValueError(
            f"{component} must return finite numbers, but its {name} held NaN or infinity. Look "
            "for a division by zero, or a root or logarithm of a negative number."
        )
    return array.astype(float)


def _all(mask: np.ndarray) -> bool:
    """Faster than `mask.all()` on arrays as small as a population."""
    return bool(np.count_nonzero(mask) == mask.size)


def _describe(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype} with shape {value.shape}"
    if isinstance(value, tuple | list):
        return f"a {type(value).__name__} of length {len(value)}"
    return "None" if value is None else f"a value of type {type(value).__name__}"
