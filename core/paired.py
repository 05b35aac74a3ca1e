"""Whether a difference between two algorithms, run on the same seeds, is more than noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean
from typing import Literal

Verdict = Literal["better", "worse", "noise", "equal", "one seed"]

ROUNDING = 1e-12
"""Relative to the scores, differences below this come from floating point."""


@dataclass(frozen=True)
class Estimate:
    mean: float
    margin: float | None
    """Half the width of the confidence interval. None from a single value."""

    @property
    def resolution(self) -> float:
        return self.margin or abs(self.mean)


@dataclass(frozen=True)
class Paired:
    gains: tuple[float, ...]
    """By seed. Positive is better, whichever way the task scores."""
    gain: Estimate
    finding: Verdict

    @property
    def standard_error(self) -> float | None:
        """Of the mean gain. None from a single seed."""
        if not self.gain.margin:
            return self.gain.margin
        deviation = math.hypot(*(gain - self.gain.mean for gain in self.gains))
        return deviation / math.sqrt(len(self.gains) * (len(self.gains) - 1))

    @property
    def wins(self) -> int:
        return sum(gain > 0 for gain in self.gains)


def estimate(values: Sequence[float], tolerance: float = 0.0, confidence: float = 0.95) -> Estimate:
    n, centre = len(values), mean(values)
    if n == 1:
        return Estimate(centre, None)
    deviation = math.hypot(*(value - centre for value in values)) / math.sqrt(n - 1)
    if deviation <= tolerance:
        return Estimate(centre, 0.0)
    return Estimate(centre, margin_of(deviation / math.sqrt(n), n, confidence))


def margin_of(standard_error: float, count: int, confidence: float = 0.95) -> float:
    """Half the width of Student's t interval for the mean of so many values."""
    from scipy.special import stdtrit  # slow to import, and `show` does without it

    return float(stdtrit(count - 1, (1 + confidence) / 2)) * standard_error


def paired(
    ours: Sequence[float], theirs: Sequence[float], maximize: bool, confidence: float = 0.95
) -> Paired:
    """Student's t interval for the mean of the seeds' differences."""
    tolerance = ROUNDING * max(map(abs, [*ours, *theirs]))
    differences = (a - b if maximize else b - a for a, b in zip(ours, theirs, strict=True))
    gains = tuple(gain if abs(gain) > tolerance else 0.0 for gain in differences)
    gain = estimate(gains, tolerance, confidence)
    if not any(gains):
        return Paired(gains, gain, "equal")
    if gain.margin is None:
        return Paired(gains, gain, "one seed")
    if abs(gain.mean) > gain.margin:
        return Paired(gains, gain, "better" if gain.mean > 0 else "worse")
    return Paired(gains, gain, "noise")
