"""MW1-14 (Ma and Wang, 2019) on the unit box.

pymoo computes the values, after a change of variables or of constraint order where its version
differs. It has no constraints as functions of the objectives, so the fronts state those they need.
"""

from typing import Any

import numpy as np
from numpy import pi, sin
from pymoo.problems.multi import mw

from . import shapes
from .benchmark import N_VAR, Benchmark


class _MW(Benchmark):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.xu = np.ones(N_VAR)


def _stretch_first(X: np.ndarray, factor: float) -> np.ndarray:
    return np.column_stack([factor * X[:, 0], X[:, 1:]])


def _along(F: np.ndarray) -> np.ndarray:
    return np.sqrt(2) * (F[:, 1] - F[:, 0])


def _angle(F: np.ndarray) -> np.ndarray:
    return np.arctan2(F[:, 1], F[:, 0])


def _parabola(F: np.ndarray, a: float, b: float) -> np.ndarray:
    return a - b * F[:, 0] ** 2 - F[:, 1]


class MW1(_MW, mw.MW1):
    def _front(self) -> np.ndarray:
        return shapes.feasible(
            shapes.curve(lambda s: 1 - 0.85 * s),
            lambda F: F.sum(axis=1) - 1 - 0.5 * sin(2 * pi * _along(F)) ** 8,
        )


class MW2(_MW, mw.MW2):
    def _front(self) -> np.ndarray:
        return shapes.line()


class MW3(_MW, mw.MW3):
    def _front(self) -> np.ndarray:
        return shapes.pushed(
            shapes.line(), lambda F: 0.85 - F.sum(axis=1) + 0.3 * sin(0.75 * pi * _along(F)) ** 2
        )


class MW4(_MW, mw.MW4):
    front_max = (1.0, 1.0, 1.0)

    def _evaluate(self, X: np.ndarray, out: dict, *args: Any, **kwargs: Any) -> None:
        super()._evaluate(np.column_stack([1 - X[:, :2], X[:, 2:]]), out)

    def _front(self) -> np.ndarray:
        def constraint(F: np.ndarray) -> np.ndarray:
            return F.sum(axis=1) - (1 + 0.4 * sin(2.5 * pi * (F[:, 2] - F[:, 0] - F[:, 1])) ** 8)

        return shapes.feasible(shapes.simplex(), constraint)


class MW5(_MW, mw.MW5):
    def _front(self) -> np.ndarray:
        f1 = [0, 0.3922, 0.4862, 0.5490, 0.5970, 0.6359, 0.6686, 0.6969]
        f2 = [1, 0.9199, 0.8739, 0.8358, 0.8023, 0.7719, 0.7436, 0.7174]
        return np.column_stack([f1 + f2, f2 + f1])


class MW6(_MW, mw.MW6):
    front_max = (1.1, 1.0998792575664251)

    def _evaluate(self, X: np.ndarray, out: dict, *args: Any, **kwargs: Any) -> None:
        super()._evaluate(_stretch_first(X, 1.0999), out)

    def _front(self) -> np.ndarray:
        def constraint(F: np.ndarray) -> np.ndarray:
            s = np.cos(6 * _angle(F) ** 4) ** 10
            return (F[:, 0] / (1 + 0.15 * s)) ** 2 + (F[:, 1] / (1 + 0.75 * s)) ** 2 - 1

        return shapes.feasible(1.1 * shapes.unit_length(shapes.line()), constraint)


class MW7(_MW, mw.MW7):
    front_max = (1.150193336144858, 1.150193336144858)

    def _front(self) -> np.ndarray:
        def constraint(F: np.ndarray) -> np.ndarray:
            return (1.15 - 0.2 * sin(4 * _angle(F)) ** 8) ** 2 - (F**2).sum(axis=1)

        return shapes.non_dominated(shapes.pushed(shapes.unit_length(shapes.line()), constraint))


class MW8(_MW, mw.MW8):
    front_max = (1.0, 1.0, 1.0)

    def _front(self) -> np.ndarray:
        return shapes.feasible(
            shapes.sphere(), lambda F: 1 - (1.25 - 0.5 * sin(6 * np.arcsin(F[:, 2])) ** 2) ** 2
        )


class MW9(_MW, mw.MW9):
    def _front(self) -> np.ndarray:
        def constraint(F: np.ndarray) -> np.ndarray:
            f1, f2 = F.T
            outer = (1.35**2 - (f1 + 0.35) ** 2 - f2) * (1.15**2 - (f1 + 0.15) ** 2 - f2)
            return np.minimum(_parabola(F, 1, 0.64) * _parabola(F, 1, 0.36), outer)

        return shapes.non_dominated(shapes.pushed(shapes.curve(lambda s: 1 - s**0.6), constraint))


class MW10(_MW, mw.MW10):
    front_max = (1.0, 1.1346529581098288)

    def _front(self) -> np.ndarray:
        def constraint(F: np.ndarray) -> np.ndarray:
            values = [
                -_parabola(F, 2, 4) * _parabola(F, 2, 8),
                _parabola(F, 2, 2) * _parabola(F, 2, 16),
                _parabola(F, 1, 1) * _parabola(F, 1.2, 1.2),
            ]
            return np.max(values, axis=0)

        start = shapes.curve(lambda s: 1 - s**2)
        return shapes.non_dominated(shapes.pushed(start, constraint, limit=1.3))


class MW11(_MW, mw.MW11):
    front_max = (2.0661342877264657, 2.038275477449597)

    def _evaluate(self, X: np.ndarray, out: dict, *args: Any, **kwargs: Any) -> None:
        # The distance reads the unstretched first variable, so pymoo's values cannot be reused.
        p = np.sqrt(1.9999) * X[:, 0]
        out["F"] = self.g3(X)[:, None] * np.column_stack([p, np.sqrt(2 - p**2)])
        out["G"] = self._constraints(out["F"])

    def _constraints(self, F: np.ndarray) -> np.ndarray:
        values = [
            -_parabola(F, 3, 1) * _parabola(F, 3, 2),
            _parabola(F, 3, 0.625) * _parabola(F, 3, 7),
            -_parabola(F, 1.62, 0.18) * _parabola(F, 1.125, 0.125),
            _parabola(F, 2.07, 0.23) * _parabola(F, 0.63, 0.07),
        ]
        return np.column_stack(values)

    def _front(self) -> np.ndarray:
        start = np.sqrt(2) * shapes.unit_length(shapes.line())
        points = shapes.pushed(start, lambda F: self._constraints(F).max(axis=1), limit=2.2)
        return shapes.non_dominated(np.vstack([points, [1, 1]]))


class MW12(_MW, mw.MW12):
    front_max = (1.3176661347044305, 1.0003997046554491)

    def _evaluate(self, X: np.ndarray, out: dict, *args: Any, **kwargs: Any) -> None:
        super()._evaluate(X, out)
        out["G"] = out["G"][:, ::-1]

    def _front(self) -> np.ndarray:
        def wave(F: np.ndarray, a: float, b: float, c: float) -> np.ndarray:
            f1, f2 = F.T
            return a - b * f1 - f2 + 0.08 * sin(2 * pi * (f2 / a - f1 / c))

        start = shapes.curve(lambda s: 0.85 - 0.8 * s - 0.08 * np.abs(sin(3.2 * pi * s)))
        return shapes.pushed(start, lambda F: wave(F, 1, 0.8, 1.5) * wave(F, 1.8, 1.125, 1.6))


class MW13(_MW, mw.MW13):
    front_max = (1.5, 4.0)

    def _evaluate(self, X: np.ndarray, out: dict, *args: Any, **kwargs: Any) -> None:
        super()._evaluate(_stretch_first(X, 1.5), out)
        out["G"] = out["G"][:, ::-1]

    def _front(self) -> np.ndarray:
        def constraint(F: np.ndarray) -> np.ndarray:
            f1, f2 = F.T
            ripple = 0.5 * sin(3 * pi * f1)
            return (5 - np.exp(f1) - ripple - f2) * (5 - (1 + 0.4 * f1) - ripple - f2)

        p = 1.5 * shapes.steps()
        start = np.column_stack([p, 5 - np.exp(p) - 0.5 * np.abs(sin(3 * pi * p))])
        return shapes.non_dominated(shapes.pushed(start, constraint))


class MW14(_MW, mw.MW14):
    front_max = (1.5, 1.5, 5.0)

    def _evaluate(self, X: np.ndarray, out: dict, *args: Any, **kwargs: Any) -> None:
        super()._evaluate(1.5 * X, out)

    def _front(self) -> np.ndarray:
        y = shapes.split_grid(0.731, 1.331, 1.5)
        return np.column_stack([y, (6 - np.exp(y) - 1.5 * sin(1.1 * pi * y**2)).mean(axis=1)])


PROBLEMS = (MW1, MW2, MW3, MW4, MW5, MW6, MW7, MW8, MW9, MW10, MW11, MW12, MW13, MW14)
