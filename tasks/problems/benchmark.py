"""What the benchmark problems have in common."""

from abc import abstractmethod
from typing import Any

import numpy as np
from pymoo.core.problem import Problem

N_VAR = 10


class Benchmark(Problem):
    """A problem of ten variables whose reference front is computed, never downloaded.

    It goes first among the bases of a problem that builds on one of pymoo's.
    """

    front_max: tuple[float, ...] = (1.0, 1.0)
    """The reference front's largest values, so that a hypervolume needs no front."""

    def __init__(self, **options: Any) -> None:
        super().__init__(n_var=N_VAR, **options)

    @abstractmethod
    def _front(self) -> np.ndarray: ...

    def _calc_pareto_front(self, *args: Any, **kwargs: Any) -> Any:
        return self._front()
