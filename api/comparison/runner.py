"""A comparison's runs: what identifies each, which workers do it, and what became of it."""

import asyncio
import logging
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ...core.algorithm import Algorithm, Value, digest
from ...core.settings import Settings
from ...core.task_info import SCORING_REVISION, Inputs, Measurement, TaskInfo
from ...evaluation.client import TaskClient
from ...reports.comparison.data import Entrant, Outcome
from ...sandbox.workers.pool import Executor
from ...tasks.competitors import COMPETITORS
from ..algorithms import require_unambiguous, resolve
from ..resources import Resources
from ..search.task_changes import has_moved, in_words
from .plan import Choice, ComparisonPlan
from .store import Results

BENCHMARK_REVISION = 1
"""Raise it when a change to this package moves a comparison's results on benchmark problems."""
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


class SuiteVersion(Value):
    """The problems as stored runs knew them. `task_info` holds their costly boxes."""

    id: str
    """New whenever the problems have changed."""
    task_info: TaskInfo
    inputs: Inputs


@dataclass(frozen=True)
class Job:
    entrant: Entrant
    code: Algorithm | str
    """Components, or a competitor's name."""
    problem: int
    seed: int


@dataclass(frozen=True)
class LoadedSuite:
    """The task at one population size. Workers start when they are first needed."""

    task_info: TaskInfo
    client: TaskClient
    competitor_workers: Executor
    version: str


class Runner:
    """Making one loads the problems and the algorithms, and sets aside outdated runs."""

    def __init__(
        self, plan: ComparisonPlan, settings: Settings, resources: Resources, results: Results
    ) -> None:
        self._plan, self._settings = plan, settings
        self._resources, self._results = resources, results
        self._trusted = not any(isinstance(choice.source, Path) for choice in plan.choices)
        self._suites: dict[int, LoadedSuite] = {}
        self._base = self._load(plan.protocol.population).task_info
        self._entered = [self._enter(choice) for choice in plan.choices]
        self.problems = self._base.holdout
        self.entrants = [entrant for entrant, _ in self._entered]
        if plan.protocol.indicator == "hv" and resources.wait(self._has_moved()):
            _log.info("Beginning anew, because a stored run now scores differently.")
            size = plan.protocol.population
            self._base = self._describe(size, self._suites[size].client, None).task_info

    def jobs(self) -> list[Job]:
        return [
            Job(entrant, code, problem, seed)
            for seed in self._plan.seeds
            for problem in range(len(self.problems))
            for entrant, code in self._entered
        ]

    def key(self, job: Job) -> str:
        protocol, entrant = self._plan.protocol, job.entrant
        rules = [protocol.task, BENCHMARK_REVISION, protocol.indicator, protocol.evaluations]
        name = self.problems[job.problem]
        problem: list[object] = [name]
        if protocol.indicator == "hv":  # a file can be edited, and with it the scale
            sizes = (protocol.population, entrant.population)
            problem += [self._suites[size].version for size in sizes]
        return digest([rules, problem, entrant.code_hash, entrant.population, job.seed])

    def stored(self, job: Job) -> Outcome | None:
        found = self._results.get(self.key(job), Stored)
        return found.outcome if found and found.holds_under(self._limits(job)) else None

    async def run(self, jobs: Sequence[Job], after_each: Callable[[], None]) -> None:
        """Each outcome is stored as soon as it is known."""
        limiter = self._resources.limiter(self._settings)

        async def work(job: Job) -> None:
            async with limiter:
                outcome = self._outcome(job.seed, await self._measure(job))
                self._results.put(self.key(job), Stored(outcome=outcome, limits=self._limits(job)))
                after_each()

        tasks = [asyncio.create_task(work(job)) for job in jobs]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()

    def _load(self, population: int) -> LoadedSuite:
        if population not in self._suites:
            ref = self._plan.ref(population)
            client = self._resources.client(ref, self._settings, trusted=self._trusted)
            self._describe(
                population, client, self._results.get(self._key_of(population), SuiteVersion)
            )
        return self._suites[population]

    def _describe(
        self, population: int, client: TaskClient, old: SuiteVersion | None
    ) -> LoadedSuite:
        examining = client.examine(old and old.task_info, old and old.inputs)
        task_info, changes = self._resources.wait(examining)
        if changes and population == self._plan.protocol.population:
            _log.info("Beginning anew, because %s.", in_words(changes))
        name = old.id if old and not changes else secrets.token_hex(8)

        def keep(inputs: Inputs) -> None:
            version = SuiteVersion(id=name, task_info=task_info, inputs=inputs)
            self._results.put(self._key_of(population), version)

        keep(client.inputs)
        client.on_inputs = keep
        workers = client.workers_for("stable_aad.evaluation.competitor_worker:CompetitorWorker")
        self._suites[population] = LoadedSuite(task_info, client, workers, name)
        return self._suites[population]

    def _key_of(self, population: int) -> str:
        ref = self._plan.ref(population)
        return digest(["edition", SCORING_REVISION, ref.model_dump(mode="json")])

    async def _has_moved(self) -> bool:
        """Each problem's quickest stored run is repeated. A score of 0 would prove little."""
        stored = [(job, old) for job in self.jobs() if (old := self.stored(job)) and old.value]
        slowest_first = sorted(stored, key=lambda pair: -pair[1].cpu_seconds)
        for job, old in {job.problem: (job, old) for job, old in slowest_first}.values():
            then = Measurement(scores=(-(old.value or 0),))
            if await has_moved(then, partial(self._measure, job)):
                return True
        return False

    def _enter(self, choice: Choice) -> tuple[Entrant, Algorithm | str]:
        source, population = choice.source, choice.population or self._plan.protocol.population
        if isinstance(source, str):
            require_unambiguous(choice.given.partition("@")[0], self._base)
        if isinstance(source, str) and source in COMPETITORS:
            code, competitor = source, COMPETITORS[source]
            code_hash, reconstruction = competitor.code_hash, competitor.reconstruction
        else:
            code = resolve(source, self._base)
            code_hash, reconstruction = code.code_hash, None
        self._load(population)
        entrant = Entrant(
            name=choice.name,
            source=choice.given,
            code_hash=code_hash,
            population=population,
            trained_on=choice.trained_on,
            reconstruction=reconstruction,
        )
        return entrant, code

    def _calibration(self, job: Job) -> dict:
        boxes = self._base.calibration.get("holdout")
        return boxes[job.problem] if boxes else {}

    def _limits(self, job: Job) -> tuple[float, ...]:
        limits = (self._plan.protocol.time_limit, self._settings.memory_mb)
        return limits if isinstance(job.code, Algorithm) else ()

    async def _measure(self, job: Job) -> Measurement:
        loaded, protocol = self._suites[job.entrant.population], self._plan.protocol
        # Under hypervolume, only the sketch tells no feasible point from none inside the box.
        where = {"only": job.problem, "sketch": protocol.indicator == "hv"}
        if isinstance(job.code, Algorithm):
            task_info = loaded.task_info.model_copy(update={"calibration": self._base.calibration})
            return await loaded.client.measure(
                task_info,
                job.code,
                "holdout",
                job.seed,
                protocol.time_limit,
                who=job.entrant.name,
                **where,
            )
        order = {"name": job.code, "seed": job.seed, "calibration": self._calibration(job), **where}
        return await loaded.client.run(loaded.competitor_workers, order, job.code)

    def _outcome(self, seed: int, measurement: Measurement) -> Outcome:
        run = {"seed": seed, "cpu_seconds": measurement.cpu_seconds}
        empty = any(isinstance(s, dict) and not s["F"] for s in measurement.sketches)
        if empty or measurement.error == _INFEASIBLE:
            return Outcome(status="infeasible", **run)
        if measurement.error is not None:
            return Outcome(status="failed", error=measurement.error, **run)
        # The tasks minimise, so they give minus the hypervolume.
        return Outcome(status="scored", value=abs(measurement.scores[0]), **run)
