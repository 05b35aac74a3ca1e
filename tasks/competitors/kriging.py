"""Universal Kriging with a linear trend and a Gaussian correlation, as in K-RVEA and DISK."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.spatial.distance import cdist

FIRST_THETA = 5.0
LEAST_THETA, MOST_THETA = 1e-5, 100.0
ROUNDS = 4


@dataclass(frozen=True)
class _Fit:
    factor: np.ndarray
    """The correlation matrix's lower Cholesky factor, which whitens `trend` and `residual`."""
    trend: np.ndarray
    slopes: np.ndarray
    residual: np.ndarray

    @property
    def variance(self) -> float:
        return float(np.mean(self.residual**2))


class Kriging:
    """One objective's model. The search for `theta` starts from the one given."""

    def __init__(self, X: np.ndarray, y: np.ndarray, theta: np.ndarray) -> None:
        self._x_mean, self._x_scale = X.mean(axis=0), _scale(X)
        self._y_mean, self._y_scale = y.mean(), _scale(y)
        self._X = (X - self._x_mean) / self._x_scale
        self._y = (y - self._y_mean) / self._y_scale
        self.theta = _Search(self._cost, theta).run()
        if math.isinf(self._cost(self.theta)):  # too smooth for the points that were added since
            self.theta = _Search(self._cost, np.full_like(theta, MOST_THETA)).run()
        self._fitted = self._fit(self.theta)
        self._trend_inverse = np.linalg.pinv(self._fitted.trend.T)

    def mean(self, X: np.ndarray) -> np.ndarray:
        return self._mean(*self._place(X))

    def variance(self, X: np.ndarray) -> np.ndarray:
        return self.predict(X)[1].clip(0)

    def predict(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance, which rounding can leave below zero."""
        trend, whitened = self._place(X)
        fit = self._fitted
        of_trend = self._trend_inverse @ (fit.trend.T @ whitened - trend.T)
        share = 1 + (of_trend**2).sum(axis=0) - (whitened**2).sum(axis=0)
        return self._mean(trend, whitened), self._y_scale**2 * fit.variance * share

    def _mean(self, trend: np.ndarray, whitened: np.ndarray) -> np.ndarray:
        fit = self._fitted
        return self._y_mean + self._y_scale * (trend @ fit.slopes + fit.residual @ whitened)

    def _place(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        X = (X - self._x_mean) / self._x_scale
        correlation = _correlation(self._X, X, self.theta)
        return _linear(X), solve_triangular(self._fitted.factor, correlation, lower=True)

    def _fit(self, theta: np.ndarray) -> _Fit:
        n = len(self._X)
        nugget = (10 + n) * np.finfo(float).eps * np.eye(n)
        factor = np.linalg.cholesky(_correlation(self._X, self._X, theta) + nugget)
        both = solve_triangular(factor, np.column_stack([_linear(self._X), self._y]), lower=True)
        trend, y = both[:, :-1], both[:, -1]
        slopes = np.linalg.lstsq(trend, y)[0]
        return _Fit(factor, trend, slopes, y - trend @ slopes)

    def _cost(self, theta: np.ndarray) -> float:
        try:
            fit = self._fit(theta)
        except np.linalg.LinAlgError:
            return math.inf
        return fit.variance * float(np.prod(np.diag(fit.factor) ** (2 / len(self._X))))


class _Search:
    """A short pattern search in which every step multiplies."""

    def __init__(self, cost: Callable[[np.ndarray], float], theta: np.ndarray) -> None:
        self._cost = cost
        self._theta, self._least = theta, cost(theta)

    def run(self) -> np.ndarray:
        n = len(self._theta)
        factors = 2 ** (np.arange(1, n + 1) / (n + 2))
        for _ in range(ROUNDS):
            before = self._theta
            for k, factor in enumerate(factors):
                self._explore(np.arange(n) == k, factor)
            if moved := (self._theta != before).any():
                self._extend(self._theta / before)
            factors = np.roll(factors, -1) ** (1 / 4 if moved else 1 / 5)
        return self._theta

    def _explore(self, axis: np.ndarray, factor: float) -> None:
        inwards = {LEAST_THETA: [0.5], MOST_THETA: [-0.5]}
        for power in inwards.get(self._theta[axis].item(), [1, -1]):
            if self._improves(factor ** (power * axis)):
                break

    def _extend(self, ratio: np.ndarray) -> None:
        while self._improves(ratio) and not np.isin(self._theta, (LEAST_THETA, MOST_THETA)).any():
            ratio = ratio**2

    def _improves(self, ratio: np.ndarray) -> bool:
        theta = (self._theta * ratio).clip(LEAST_THETA, MOST_THETA)
        if better := (cost := self._cost(theta)) < self._least:
            self._theta, self._least = theta, cost
        return better


def _scale(values: np.ndarray) -> np.ndarray:
    deviation = values.std(axis=0, ddof=min(1, len(values) - 1))
    return np.where(deviation > 0, deviation, 1)


def _linear(X: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(X)), X])


def _correlation(A: np.ndarray, B: np.ndarray, theta: np.ndarray) -> np.ndarray:
    return np.exp(-cdist(A * np.sqrt(theta), B * np.sqrt(theta), "sqeuclidean"))
