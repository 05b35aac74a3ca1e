"""DTLZ1-7 (Deb, Thiele, Laumanns and Zitzler, 2005): pymoo's values, with dense fronts."""

import numpy as np
from pymoo.problems.many import dtlz

from . import shapes
from .benchmark import Benchmark


class _Sphere(Benchmark):
    front_max = (1.0, 1.0, 1.0)

    def _front(self) -> np.ndarray:
        return shapes.sphere()


class _Arc(Benchmark):
    front_max = (0.5**0.5, 0.5**0.5, 1.0)

    def _front(self) -> np.ndarray:
        p, q = shapes.unit_length(shapes.line()).T
        return np.column_stack([p / np.sqrt(2), p / np.sqrt(2), q])


class DTLZ1(Benchmark, dtlz.DTLZ1):
    front_max = (0.5, 0.5, 0.5)

    def _front(self) -> np.ndarray:
        return shapes.simplex() / 2


class DTLZ2(_Sphere, dtlz.DTLZ2):
    pass


class DTLZ3(_Sphere, dtlz.DTLZ3):
    pass


class DTLZ4(_Sphere, dtlz.DTLZ4):
    pass


class DTLZ5(_Arc, dtlz.DTLZ5):
    pass


class DTLZ6(_Arc, dtlz.DTLZ6):
    pass


class DTLZ7(Benchmark, dtlz.DTLZ7):
    front_max = (0.859401, 0.859401, 6.0)

    def _front(self) -> np.ndarray:
        f = shapes.split_grid(0.251412, 0.631627, 0.859401)
        return np.column_stack([f, 6 - (f * (1 + np.sin(3 * np.pi * f))).sum(axis=1)])


PROBLEMS = (DTLZ1, DTLZ2, DTLZ3, DTLZ4, DTLZ5, DTLZ6, DTLZ7)
