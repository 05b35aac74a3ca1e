"""A comparison's runs: what identifies each, which workers do it, and what became of it."""

import asyncio
import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.algorithm import Algorithm, Value, digest
from ..core.brief import Brief, Measurement
from ..core.settings import Settings
from ..reports.comparison_data import Entrant, Outcome
from ..sandbox.pool import Executor
from ..tasks import competitors
from ..tasks.bench import Bench
from ..tasks.competitors import COMPETITORS
from ..tasks.naming import BUILT_IN
from .algorithms import require_unambiguous, resolve
from .comparison_plan import Choice, Plan
from .comparison_store import Results
from .equipment import Equipment

_INFEASIBLE = "no feasible point"
"""How the constrained task fails such a run under IGD+."""
_log = logging.getLogger(__name__)


class Stored(Value):
    outcome: Outcome
    limits: tuple[float, ...]
    """Seconds and megabytes; none for a competitor."""

    def holds_under(self, limits: Sequence[float]) -> bool:
        """More room changes nothing for a run that ended well."""
        if self.outcome.status == "failed":
            return self.limits == limits
        return all(old <= new for old, new in zip(self.limits, limits, strict=True))


class Checked(Value):
    """What is known of the other files that a suite's code names: a simulator, data, or a log."""

    neighbours: str = ""
    """Their digest when the stored runs were last checked."""
    editions: dict[str, str] = {}
    """By problem, their digest when its results last changed."""


@dataclass(frozen=True)
class Job:
    entrant: Entrant
    code: Algorithm | str
    """Components, or a competitor's name."""
    problem: int
    seed: int


@dataclass(frozen=True)
class Venue:
    """The task at one population size. Workers start when they are first needed."""

    brief: Brief
    bench: Bench
    referees: Executor
    kept_boxes: bool
    """Whether an earlier command measured the brief's calibration."""


class Runner:
    """Making one loads the problems and the algorithms, and sets aside outdated runs."""

    def __init__(self, plan: Plan, settings: Settings, kit: Equipment, results: Results) -> None:
        self._plan, self._settings, self._kit, self._results = plan, settings, kit, results
        self._trusted = not any(isinstance(choice.source, Path) for choice in plan.choices)
        self._venues: dict[int, Venue] = {}
        self._base = self._venue(plan.protocol.population).brief
        self._entered = [self._enter(choice) for choice in plan.choices]
        self.problems = self._base.holdout
        self.entrants = [entrant for entrant, _ in self._entered]
        self._check_neighbours()

    def jobs(self) -> list[Job]:
        return [
            Job(entrant, code, problem, seed)
            for seed in self._plan.seeds
            for problem in range(len(self.problems))
            for entrant, code in self._entered
        ]

    def key(self, job: Job) -> str:
        protocol, entrant = self._plan.protocol, job.entrant
        rules = [protocol.task, BUILT_IN[protocol.task], protocol.indicator, protocol.evaluations]
        name = self.problems[job.problem]
        problem: list[object] = [name]
        if protocol.indicator == "hv":  # a file can be edited, and with it the scale
            version = self._base.fingerprint + self._checked.editions.get(name, "")
            problem += [version, self._calibration(job)]
        return digest([rules, problem, entrant.code_hash, entrant.population, job.seed])

    def stored(self, job: Job) -> Outcome | None:
        found = self._results.get(self.key(job), Stored)
        return found.outcome if found and found.holds_under(self._limits(job)) else None

    async def run(self, jobs: Sequence[Job], after_each: Callable[[], None]) -> None:
        """Each outcome is stored as soon as it is known."""
        seats = self._kit.seats(self._settings)

        async def work(job: Job) -> None:
            async with seats:
                outcome = self._outcome(job.seed, await self._measure(job))
                self._results.put(self.key(job), Stored(outcome=outcome, limits=self._limits(job)))
                after_each()

        tasks = [asyncio.create_task(work(job)) for job in jobs]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()

    def _venue(self, population: int) -> Venue:
        if population not in self._venues:
            kit, ref = self._kit, self._plan.ref(population)
            bench = kit.bench(ref, self._settings, trusted=self._trusted)
            known = self._results.get(self._brief_key(population), Brief)
            brief = self._describe(bench, population, known)
            kept_boxes = known is not None and known.fingerprint == brief.fingerprint
            referees = bench.workers_for(f"{competitors.__name__}.referee:Referee")
            self._venues[population] = Venue(brief, bench, referees, kept_boxes)
        return self._venues[population]

    def _describe(self, bench: Bench, population: int, known: Brief | None) -> Brief:
        """The brief is stored for its boxes, which cost runs of their own."""
        brief = self._kit.wait(bench.describe(known))
        self._results.put(self._brief_key(population), brief)
        return brief

    def _brief_key(self, population: int) -> str:
        return digest(self._plan.ref(population).model_dump(mode="json"))

    def _check_neighbours(self) -> None:
        """A changed file may be a mere log, so a problem's runs stay if one of them repeats."""
        key, now = digest(["checked", self._base.fingerprint]), self._base.neighbours
        self._checked = self._results.get(key, Checked) or Checked()
        if self._checked.neighbours == now:
            return
        changed = [name for i, name in enumerate(self.problems) if not self._repeats(i)]
        population = self._plan.protocol.population
        if changed and (venue := self._venues[population]).kept_boxes:
            names = ", ".join(changed)
            _log.info("A file that the problems name has changed. Beginning anew on %s.", names)
            self._base = self._describe(venue.bench, population, None)
        editions = self._checked.editions | dict.fromkeys(changed, f"/{now}")
        self._checked = Checked(neighbours=now, editions=editions)
        self._results.put(key, self._checked)

    def _repeats(self, problem: int) -> bool:
        """Whether its quickest stored run gives the same again. A score of 0 would prove little."""
        stored = [(job, self.stored(job)) for job in self.jobs() if job.problem == problem]
        scored = [(old.cpu_seconds, job, old.value) for job, old in stored if old and old.value]
        if not scored:
            return False
        _, job, value = min(scored, key=lambda entry: entry[0])
        again = self._outcome(job.seed, self._kit.wait(self._measure(job)))
        return math.isclose(value, again.value or 0, rel_tol=1e-9)

    def _enter(self, choice: Choice) -> tuple[Entrant, Algorithm | str]:
        source, population = choice.source, choice.population or self._plan.protocol.population
        if isinstance(source, str):
            require_unambiguous(choice.given.partition("@")[0], self._base)
        if isinstance(source, str) and source in COMPETITORS:
            code, code_hash = source, COMPETITORS[source].code_hash
        else:
            code = resolve(source, self._base)
            code_hash = code.code_hash
        self._venue(population)
        entrant = Entrant(
            name=choice.name,
            source=choice.given,
            code_hash=code_hash,
            population=population,
            trained_on=choice.trained_on,
        )
        return entrant, code

    def _calibration(self, job: Job) -> dict:
        boxes = self._base.calibration.get("holdout")
        return boxes[job.problem] if boxes else {}

    def _limits(self, job: Job) -> tuple[float, ...]:
        limits = (self._plan.protocol.time_limit, self._settings.memory_mb)
        return limits if isinstance(job.code, Algorithm) else ()

    async def _measure(self, job: Job) -> Measurement:
        venue, protocol = self._venues[job.entrant.population], self._plan.protocol
        # Under hypervolume, only the sketch tells no feasible point from none inside the box.
        where = {"only": job.problem, "sketch": protocol.indicator == "hv"}
        if isinstance(job.code, Algorithm):
            brief = venue.brief.model_copy(update={"calibration": self._base.calibration})
            return await venue.bench.measure(
                brief, job.code, "holdout", job.seed, protocol.time_limit, **where
            )
        task = {"fingerprint": venue.brief.fingerprint, "calibration": self._calibration(job)}
        reply = await venue.referees.run({"name": job.code, "seed": job.seed, **task, **where})
        return Measurement.model_validate(reply)

    def _outcome(self, seed: int, measurement: Measurement) -> Outcome:
        run = {"seed": seed, "cpu_seconds": measurement.cpu_seconds}
        empty = any(isinstance(s, dict) and not s["F"] for s in measurement.sketches)
        if empty or measurement.error == _INFEASIBLE:
            return Outcome(status="infeasible", **run)
        if measurement.error is not None:
            return Outcome(status="failed", error=measurement.error, **run)
        # The tasks minimise, so they give minus the hypervolume.
        return Outcome(status="scored", value=abs(measurement.scores[0]), **run)
