"""Putting stand-ins in place of components, to test how `solve` and `score` treat them."""

from collections.abc import Sequence

from ..core.algorithm import Algorithm
from . import stand_ins
from .rig import SPLITS, Outcome, Rig

_WRONG = ("[]", "'text'")
_NUMBERS = ("0", "7")
_VARIANTS = 3
_PROBE_SECONDS = 10.0
"""For a wrong result, which may keep `solve` in a loop, when no starter's time is known."""


async def with_code(rig: Rig, algorithm: Algorithm, working: Sequence[Outcome]) -> None:
    rig.limit = min(rig.limit, 1 + 10 * max(outcome.cpu_seconds for outcome in working))
    if await _calls(rig, algorithm):
        await _dependence(rig, algorithm, [outcome.scores for outcome in working])
        await _wrong_results(rig, algorithm)


async def without_code(rig: Rig) -> None:
    """Each instance, as far as the first call of a component."""
    stand_in, tried = stand_ins.all_raising(rig.brief), 0
    for split, label in SPLITS.items():
        for name, outcome in (await rig.one_by_one(stand_in, split)).items():
            tried += bool(name)
            reached = not outcome.cause or stand_ins.CALLED in outcome.error
            if not reached and outcome.error not in rig.errors:
                which = f"instance {name}" if name else "instances"
                rig.fail(
                    f"Before any component runs, the task fails on the {label} {which}", outcome
                )
    if not rig.errors:
        rig.tell("ok", f"`solve` starts on each of the {tried} instances that were tried.")
    rig.tell(
        "note",
        "With no starting algorithm, the fitness, the time and the seed noise are not measured."
        " To measure them, give every component starting code, or pass --start FOLDER.",
    )
    rig.limit = min(rig.limit, _PROBE_SECONDS)
    partial = stand_in.replacing({role.name: role.start for role in rig.brief.roles if role.start})
    if not rig.errors and await _calls(rig, partial):
        await _wrong_results(rig, partial)


async def _calls(rig: Rig, base: Algorithm) -> bool:
    """Whether any component is called. Each must be, with the arguments of its signature."""
    unused = []
    for role in rig.brief.roles:
        outcome = await rig.measure(base.replacing({role.name: stand_ins.raising(role)}), "train")
        if not outcome.cause:
            unused.append(role.name)
        elif f"TypeError: {role.name}()" in outcome.error:
            rig.fail(
                f"`solve` must call `{role.name}` as a model is told, {role.signature}", outcome
            )
    some = len(unused) < len(rig.brief.roles)
    for name in unused:
        rig.tell(
            "warning" if some else "failed",  # another design might lead `solve` to call it
            f"`{name}` was never called on the training instances, so it does not affect the"
            f" score. Call it in `solve` as `algorithm.{name}(...)`.",
        )
    return some


async def _dependence(rig: Rig, base: Algorithm, scores: list[tuple[float, ...]]) -> None:
    """It stops at the first algorithm that scores otherwise."""

    def returning(values: Sequence[str]) -> list[Algorithm]:
        parts = ({r.name: stand_ins.returning(r, v)} for r in rig.brief.roles for v in values)
        return [base.replacing(part) for part in parts]

    wrong, refused = returning(_WRONG), False
    for algorithm in [*stand_ins.variants(base, _VARIANTS), *returning(_NUMBERS), *wrong]:
        if len(set(scores)) > 1:
            return
        if not (outcome := await rig.measure(algorithm, "train")).cause:
            scores.append(outcome.scores)
        refused |= bool(outcome.cause) and algorithm in wrong
    if len(scores) > 1 and len(set(scores)) == 1:
        rig.tell(
            "warning" if refused else "failed",
            f"The score seems to ignore the components: {len(scores)} algorithms with other code,"
            " constants or results all scored the same on every instance. See that `solve` uses"
            " what the components return, and that `score` uses the solution.",
        )


async def _wrong_results(rig: Rig, base: Algorithm) -> None:
    """A model's mistake must fail that design, and not the task."""
    for role in rig.brief.roles:
        for value in _WRONG:
            algorithm = base.replacing({role.name: stand_ins.returning(role, value)})
            outcome = await rig.measure(algorithm, "trial")
            if outcome.cause == "task" and outcome.error not in rig.errors:
                rig.tell(
                    "warning",
                    f"If `{role.name}` returns {value}, the task's own code fails, which would"
                    f" pause a run.\n{outcome.error}",
                )
                break
