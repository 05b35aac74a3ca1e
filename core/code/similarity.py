"""CodeBLEU between programs, from 0 to 1.

It is the codebleu package's score, averaged over both directions, on normalised code. Where the
package gives full data-flow marks for no match at all, this gives none; and a term for which
neither program has anything to compare is left out of the mean.
"""

import math
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import combinations
from statistics import fmean

from .codebleu_features import Features, features
from .languages import PYTHON
from .syntax import normalise

PLAIN_WEIGHT = 0.2
"""What a token that is no keyword counts for in the weighted n-gram match."""

SMOOTHING = 0.1
"""Stands in for a count of no common n-grams."""

# Parsing changes the process's warning filters, and threads would repeat each other's work.
_analysing = threading.Lock()


def similarity(a: str, b: str, language: str = PYTHON) -> float:
    return similarity_matrix([a, b], language)[0][1]


def similarity_matrix(codes: Sequence[str], language: str = PYTHON) -> list[list[float]]:
    return _matrix(codes, language, lambda a, b: _token_terms(a, b) + _structure_terms(a, b))


def structure_matrix(codes: Sequence[str], language: str = PYTHON) -> list[list[float]]:
    """PartEvo's similarity: half syntax match, half data-flow match."""
    return _matrix(codes, language, _structure_terms)


def _matrix(
    codes: Sequence[str], language: str, terms: Callable[[Features, Features], list[float]]
) -> list[list[float]]:
    with _analysing:
        texts = [normalise(code, language) for code in codes]
        distinct = {text: features(text, language) for text in texts}
    scores = {(text, text): 1.0 for text in distinct}
    for a, b in combinations(distinct, 2):
        scores[a, b] = scores[b, a] = fmean(terms(distinct[a], distinct[b]) or [0.0])
    return [[scores[a, b] for b in texts] for a in texts]


def _token_terms(a: Features, b: Features) -> list[float]:
    common = [_overlap(ours, theirs) for ours, theirs in zip(a.ngrams, b.ngrams, strict=True)]
    if not common[0]:
        return [0.0, 0.0]
    weighted = [_weigh(common[0], _overlap(a.keywords, b.keywords)), *common[1:]]
    return [
        (_bleu(common, a, b) + _bleu(common, b, a)) / 2,
        (_weighted_bleu(weighted, a, b) + _weighted_bleu(weighted, b, a)) / 2,
    ]


def _bleu(common: Sequence[float], reference: Features, candidate: Features) -> float:
    totals = _totals(candidate)
    return _brevity(_totals(reference)[0], totals[0]) * _geometric_mean(common, totals)


def _weighted_bleu(common: Sequence[float], reference: Features, candidate: Features) -> float:
    tokens, *longer = _totals(reference)
    totals = [_weigh(tokens, reference.keywords.total()), *longer]
    # The package takes every reference to be two tokens long in this term.
    return _brevity(2, _totals(candidate)[0]) * _geometric_mean(common, totals)


def _totals(program: Features) -> list[int]:
    tokens = program.ngrams[0].total()
    return [tokens - shorter for shorter in range(len(program.ngrams))]


def _weigh(tokens: int, keywords: int) -> float:
    return keywords + PLAIN_WEIGHT * (tokens - keywords)


def _brevity(reference: int, candidate: int) -> float:
    return min(1.0, math.exp(1 - reference / candidate))


def _geometric_mean(common: Sequence[float], totals: Sequence[float]) -> float:
    shares = zip(common, totals, strict=True)
    return math.exp(fmean(math.log((part or SMOOTHING) / max(1, whole)) for part, whole in shares))


def _structure_terms(a: Features, b: Features) -> list[float]:
    terms = []
    if a.subtrees or b.subtrees:
        shapes = a.subtrees.keys() & b.subtrees.keys()
        shares = (_share(sum(p.subtrees[shape] for shape in shapes), p.subtrees) for p in (a, b))
        terms.append(fmean(shares))
    if a.flows or b.flows:
        common = _overlap(a.flows, b.flows)
        terms.append(fmean(_share(common, p.flows) for p in (a, b)))
    return terms


def _share(matched: int, reference: Counter[int]) -> float:
    return matched / max(1, reference.total())


def _overlap(a: Counter[int], b: Counter[int]) -> int:
    common = a.keys() & b.keys()
    return sum(map(min, map(a.__getitem__, common), map(b.__getitem__, common)))
