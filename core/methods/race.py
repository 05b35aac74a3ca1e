"""Racing: an offspring gets more fresh seeds for as long as it may beat the incumbent."""

from ..algorithm import Evaluation, Race
from ..paired import Paired, paired

CONFIDENCE = 0.8
"""Of the two-sided interval. A change that makes no difference wins at most one race in ten."""


def rounds(repeats: int) -> tuple[int, ...]:
    """The fresh seeds so far, after each round."""
    first = max(repeats, 2)
    return first, 2 * first, 4 * first


def compared(ours: Evaluation, theirs: Evaluation, maximize: bool) -> Paired:
    return paired(ours.by_seed, theirs.by_seed, maximize, CONFIDENCE)


def needs_race(ours: Evaluation, theirs: Evaluation, maximize: bool) -> bool:
    """After the seeds that all share. Those flatter the incumbent, so only a clear loss ends it."""
    finding = compared(ours, theirs, maximize).finding
    return finding not in ("worse", "equal") and not is_noiseless(ours, theirs)


def is_settled(ours: Evaluation, theirs: Evaluation, maximize: bool) -> bool:
    """Whether more fresh seeds would be wasted. Winners go on, to be compared on the same seeds."""
    pair = compared(ours, theirs, maximize)
    return pair.gain.mean <= -(pair.standard_error or 0) or is_noiseless(ours, theirs)


def outcome(rival: str, pair: Paired, fresh: int) -> Race:
    return Race(
        rival=rival,
        seeds=fresh,
        gain=pair.gain.mean,
        standard_error=pair.standard_error,
        won=pair.finding == "better",
    )


def is_noiseless(*results: Evaluation) -> bool:
    return all(len(result.scores) > 1 and len(set(result.scores)) == 1 for result in results)
