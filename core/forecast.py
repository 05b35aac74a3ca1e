"""The forecast of what a run will use: a range, which the run's own use corrects."""

import math
from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass
from statistics import fmean
from typing import Any, NamedTuple

from .amounts import count, estimate_tokens, significant
from .audit import SIZES
from .methods.method import Calls, Workload
from .methods.race import rounds
from .settings import OFFLINE, Settings
from .task_info import TaskInfo

_INSTRUCTIONS = 600
"""Tokens of each prompt, beside the task's description."""
_FULL_COMPONENTS = 3
"""A model writes no more for an algorithm of many components than for one of this many."""


@dataclass(frozen=True)
class _Assumptions:
    """One end of the range. Lengths are in tokens. docs/settings.md lists them."""

    component: int
    growth: float
    """A design is at least this many times as long as the task's starting algorithms."""
    semantics: int
    """A component's idea, strength and drawback."""
    prose: int
    """Of a reply, beside its code or analysis."""
    thinking: int
    """Of a reply, with the setting `thinking`."""
    measured: float
    """The share of STABLE's offspring that use an evaluation, and do not inherit."""
    repaired: float
    cached: float
    """The share of the input."""
    drift: float
    """What the rest of a run uses, over what its past suggests. Designs grow as it goes."""


_SHORT = _Assumptions(
    component=800, growth=1, semantics=150, prose=100, thinking=500,
    measured=0.8, repaired=0, cached=0.6, drift=0.8,
)  # fmt: skip
_LONG = _Assumptions(
    component=2200, growth=1.5, semantics=220, prose=300, thinking=4000,
    measured=0.55, repaired=0.1, cached=0, drift=1.8,
)  # fmt: skip


@dataclass(frozen=True)
class Use:
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None


@dataclass(frozen=True)
class Range:
    low: Use
    high: Use

    def __str__(self) -> str:
        low, high = self.low, self.high
        text = (
            f"{_span(f'{low.calls:,}', f'{high.calls:,}')} calls,"
            f" {_span(count(low.input_tokens), count(high.input_tokens))} tokens in and"
            f" {_span(count(low.output_tokens), count(high.output_tokens))} out"
        )
        if low.cost is None or high.cost is None:
            return text
        return f"{text}, costing {_span(significant(low.cost, 3), significant(high.cost, 3))}"


@dataclass(frozen=True)
class Forecast(Use):
    """Its own calls and tokens are the middle of the range, and its cost has no cache discount."""

    low: Use
    high: Use
    evaluations: int
    trials: int
    audit_evaluations: int
    """The audit's work, in evaluations of the run's own size. It is outside the budget."""
    race_evaluations: int
    """At most this much more work goes to races, in the same unit and outside the budget too."""
    tuning_evaluations: int
    """And at most this much to tuning."""

    @property
    def extra_work(self) -> str:
        """A sentence on races and tuning, for a method that has them."""
        if not self.race_evaluations:
            return ""
        return (
            f"Outside the budget, races add the work of up to {self.race_evaluations:,}"
            f" evaluations, and tuning up to {self.tuning_evaluations:,}. Races that end early"
            " lower both."
        )


class _Calls(NamedTuple):
    step: str
    calls: float
    input_tokens: float
    output_tokens: float


def estimate(task_info: TaskInfo, settings: Settings) -> Forecast:
    ends = forecast(task_info, settings)
    both = total([ends.low, ends.high])
    tokens_in, tokens_out = both.input_tokens // 2, both.output_tokens // 2
    offspring = fmean(_offspring(settings, end, settings.evaluations) for end in (_SHORT, _LONG))
    races, tuning = _race_evaluations(settings)
    return Forecast(
        calls=both.calls // 2,
        input_tokens=tokens_in,
        output_tokens=tokens_out,
        cost=settings.cost(tokens_in, 0, tokens_out),
        low=ends.low,
        high=ends.high,
        evaluations=settings.evaluations,
        trials=round(_written(task_info, settings) + offspring),
        audit_evaluations=math.ceil(_audit_passes(task_info, settings) / settings.repeats),
        race_evaluations=races,
        tuning_evaluations=tuning,
    )


def forecast(task_info: TaskInfo, settings: Settings, *, shared_start: bool = False) -> Range:
    """Before anything is spent. With `shared_start`, another run pays for the first population."""

    def use(end: _Assumptions) -> Use:
        calls = _calls(task_info, settings, end, settings.evaluations)
        own = (c for c in calls if not (shared_start and c.step == "write"))
        return _within(_priced(own, settings, end.cached), settings.tokens)

    return _between(use(_SHORT), use(_LONG))


def corrected(
    task_info: TaskInfo,
    settings: Settings,
    used: int,
    spent: Use,
    cached_tokens: int,
    *,
    under_way: bool,
) -> Range:
    """For the whole of a run that has spent this much, and whose ended phases `used` evaluations.

    With `under_way`, the spending may include any part of the next phase's.
    """
    searched = max(used - settings.population, 0)
    trust = searched / (searched + settings.population / 2)

    def use(end: _Assumptions, done: int) -> Use:
        cached = cached_tokens / spent.input_tokens if trust and spent.input_tokens else end.cached
        past = _calls(task_info, settings, end, min(done, settings.evaluations))
        whole = _calls(task_info, settings, end, settings.evaluations)

        def rest(figure: str) -> list[float]:
            own, expected = getattr(spent, figure), sum(getattr(c, figure) for c in past)
            factor = end.drift * (own / expected) ** trust if trust and own and expected else 1
            pairs = zip(whole, past, strict=True)
            return [factor * (getattr(a, figure) - getattr(b, figure)) for a, b in pairs]

        figures = map(rest, ("calls", "input_tokens", "output_tokens"))
        ahead = _priced(map(_Calls, (c.step for c in whole), *figures), settings, cached)
        left = settings.tokens and max(
            settings.tokens - spent.input_tokens - spent.output_tokens, 0
        )
        return total([spent, _within(ahead, left)])

    ahead = settings.population if under_way and spent.calls else 0
    return _between(use(_SHORT, used + ahead), use(_LONG, used))


def offspring_tokens(task_info: TaskInfo, settings: Settings) -> float:
    """A guess at what one offspring takes, in and out, with its share of its phase's calls."""
    size = settings.population
    whole = settings.model_copy(update={"evaluations": 3 * size})

    def each(end: _Assumptions) -> float:
        before, after = (
            sum(c.input_tokens + c.output_tokens for c in _calls(task_info, whole, end, used))
            for used in (size, 3 * size)
        )
        return (after - before) / _offspring(whole, end, 3 * size)

    return fmean(map(each, (_SHORT, _LONG)))


def _between(short: Use, long: Use) -> Range:
    """Each figure in order, since a budget of tokens buys more calls when designs are short."""
    calls, tokens_in, tokens_out, costs = zip(astuple(short), astuple(long), strict=True)

    def end(pick: Callable[..., Any]) -> Use:
        cost = None if None in costs else pick(costs)
        return Use(pick(calls), pick(tokens_in), pick(tokens_out), cost)

    return Range(end(min), end(max))


def _within(use: Use, tokens: int | None) -> Use:
    """The part of it that a budget of tokens allows."""
    if tokens is None or (needed := use.input_tokens + use.output_tokens) <= tokens:
        return use
    share = tokens / needed
    counts = (round(share * n) for n in (use.calls, use.input_tokens, use.output_tokens))
    return Use(*counts, cost=use.cost and share * use.cost)


def total(uses: Iterable[Use]) -> Use:
    parts = list(uses)
    costs = [part.cost for part in parts if part.cost is not None]
    return Use(
        sum(part.calls for part in parts),
        sum(part.input_tokens for part in parts),
        sum(part.output_tokens for part in parts),
        sum(costs) if costs else None,
    )


def _span(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"


def _priced(steps: Iterable[_Calls], settings: Settings, cached: float) -> Use:
    def use(step: _Calls) -> Use:
        model = settings.for_step(step.step)
        cost = model.cost(step.input_tokens, cached * step.input_tokens, step.output_tokens)
        return Use(round(step.calls), round(step.input_tokens), round(step.output_tokens), cost)

    return total(map(use, steps))


def _written(task_info: TaskInfo, settings: Settings) -> int:
    """The members of the first population that the model writes."""
    given = len(settings.start) + (0 if settings.from_scratch else len(task_info.starters))
    return max(min(settings.population, settings.evaluations) - given, 0)


def _offspring(settings: Settings, end: _Assumptions, evaluations: int) -> float:
    return max(evaluations - settings.population, 0) / (
        end.measured if settings.method_info.inheritance else 1
    )


def _calls(
    task_info: TaskInfo, settings: Settings, end: _Assumptions, evaluations: int
) -> list[_Calls]:
    """By step, what a run has asked of its models once it has used so many evaluations."""
    n, size = len(task_info.components), min(settings.population, settings.evaluations)
    starters = fmean([estimate_tokens(a.text()) for a in task_info.starters.values()] or [0])
    code = max(min(n, _FULL_COMPONENTS) * end.component, end.growth * starters)
    members, offspring = min(size, evaluations), _offspring(settings, end, evaluations)
    written = max(members - (size - _written(task_info, settings)), 0)
    method = settings.method_info
    lower_share = method.levels.count("lower") / len(method.levels)
    work = Workload(settings.population, n, offspring, lower_share, code, end.semantics)
    steps: list[Calls] = [
        ("write", written, 0, code),
        ("infer", members + offspring if method.infers else 0, code, n * end.semantics / 2),
        ("repair", end.repaired * offspring, code, code / n),
        *method.forecast(work),
    ]
    header = estimate_tokens(task_info.description + (settings.hint or "")) + _INSTRUCTIONS
    context, calls = estimate_tokens("".join(task_info.context.values())), []
    for step, number, shown, asked in steps:
        if (model := settings.for_step(step)).model != OFFLINE:
            reply = asked + end.prose + (end.thinking if model.thinking else 0)
            prompt = header + shown + (context if asked or step == "critique" else 0)
            calls.append(_Calls(step, number, number * prompt, number * reply))
    return calls


def _race_evaluations(settings: Settings) -> tuple[int, int]:
    """For races and for tuning, if every race went to its end, with two offspring to a phase."""
    if not settings.method_info.races:
        return 0, 0
    races = 1.5 * settings.evaluations * rounds(settings.repeats)[-1] / settings.repeats
    tuning = (settings.evaluations + races) * settings.tuning / (1 - settings.tuning)
    return math.ceil(races), math.ceil(tuning)


def _audit_passes(task_info: TaskInfo, settings: Settings) -> float:
    """At most this many passes over the training instances, or as many other instances."""
    if settings.audit == "off":
        return 0
    size = SIZES[settings.audit]
    reported = 2 + (
        len(task_info.components) if size.contributions and len(task_info.components) > 1 else 0
    )
    holdout = 2 * size.holdout_seeds * len(task_info.holdout) / len(task_info.train)
    finalists = size.measured + size.heirs + 1
    contest = 2 * size.contest_seeds[-1]
    return finalists * size.final_seeds + contest + reported * size.report_seeds + holdout
