"""The final audit: rank the finalists, test the best against the start, measure the winner."""

import asyncio
import time
from dataclasses import dataclass, field

from ..checkpoints.place import Place
from ..core.algorithm import Algorithm, Candidate, Evaluation
from ..core.archive import best_measured, leading
from ..core.audit import (
    CONTEST_CONFIDENCE,
    SIZES,
    Audit,
    AuditSize,
    Contest,
    Standing,
    best_starter,
    finalists,
    reserves,
)
from ..core.errors import Fault
from ..core.evaluator import combine
from ..core.paired import paired
from ..core.seeds import Purpose, seeds
from ..core.task_info import Measurement, Split
from .runtime.context import RunContext
from .state import SearchState

QUIET_SECONDS = 20


async def audit(state: SearchState, run: RunContext) -> SearchState:
    mode, everyone = state["outlook"]["audit"], run.before(state["phase"] + 1)
    best, starter = best_measured(everyone), best_starter(everyone)
    if best is None:
        raise Fault(
            "The budget is spent and no algorithm works. Raise --evaluations to go on, and --tokens"
            " if it is set."
        )
    unaudited = Audit(mode=mode, champion=best.id)

    async def work() -> Audit:
        if mode == "off":
            return unaudited
        limits = run.time_limit(state), run.design_time_limit(state)
        auditor = Auditor(run, Place(state["phase"], "audit"), SIZES[mode], *limits)
        contenders = finalists(everyone, run.candidates(state["archive"]), auditor.size)
        return await auditor.audit(unaudited, contenders, reserves(everyone, contenders), starter)

    result = await run.record.decide(Place(state["phase"], "audit", detail=mode), "audit", work)
    run.record.set_status("finished")
    return {"champion": result["champion"]}


@dataclass
class Auditor:
    run: RunContext
    place: Place
    size: AuditSize
    time_limit: float
    design_time_limit: float
    """For the finalists' ranking, since an heir has never been held to it."""
    runs: int = 0
    told: float = field(default_factory=time.monotonic)

    async def audit(
        self,
        unaudited: Audit,
        contenders: list[Candidate],
        waiting: list[Candidate],
        starter: Candidate | None,
    ) -> Audit:
        results = await self._finals(contenders, starter)
        while True:  # each pass rules out one that fails, calls up more, or ends
            alive = self._best_first(results)
            if waiting and all(c == starter for c in alive):
                called, waiting = waiting[: self.size.measured], waiting[self.size.measured :]
                results |= await self._finals(called, starter)
                continue
            if not alive:
                return unaudited.model_copy(update={"finalists": results})
            champion, contest = alive[0], None
            if starter and starter in alive and len(alive) > 1:
                challenger = next(c for c in alive if c != starter)
                if (contest := await self._contest(challenger, starter, results)) is None:
                    continue
                champion = challenger if contest.finding == "better" else starter
            self.run.tell(f"Audit: {champion.id} leads. Measuring it on further seeds.")
            standing = await self._standing(champion)
            if standing.train.fitness is None:
                results[champion.id] = standing.train
                continue
            baseline = (
                standing if champion == starter else starter and await self._standing(starter)
            )
            return Audit(
                mode=unaudited.mode,
                champion=champion.id,
                audited=standing,
                baseline=baseline,
                finalists=results,
                contest=contest,
                contributions=await self._contributions(champion, starter) if starter else {},
            )

    async def _finals(
        self, contenders: list[Candidate], starter: Candidate | None
    ) -> dict[str, Evaluation]:
        count = self.size.final_seeds
        self.run.tell(f"Audit: {len(contenders)} finalists, on {count} fresh seeds.")
        limits = {
            c.id: self.design_time_limit
            for c in contenders
            if c.operator != "start" and c != starter
        }
        finals = (
            self._on(c.algorithm, "train", "final", count, limits.get(c.id)) for c in contenders
        )
        return dict(zip([c.id for c in contenders], await asyncio.gather(*finals), strict=True))

    def _best_first(self, results: dict[str, Evaluation]) -> tuple[Candidate, ...]:
        loss = self.run.task_info.loss
        losses = {name: loss(r.fitness) for name, r in results.items() if r.fitness is not None}
        alive = self.run.candidates(sorted(losses, key=losses.__getitem__))
        # A race had more seeds than this, so its winners keep their order, ahead of the rest.
        winners = leading(c for c in alive if c.race and c.race.won)
        return (*winners, *(c for c in alive if c not in winners))

    async def _contest(
        self, challenger: Candidate, starter: Candidate, results: dict[str, Evaluation]
    ) -> Contest | None:
        """Seeds are added while the result is unclear. If either fails, `results` gets that."""
        contest, both = None, (challenger, starter)
        for count in self.size.contest_seeds:
            self.run.tell(f"Audit: {challenger.id} against the best start, on {count} seeds.")
            runs = (self._on(c.algorithm, "train", "contest", count) for c in both)
            ours, theirs = await asyncio.gather(*runs)
            if failures := {c.id: r for c, r in zip(both, (ours, theirs), strict=True) if r.error}:
                results |= failures
                return None
            pair = paired(
                ours.by_seed, theirs.by_seed, self.run.task_info.maximize, CONTEST_CONFIDENCE
            )
            contest = Contest(
                challenger=challenger.id,
                seeds=count,
                finding=pair.finding,
                gain=pair.gain.mean,
                margin=pair.gain.margin,
            )
            if pair.finding != "noise":
                break
        return contest

    async def _standing(self, candidate: Candidate) -> Standing:
        algorithm, fresh = candidate.algorithm, self._seeds("report", self.size.report_seeds)
        runs = await asyncio.gather(
            *(
                self._measure(algorithm, "train", seed, sketch=not index)
                for index, seed in enumerate(fresh)
            )
        )
        train, holdout = combine(fresh, runs), None
        if self.run.task_info.holdout and train.fitness is not None:
            self.run.tell(f"Audit: {candidate.id} on the held-out instances.")
            holdout = await self._on(algorithm, "holdout", "report", self.size.holdout_seeds)
        return Standing(id=candidate.id, train=train, holdout=holdout, sketches=runs[0].sketches)

    async def _contributions(
        self, champion: Candidate, starter: Candidate
    ) -> dict[str, Evaluation]:
        """The champion with each of its changed components put back, one at a time."""
        ours = champion.algorithm
        found = {}
        for name, part in starter.algorithm.components.items():
            if self.size.contributions and part.code_hash != ours.components[name].code_hash:
                self.run.tell(f"Audit: what {name} contributes.")
                without = ours.replacing({name: part})
                found[name] = await self._on(without, "train", "report", self.size.report_seeds)
        return found

    async def _on(
        self,
        algorithm: Algorithm,
        split: Split,
        purpose: Purpose,
        count: int,
        limit: float | None = None,
    ) -> Evaluation:
        fresh = self._seeds(purpose, count)
        runs = (self._measure(algorithm, split, seed, limit=limit) for seed in fresh)
        return combine(fresh, await asyncio.gather(*runs))

    async def _measure(
        self,
        algorithm: Algorithm,
        split: Split,
        seed: int,
        sketch: bool = False,
        limit: float | None = None,
    ) -> Measurement:
        result = await self.run.measure(
            self.place,
            algorithm,
            split,
            seed,
            limit or self.time_limit,
            sketch=sketch,
            explain=sketch,
        )
        self.runs += 1
        if time.monotonic() - self.told > QUIET_SECONDS:
            self.told = time.monotonic()
            self.run.tell(f"Audit: {self.runs} runs so far.")
        return result

    def _seeds(self, purpose: Purpose, count: int) -> list[int]:
        return seeds(self.run.header.seed, purpose, count)
