"""Racing: an offspring gets more fresh seeds for as long as it may beat the incumbent."""

import math

from ..algorithm import Evaluation, Race
from ..paired import Paired, margin_of, paired

CLEAR_LOSS = 0.8
WIN = 0.5
"""The confidence of the two-sided interval that must exclude 0. A change that makes no difference
wins at most one race in four, which costs less than turning away half of all real gains."""
ENOUGH_SEEDS = 8
"""Fewer often agree by chance, and their spread alone then understates the noise."""


def rounds(repeats: int) -> tuple[int, ...]:
    """The fresh seeds so far, after each round."""
    first = max(repeats, 2)
    return first, 2 * first, 4 * first


def needs_race(ours: Evaluation, theirs: Evaluation, maximize: bool) -> bool:
    """After the seeds that all share. Those flatter the incumbent, so only a clear loss ends it."""
    pair, error = _compared(ours, theirs, maximize)
    lost = error is not None and pair.gain.mean < -margin_of(error, len(pair.gains), CLEAR_LOSS)
    return not (lost or pair.finding == "equal" or is_noiseless(ours, theirs))


def is_settled(ours: Evaluation, theirs: Evaluation, maximize: bool) -> bool:
    """Whether more fresh seeds would be wasted. Winners go on, to be compared on the same seeds."""
    pair, error = _compared(ours, theirs, maximize)
    return pair.gain.mean <= -(error or 0) or is_noiseless(ours, theirs)


def outcome(rival: str, ours: Evaluation, theirs: Evaluation, maximize: bool, fresh: int) -> Race:
    pair, error = _compared(ours, theirs, maximize)
    won = error is not None and pair.gain.mean > margin_of(error, len(pair.gains), WIN)
    return Race(rival=rival, seeds=fresh, gain=pair.gain.mean, standard_error=error, won=won)


def is_noiseless(*results: Evaluation) -> bool:
    return all(len(result.scores) > 1 and len(set(result.scores)) == 1 for result in results)


def _compared(ours: Evaluation, theirs: Evaluation, maximize: bool) -> tuple[Paired, float | None]:
    """With the gain's standard error. From few seeds, it is at least what the instances show."""
    pair = paired(ours.by_seed, theirs.by_seed, maximize)
    error, seeds = pair.standard_error, len(pair.gains)
    if error is None or seeds >= ENOUGH_SEEDS or not (ours.scores and theirs.scores):
        return pair, error
    columns = zip(zip(*ours.scores, strict=True), zip(*theirs.scores, strict=True), strict=True)
    errors = [paired(own, other, maximize).standard_error or 0 for own, other in columns]
    return pair, max(error, math.hypot(*errors) / len(errors))
