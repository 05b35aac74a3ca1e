"""CTP1-7 (Deb, Pratap and Meyarivan, 2001), reconstructed.

The original leaves the distance function and the box open. These use Rastrigin's function on the
unit box, which fits the results that the STABLE paper reports. pymoo's classes are other problems.
"""

from typing import Any

import numpy as np
from numpy import cos, pi, sin

from . import shapes
from .benchmark import Benchmark


def _distance(x: np.ndarray) -> np.ndarray:
    return 1 + (x[:, 1:] ** 2 - 10 * cos(2 * pi * x[:, 1:]) + 10).sum(axis=1)


class CTP1(Benchmark):
    def __init__(self) -> None:
        super().__init__(n_obj=2, n_ieq_constr=2, xl=0.0, xu=1.0, vtype=float)

    def _evaluate(self, x: np.ndarray, out: dict, *args: Any, **kwargs: Any) -> None:
        f1, g = x[:, 0], _distance(x)
        f2 = g * np.exp(-f1 / g)
        out["F"] = np.column_stack([f1, f2])
        out["G"] = self._floors(f1) - f2[:, None]

    def _floors(self, f1: np.ndarray) -> np.ndarray:
        return np.column_stack([0.858 * np.exp(-0.541 * f1), 0.728 * np.exp(-0.295 * f1)])

    def _front(self) -> np.ndarray:
        return shapes.curve(lambda s: np.maximum(np.exp(-s), self._floors(s).max(axis=1)))


class _Rotated(Benchmark):
    """One constraint, which ripples along a rotated axis."""

    ripple: tuple[float, float, float, float, float, float]
    """theta, a, b, c, d and e of the original."""

    def __init__(self) -> None:
        super().__init__(n_obj=2, n_ieq_constr=1, xl=0.0, xu=1.0, vtype=float)

    def _evaluate(self, x: np.ndarray, out: dict, *args: Any, **kwargs: Any) -> None:
        f1, f2 = x[:, 0], _distance(x) - x[:, 0]
        out["F"] = np.column_stack([f1, f2])
        out["G"] = self._constraint(f1, f2)

    def _constraint(self, f1: np.ndarray, f2: np.ndarray) -> np.ndarray:
        theta, a, b, c, d, e = self.ripple
        u = f1 * cos(theta) + (f2 - e) * sin(theta)
        v = (f2 - e) * cos(theta) - f1 * sin(theta)
        return a * np.abs(sin(b * pi * u**c)) ** d - v

    def _front(self) -> np.ndarray:
        return shapes.non_dominated(shapes.curve(self._lowest_feasible))

    def _lowest_feasible(self, f1: np.ndarray) -> np.ndarray:
        low, high = 1 - f1, 1 - f1
        rising = np.arange(len(f1))
        while len(rising := rising[self._constraint(f1[rising], high[rising]) > 0]):
            low[rising] = high[rising]
            high[rising] += 0.001
        for _ in range(40):
            middle = (low + high) / 2
            feasible = self._constraint(f1, middle) <= 0
            low, high = np.where(feasible, low, middle), np.where(feasible, middle, high)
        return high


class _Spiked(_Rotated):
    """The feasible region ends in spikes too thin for a scan to find their tips."""

    def _front(self) -> np.ndarray:
        theta, _, b, c, _, e = self.ripple
        u = (np.arange(int(b / cos(theta) ** c) + 1) / b) ** (1 / c)
        tips = np.column_stack([u * cos(theta), e + u * sin(theta)])
        return shapes.non_dominated(np.vstack([tips, super()._front()]))


class CTP2(_Rotated):
    ripple = (-0.2 * pi, 0.2, 10, 1, 6, 1)
    front_max = (0.9844984498449846, 1.0)


class CTP3(_Spiked):
    ripple = (-0.2 * pi, 0.1, 10, 1, 0.5, 1)
    front_max = (0.9708203932499369, 1.0)


class CTP4(_Spiked):
    ripple = (-0.2 * pi, 0.75, 10, 1, 0.5, 1)
    front_max = (0.9708203932499369, 1.0)


class CTP5(_Spiked):
    ripple = (-0.2 * pi, 0.1, 10, 2, 0.5, 1)
    front_max = (0.9908394147293549, 1.0)


class CTP6(_Rotated):
    ripple = (0.1 * pi, 40, 0.5, 1, 2, -2)
    front_max = (1.0, 3.6957538196412076)


class CTP7(_Rotated):
    ripple = (-0.05 * pi, 40, 5, 1, 6, 0)
    front_max = (1.0, 1.0446206658709878)


PROBLEMS = (CTP1, CTP2, CTP3, CTP4, CTP5, CTP6, CTP7)
