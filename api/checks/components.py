"""Putting stand-ins in place of components, to test how `solve` and `score` treat them."""

from collections.abc import Sequence

from ...core.algorithm import Algorithm
from . import stand_ins
from .runner import SPLITS, CheckResult, CheckRunner

_WRONG = ("[]", "'text'")
_NUMBERS = ("0", "7")
_VARIANTS = 3
_PROBE_SECONDS = 10.0
"""For a wrong result, which may keep `solve` in a loop, when no starter's time is known."""


async def with_code(
    runner: CheckRunner, algorithm: Algorithm, working: Sequence[CheckResult]
) -> None:
    runner.limit = min(runner.limit, 1 + 10 * max(outcome.cpu_seconds for outcome in working))
    if await _calls(runner, algorithm):
        await _dependence(runner, algorithm, [outcome.scores for outcome in working])
        await _wrong_results(runner, algorithm)


async def without_code(runner: CheckRunner) -> None:
    """Each instance, as far as the first call of a component."""
    stand_in, tried = stand_ins.all_raising(runner.task_info), 0
    for split, label in SPLITS.items():
        for name, outcome in (await runner.one_by_one(stand_in, split)).items():
            tried += bool(name)
            reached = not outcome.cause or stand_ins.CALLED in outcome.error
            if not reached and outcome.error not in runner.errors:
                which = f"instance {name}" if name else "instances"
                runner.fail(
                    f"Before any component runs, the task fails on the {label} {which}", outcome
                )
    if not runner.errors:
        runner.tell("ok", f"`solve` starts on each of the {tried} instances that were tried.")
    runner.tell(
        "note",
        "With no starting algorithm, the fitness, the time and the seed noise are not measured."
        " To measure them, give every component starting code, or pass --start FOLDER.",
    )
    runner.limit = min(runner.limit, _PROBE_SECONDS)
    partial = stand_in.replacing(
        {info.name: info.start for info in runner.task_info.components if info.start}
    )
    if not runner.errors and await _calls(runner, partial):
        await _wrong_results(runner, partial)


async def _calls(runner: CheckRunner, base: Algorithm) -> bool:
    """Whether any component is called. Each must be, with the arguments of its signature."""
    unused = []
    for info in runner.task_info.components:
        outcome = await runner.measure(
            base.replacing({info.name: stand_ins.raising(info)}), "train"
        )
        if not outcome.cause:
            unused.append(info.name)
        elif f"TypeError: {info.name}()" in outcome.error:
            runner.fail(
                f"`solve` must call `{info.name}` as a model is told, {info.signature}", outcome
            )
    some = len(unused) < len(runner.task_info.components)
    for name in unused:
        runner.tell(
            "warning" if some else "failed",  # another design might lead `solve` to call it
            f"`{name}` was never called on the training instances, so it does not affect the"
            f" score. Call it in `solve` as `algorithm.{name}(...)`.",
        )
    return some


async def _dependence(
    runner: CheckRunner, base: Algorithm, scores: list[tuple[float, ...]]
) -> None:
    """It stops at the first algorithm that scores otherwise."""

    def returning(values: Sequence[str]) -> list[Algorithm]:
        parts = (
            {r.name: stand_ins.returning(r, v)} for r in runner.task_info.components for v in values
        )
        return [base.replacing(part) for part in parts]

    wrong, refused = returning(_WRONG), False
    for algorithm in [*stand_ins.variants(base, _VARIANTS), *returning(_NUMBERS), *wrong]:
        if len(set(scores)) > 1:
            return
        if not (outcome := await runner.measure(algorithm, "train")).cause:
            scores.append(outcome.scores)
        refused |= bool(outcome.cause) and algorithm in wrong
    if len(scores) > 1 and len(set(scores)) == 1:
        runner.tell(
            "warning" if refused else "failed",
            f"The score seems to ignore the components: {len(scores)} algorithms with other code,"
            " constants or results all scored the same on every instance. See that `solve` uses"
            " what the components return, and that `score` uses the solution.",
        )


async def _wrong_results(runner: CheckRunner, base: Algorithm) -> None:
    """A model's mistake must fail that design, and not the task."""
    for info in runner.task_info.components:
        for value in _WRONG:
            algorithm = base.replacing({info.name: stand_ins.returning(info, value)})
            outcome = await runner.measure(algorithm, "trial")
            if outcome.cause == "task" and outcome.error not in runner.errors:
                runner.tell(
                    "warning",
                    f"If `{info.name}` returns {value}, the task's own code fails, which would"
                    f" pause a run.\n{outcome.error}",
                )
                break
