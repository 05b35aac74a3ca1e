"""UF1-10 (Zhang et al., the CEC 2009 competition).

Each objective is a position on the front plus a penalty on its own share of the other variables.
"""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy import cos, pi, sin

from . import shapes
from .benchmark import N_VAR, Benchmark

J = np.arange(1, N_VAR + 1)


class _UF(Benchmark):
    span = (-1.0, 1.0)
    """The range of the variables that do not set the position."""

    def __init__(self) -> None:
        n_obj = len(self.front_max)
        lower = np.where(n_obj > J, 0.0, self.span[0])
        upper = np.where(n_obj > J, 1.0, self.span[1])
        super().__init__(n_obj=n_obj, xl=lower, xu=upper, vtype=float)

    def _evaluate(self, x: np.ndarray, out: dict, *args: Any, **kwargs: Any) -> None:
        residual = x - self._optimum(x[:, :1], x[:, 1:2])
        shares = [J[(self.n_obj <= J) & (m == (J - 1) % self.n_obj)] for m in range(self.n_obj)]
        penalties = [2 / len(j) * self._penalty(residual[:, j - 1], j) for j in shares]
        out["F"] = np.column_stack(self._position(x[:, 0], x[:, 1])) + np.column_stack(penalties)

    @abstractmethod
    def _position(self, x1: np.ndarray, x2: np.ndarray) -> list[np.ndarray]: ...

    def _optimum(self, x1: np.ndarray, x2: np.ndarray) -> np.ndarray:
        return sin(6 * pi * x1 + J * pi / N_VAR)

    def _penalty(self, y: np.ndarray, j: np.ndarray) -> np.ndarray:
        return (y**2).sum(axis=1)


def _rugged(y: np.ndarray, j: np.ndarray) -> np.ndarray:
    return 4 * (y**2).sum(axis=1) - 2 * cos(20 * pi * y / np.sqrt(j)).prod(axis=1) + 2


class UF1(_UF):
    def _position(self, x1: np.ndarray, x2: np.ndarray) -> list[np.ndarray]:
        return [x1, 1 - np.sqrt(x1)]

    def _front(self) -> np.ndarray:
        return shapes.curve(lambda s: 1 - np.sqrt(s))


class UF2(UF1):
    def _optimum(self, x1: np.ndarray, x2: np.ndarray) -> np.ndarray:
        phase = 6 * pi * x1 + J * pi / N_VAR
        amplitude = 0.3 * x1**2 * cos(4 * phase) + 0.6 * x1
        return amplitude * np.where(J % 2 == 1, cos(phase), sin(phase))


class UF3(UF1):
    span = (0.0, 1.0)

    def _optimum(self, x1: np.ndarray, x2: np.ndarray) -> np.ndarray:
        return x1 ** ((1 + 3 * (J - 2) / (N_VAR - 2)) / 2)

    def _penalty(self, y: np.ndarray, j: np.ndarray) -> np.ndarray:
        return _rugged(y, j)


class UF4(_UF):
    span = (-2.0, 2.0)

    def _position(self, x1: np.ndarray, x2: np.ndarray) -> list[np.ndarray]:
        return [x1, 1 - x1**2]

    def _penalty(self, y: np.ndarray, j: np.ndarray) -> np.ndarray:
        return (np.abs(y) / (1 + np.exp(2 * np.abs(y)))).sum(axis=1)

    def _front(self) -> np.ndarray:
        return shapes.curve(lambda s: 1 - s**2)


class UF5(_UF):
    def _position(self, x1: np.ndarray, x2: np.ndarray) -> list[np.ndarray]:
        bump = 0.15 * np.abs(sin(20 * pi * x1))
        return [x1 + bump, 1 - x1 + bump]

    def _penalty(self, y: np.ndarray, j: np.ndarray) -> np.ndarray:
        return (2 * y**2 - cos(4 * pi * y) + 1).sum(axis=1)

    def _front(self) -> np.ndarray:
        s = np.arange(21) / 20
        return np.column_stack([s, 1 - s])


class UF6(_UF):
    def _position(self, x1: np.ndarray, x2: np.ndarray) -> list[np.ndarray]:
        bump = np.maximum(0, 0.7 * sin(4 * pi * x1))
        return [x1 + bump, 1 - x1 + bump]

    def _penalty(self, y: np.ndarray, j: np.ndarray) -> np.ndarray:
        return _rugged(y, j)

    def _front(self) -> np.ndarray:
        s = shapes.steps()
        return shapes.line()[(s == 0) | ((s >= 0.25) & (s <= 0.5)) | (s >= 0.75)]


class UF7(_UF):
    def _position(self, x1: np.ndarray, x2: np.ndarray) -> list[np.ndarray]:
        return [x1**0.2, 1 - x1**0.2]

    def _front(self) -> np.ndarray:
        return shapes.line()


class UF8(_UF):
    span = (-2.0, 2.0)
    front_max = (1.0, 1.0, 1.0)

    def _position(self, x1: np.ndarray, x2: np.ndarray) -> list[np.ndarray]:
        a1, a2 = pi * x1 / 2, pi * x2 / 2
        return [cos(a1) * cos(a2), cos(a1) * sin(a2), sin(a1)]

    def _optimum(self, x1: np.ndarray, x2: np.ndarray) -> np.ndarray:
        return 2 * x2 * sin(2 * pi * x1 + J * pi / N_VAR)

    def _front(self) -> np.ndarray:
        return shapes.sphere()


class UF9(UF8):
    def _position(self, x1: np.ndarray, x2: np.ndarray) -> list[np.ndarray]:
        bump = np.maximum(0, 1.1 * (1 - 4 * (2 * x1 - 1) ** 2))
        return [(bump / 2 + x1) * x2, (bump / 2 + 1 - x1) * x2, 1 - x2]

    def _front(self) -> np.ndarray:
        points = shapes.simplex()
        f1, rest = points[:, 0], 1 - points[:, 2]
        return points[(f1 <= rest / 4) | (f1 >= rest * 3 / 4)]


class UF10(UF8):
    def _penalty(self, y: np.ndarray, j: np.ndarray) -> np.ndarray:
        return (4 * y**2 - cos(8 * pi * y) + 1).sum(axis=1)


PROBLEMS = (UF1, UF2, UF3, UF4, UF5, UF6, UF7, UF8, UF9, UF10)
