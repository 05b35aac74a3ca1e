"""A problem as the surrogate task poses it: on the unit box, perhaps relaxed and disguised."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pymoo.core.problem import Problem

from ..moea import adapter
from ..problems import Benchmark, dtlz

MARGIN = 1.5
"""The hypervolume's box over the front's extent. With less, a short run often scores 0."""


class RelaxedDTLZ1(dtlz.DTLZ1):
    """The same front, without local ones and within reach of a few dozen evaluations."""

    def g1(self, X_M: Any) -> Any:
        return (1 + (X_M - 0.5) ** 2 - np.cos(2 * np.pi * (X_M - 0.5))).sum(axis=1) / 4


class RelaxedDTLZ7(dtlz.DTLZ7):
    """The same front, with a distance of slope 1/4 in place of 9/8."""

    def _evaluate(self, x: Any, out: Any, *args: Any, **kwargs: Any) -> None:
        super()._evaluate(np.column_stack([x[:, :2], x[:, 2:] * 2 / 9]), out)


RELAXED = {dtlz.DTLZ1: RelaxedDTLZ1, dtlz.DTLZ7: RelaxedDTLZ7}
WITHIN_REACH = (RelaxedDTLZ1, dtlz.DTLZ2, dtlz.DTLZ4, RelaxedDTLZ7)
OPTIMUM_AT_CENTRE = (dtlz.DTLZ1, dtlz.DTLZ2, dtlz.DTLZ3, dtlz.DTLZ4, dtlz.DTLZ5)


@dataclass(frozen=True)
class Disguise:
    """A change of variables that keeps the front. A model knows where the optima usually are."""

    order: np.ndarray
    flipped: np.ndarray
    centres: np.ndarray | None
    """The values that become 0.5, from the third variable on."""

    def remove(self, X: np.ndarray) -> np.ndarray:
        Y = np.where(self.flipped, 1 - X[:, self.order], X[:, self.order])
        if self.centres is not None:
            offset = Y[:, 2:] - self.centres
            Y[:, 2:] = 0.5 + 0.5 * offset / np.where(offset < 0, self.centres, 1 - self.centres)
        return Y


@dataclass(frozen=True)
class Case:
    problem: Problem
    """As it was named or given."""
    altered: bool = False
    """Whether it is relaxed, and disguised anew for each seed."""
    disguise: Disguise | None = None

    @property
    def posed(self) -> Problem:
        relaxed = RELAXED.get(type(self.problem)) if self.altered else None
        return relaxed() if relaxed else self.problem

    def evaluate(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return adapter.evaluate(self.posed, self._free(X))

    def variables(self, X: np.ndarray) -> np.ndarray:
        """The problem's own, for points of the unit box."""
        return adapter.with_fixed(self.problem, self._free(X.clip(0, 1)))

    def _free(self, X: np.ndarray) -> np.ndarray:
        return adapter.from_unit_box(self.problem, self.disguise.remove(X) if self.disguise else X)


def prepare(case: Case, seed: int) -> Case:
    if not case.altered:
        return case
    n_var, number = case.problem.n_var, int(re.sub(r"\D", "", case.problem.name()))
    rng = np.random.default_rng([seed, number])
    order, flipped = rng.permutation(n_var), rng.random(n_var) < 0.5
    centres = 0.1 + 0.2 * rng.random(n_var - 2)
    central = isinstance(case.problem, OPTIMUM_AT_CENTRE)
    return replace(case, disguise=Disguise(order, flipped, centres if central else None))


def benchmark_box(case: Case) -> dict[str, np.ndarray]:
    """The corners between which a benchmark problem's hypervolume is measured."""
    problem = case.posed
    assert isinstance(problem, Benchmark)
    ideal = np.array([0, 0, 2.614]) if isinstance(problem, dtlz.DTLZ7) else np.zeros(problem.n_obj)
    reference = ideal + MARGIN * (problem.front_max - ideal)
    if not isinstance(problem, WITHIN_REACH):
        # A short run ends far from these fronts, so the box grows to take in typical points.
        X = adapter.from_unit_box(problem, np.random.default_rng(0).random((1000, problem.n_var)))
        reference = np.maximum(
            reference, np.quantile(adapter.evaluate(problem, X)[0], 0.75, axis=0)
        )
    return {"ideal": ideal, "reference": reference}
