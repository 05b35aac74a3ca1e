"""Running a task's algorithms, to find the mistakes that loading it cannot, and to time it."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean, median, stdev

from ...core.algorithm import Algorithm
from ...core.settings import OFFLINE, Settings
from ...core.task_info import Split
from . import components, programs, stand_ins
from .runner import SPLITS, CheckResult, CheckRunner


@dataclass
class Timings:
    pass_seconds: float | None = None
    """Wall time for one seed on the training instances."""
    trial_seconds: float = 0.0
    noise: float | None = None


class Examination:
    def __init__(self, runner: CheckRunner, settings: Settings) -> None:
        self._runner, self._task_info, self._settings = runner, runner.task_info, settings
        self._measure, self._tell, self._fail = runner.measure, runner.tell, runner.fail
        self._figures = Timings()

    async def run(self, given: Mapping[str, Algorithm], *, built_in: bool) -> Timings:
        """A built-in task's loop and algorithms are known to work, so one stands for all."""
        own = self._task_info.starters | self._task_info.named
        algorithms = {**given, **(dict(list(own.items())[:1]) if built_in else own)}
        self._beginning(given)
        if not algorithms:
            await components.without_code(self._runner)
        elif working := await self._algorithms(algorithms):
            name = next(iter(working))
            await self._measurements(name, algorithms[name], working)
            if self._task_info.program:
                await programs.regions_count(self._runner, algorithms[name])
            elif not built_in:
                await components.with_code(self._runner, algorithms[name], list(working.values()))
        if not self._task_info.holdout and getattr(self._task_info.program, "protected", True):
            self._tell("note", "With no `holdout` instances, the audit cannot show overfitting.")
        return self._figures

    async def _passes(self, name: str, algorithm: Algorithm, split: Split) -> CheckResult | None:
        outcome = await self._measure(algorithm, split)
        if not outcome.cause:
            return outcome
        where = f"the {SPLITS[split]} instances"
        if outcome.cause not in ("task", "time") and outcome.error not in self._runner.errors:
            each = await self._runner.one_by_one(algorithm, split)
            if 0 < len(failing := [key for key, one in each.items() if one.cause]) < len(each):
                where += f" ({', '.join(failing)})"
        return self._fail(f"The algorithm {name} fails on {where}", outcome)

    def _beginning(self, given: Mapping[str, Algorithm]) -> None:
        settings = self._settings
        starts = [
            *given.values(),
            *([] if settings.from_scratch else self._task_info.starters.values()),
        ]
        if not starts and settings.for_step("write").model == OFFLINE:
            self._tell(
                "failed",
                "The offline designer only varies existing code, and there is no starting"
                " algorithm. Name a model, give --start, or give every component starting code.",
            )
        elif settings.offline and len(starts) == 1 and not any(stand_ins.variants(starts[0], 1)):
            self._tell(
                "warning",
                "The offline designer has nothing to vary: the one starting algorithm has no"
                " number to tune. Name a model, or add `starters`.",
            )

    async def _algorithms(self, algorithms: Mapping[str, Algorithm]) -> dict[str, CheckResult]:
        """Those that work, with their results on the training instances."""
        # The first child takes longer to start than any later one, so it is not timed.
        first = self._task_info.starters["start"] if self._task_info.program else None
        await self._measure(first or stand_ins.all_raising(self._task_info), "trial")
        working, trials = {}, []
        for name, algorithm in algorithms.items():
            trial = await self._measure(algorithm, "trial")
            if outcome := await self._passes(name, algorithm, "train"):
                working[name] = outcome
            if not trial.cause:
                trials.append(trial.seconds)
            elif outcome or trial.error not in self._runner.errors:
                self._fail(f"The algorithm {name} fails on the trial instances", trial)
        self._figures.trial_seconds = median(trials or [0.0])
        if working:
            scores = (f"{name} {fmean(outcome.scores):.6g}" for name, outcome in working.items())
            self._tell("ok", f"Fitness with one seed: {', '.join(scores)}.")
        return working

    async def _measurements(
        self, name: str, algorithm: Algorithm, working: Mapping[str, CheckResult]
    ) -> None:
        runs = [working[name]]
        for number, seed in list(enumerate(self._runner.seeds))[1:]:
            if (outcome := await self._measure(algorithm, "train", number)).cause:
                self._fail(f"The algorithm {name} fails with the seed {seed}", outcome)
            else:
                runs.append(outcome)
        others = [outcome.seconds for other, outcome in working.items() if other != name]
        self._figures.pass_seconds = fmean([median(run.seconds for run in runs), *others])
        self._noise(name, [fmean(run.scores) for run in runs])
        slowest = max(outcome.cpu_seconds for outcome in working.values())
        if slowest > self._runner.limit / 2:
            self._tell(
                "warning",
                f"A starting algorithm takes {slowest:.2g} of the {self._runner.limit:g} CPU"
                " seconds allowed, so many designs will run out of time. Raise the time limit.",
            )
        if self._task_info.holdout and (held_out := await self._passes(name, algorithm, "holdout")):
            self._tell("ok", f"On the held-out instances, {name} has {fmean(held_out.scores):.6g}.")
        await self._repeat(name, algorithm, runs[0])

    def _noise(self, name: str, fitness: list[float]) -> None:
        if len(fitness) < 2:
            return
        noise = self._figures.noise = stdev(fitness)
        repeats = self._settings.repeats
        if noise:
            self._tell(
                "note",
                f"Seed noise: over {len(fitness)} seeds, the fitness of {name} has a standard"
                f" deviation of {noise:.2g}. With --repeats {repeats}, a difference under about"
                f" {2 * noise * (2 / repeats) ** 0.5:.2g} may be luck.",
            )
        else:
            hint = " If no design will be random, --repeats 1 saves time." if repeats > 1 else ""
            self._tell("note", f"Seed noise: none for {name}, over {len(fitness)} seeds.{hint}")

    async def _repeat(self, name: str, algorithm: Algorithm, first: CheckResult) -> None:
        await (
            self._runner.client.close()
        )  # so that the task is loaded again, as each worker loads it
        again = await self._measure(algorithm, "train")
        if again.cause:
            self._fail(f"The algorithm {name} fails when it is run again", again)
        elif again.scores == first.scores:
            self._tell("ok", "The same seed gives the same scores in a new process.")
        else:
            pairs = zip(self._task_info.train, first.scores, again.scores, strict=True)
            instance, before, after = next(pair for pair in pairs if pair[1] != pair[2])
            self._tell(
                "note",
                f"The result is not repeatable: with one seed, {name} scored {before:.6g} and then"
                f" {after:.6g} on instance {instance}. That is ordinary for a solver that stops on"
                " the clock, and a search treats it as noise. Otherwise, take all random numbers"
                " from the seed, so that designs are compared on equal terms.",
            )
