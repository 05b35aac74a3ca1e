"""A rough forecast of what a run will use, made before anything is spent."""

import math
from dataclasses import dataclass
from statistics import fmean

from . import partevo
from .audit import SIZES
from .brief import Brief
from .operator import parents_wanted
from .settings import Settings
from .tokens import estimate_tokens

MEASURED_SHARE = 0.75
"""Of offspring, those that use an evaluation. Equation 3 lets about a quarter inherit."""
_INSTRUCTIONS = 600
_REASONING = 400
_COMPONENT = 900
"""The least that a model's component is expected to take. All four are in tokens."""
_SEMANTICS = 150

_Steps = list[tuple[float, float, float]]
"""Calls; tokens in, beyond the task's description; tokens out, beyond reasoning."""


@dataclass(frozen=True)
class Estimate:
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    """With no discount for cached tokens."""
    evaluations: int
    trials: int
    audit_evaluations: int
    """The audit's work, in evaluations of the run's own size. It is outside the budget."""


def estimate(brief: Brief, settings: Settings) -> Estimate:
    n, size = len(brief.roles), min(settings.population, settings.evaluations)
    given = min(size, len(settings.start) + (0 if settings.from_scratch else len(brief.starters)))
    offspring = (settings.evaluations - size) / (MEASURED_SHARE if settings.inheritance else 1)
    starters = [estimate_tokens(a.text()) for a in brief.starters.values()]
    code = max(n * _COMPONENT, fmean(starters) if starters else 0)
    if settings.baseline:
        search = _baseline_steps(settings.method, size, offspring, code)
    else:
        search = _stable_steps(settings, n, size, offspring, code)
    steps = [] if settings.offline else [(size - given, 0, code), *search]
    header = estimate_tokens(brief.description) + _INSTRUCTIONS
    tokens_in = round(sum(calls * (header + extra) for calls, extra, _ in steps))
    tokens_out = round(sum(calls * (_REASONING + extra) for calls, _, extra in steps))
    prices = settings.input_price, settings.output_price
    return Estimate(
        calls=round(sum(calls for calls, _, _ in steps)),
        input_tokens=tokens_in,
        output_tokens=tokens_out,
        cost=None
        if prices[0] is None or prices[1] is None
        else (tokens_in * prices[0] + tokens_out * prices[1]) / 1e6,
        evaluations=settings.evaluations,
        trials=round(size - given + offspring),
        audit_evaluations=math.ceil(_audit_passes(brief, settings) / settings.repeats),
    )


def _stable_steps(settings: Settings, n: int, size: int, offspring: float, code: float) -> _Steps:
    lower = offspring * settings.levels.count("lower") / len(settings.levels)
    upper = offspring - lower
    upper_phases, lower_phases = upper / size, lower / (n * parents_wanted(size, n, True))
    archive = 2 * size * n * _SEMANTICS
    return [
        (upper, 1.5 * code, code),
        (lower, 1.5 * code / n, code / n),
        (lower if n > 1 else 0, archive + code / n, 0),
        (upper_phases + lower_phases, archive, 0),
        (upper_phases + n * lower_phases, archive / 4, 0),
        (size + offspring if settings.insights else 0, code, 0),
    ]


def _baseline_steps(method: str, size: int, offspring: float, code: float) -> _Steps:
    if method != "partevo":
        return [(offspring, (1.5 if method == "eoh" else 1) * code, code)]
    drawn = min(size, partevo.NICHES * partevo.PARENTS_PER_NICHE)
    generations = offspring / (3 * drawn + size)
    return [
        (generations, partevo.SUMMARY_ENTRIES * _SEMANTICS, 0),
        (generations * drawn, code, 0),  # the critiques
        (generations * drawn, code, code),  # re
        (generations * drawn, code + partevo.ARCHIVE_SIZE * _SEMANTICS, code),  # se
        (generations * (drawn + size), 3 * code, code),  # cc and lge
    ]


def _audit_passes(brief: Brief, settings: Settings) -> float:
    """At most this many passes over the training instances, or as many other instances."""
    if settings.audit == "off":
        return 0
    size = SIZES[settings.audit]
    reported = 2 + (len(brief.roles) if size.contributions and len(brief.roles) > 1 else 0)
    holdout = 2 * size.holdout_seeds * len(brief.holdout) / len(brief.train)
    finalists = size.measured + size.heirs + 1
    return finalists * size.final_seeds + reported * size.report_seeds + holdout
