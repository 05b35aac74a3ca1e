"""Reading a pymoo problem. It needs NumPy alone, so that an exported algorithm can carry it."""

from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

EQUALITY_TOLERANCE = 1e-4
"""pymoo's own. A problem's `equality_tolerance` attribute overrides it."""


def is_discrete(problem: Any) -> bool:
    return getattr(problem, "vars", None) is not None or _is_whole(problem.vtype)


def all_bounds(problem: Any) -> tuple[np.ndarray, np.ndarray]:
    shape = (problem.n_var,)
    return np.full(shape, problem.xl, dtype=float), np.full(shape, problem.xu, dtype=float)


def bounds(problem: Any) -> tuple[np.ndarray, np.ndarray]:
    """Of the variables that an algorithm sees: all but those that equal bounds hold fixed."""
    lower, upper = all_bounds(problem)
    free = lower < upper
    return lower[free], upper[free]


def n_free(problem: Any) -> int:
    return len(bounds(problem)[0])


def from_unit_box(problem: Any, X: np.ndarray) -> np.ndarray:
    lower, upper = bounds(problem)
    return np.clip(lower + X * (upper - lower), lower, upper)


def with_fixed(problem: Any, X: np.ndarray) -> np.ndarray:
    """A copy of an algorithm's points, with all of the problem's variables."""
    if X.shape[1] == problem.n_var:
        return X.astype(float, order="C")
    lower, upper = all_bounds(problem)
    whole = np.tile(lower, (len(X), 1))
    whole[:, lower < upper] = X
    return whole


def evaluate(problem: Any, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Objectives, and constraints that are met where at most 0: inequalities, then equalities."""
    F, G, H = outputs(problem, X)
    return F, constraints(problem, G, H)


def outputs(problem: Any, X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """F, G and H. pymoo drops masks, so they are replaced as soon as `_evaluate` returns."""
    original, was_own = problem._evaluate, "_evaluate" in vars(problem)
    problem._evaluate = partial(_evaluate_with_nan, original)
    try:
        with np.errstate(all="ignore"):
            out = problem.evaluate(
                with_fixed(problem, X), return_values_of=["F", "G", "H"], return_as_dictionary=True
            )
    finally:
        if was_own:
            problem._evaluate = original
        else:
            del problem._evaluate
    none = np.empty((len(X), 0))  # pymoo's wrappers remove the constraints that they absorb
    return out["F"], out.get("G", none), out.get("H", none)


def constraints(problem: Any, G: np.ndarray, H: np.ndarray) -> np.ndarray:
    if not H.shape[1]:
        return G
    return np.hstack([G, np.abs(H) - getattr(problem, "equality_tolerance", EQUALITY_TOLERANCE)])


def _evaluate_with_nan(
    original: Callable[..., Any], x: Any, out: dict[str, Any], *args: Any, **kwargs: Any
) -> None:
    original(x, out, *args, **kwargs)
    out.update({name: _with_nan(out[name]) for name in "FGH" if name in out})


def _with_nan(value: Any) -> Any:
    if type(value) is np.ndarray and not value.dtype.hasobject:
        return value
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_with_nan, value))
    if isinstance(value, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(value), np.nan, value.data)
    if hasattr(value, "__array__") and np.asarray(value).dtype == object:
        return np.array(_with_nan(np.asarray(value).tolist()))
    return np.nan if type(value).__name__ == "NAType" else value  # pandas' NA


def _is_whole(vtype: Any) -> bool:
    if isinstance(vtype, list | tuple | np.ndarray):
        return any(map(_is_whole, vtype))
    vtype = getattr(vtype, "vtype", vtype)  # pymoo's Integer and Binary
    if isinstance(vtype, type) and issubclass(vtype, Integral):
        return True
    try:
        return np.dtype(vtype).kind in "iub"
    except (TypeError, ValueError):
        return str(vtype).lower().startswith(("int", "uint", "bool", "bin"))
