"""The final audit: finalists on fresh seeds, then the winner on further ones. It uses no budget."""

import asyncio
from dataclasses import dataclass

from ..checkpoints.place import Place
from ..core.algorithm import Algorithm, Candidate
from ..core.archive import best_measured
from ..core.audit import SIZES, Audit, AuditSize, Standing, best_starter, finalists
from ..core.brief import Split
from ..core.errors import Fault
from ..core.evaluator import Evaluation, combine
from ..core.seeds import Purpose, seeds
from .context import RunContext
from .state import SearchState, Update


async def audit(state: SearchState, run: RunContext) -> Update:
    mode, everyone = state["outlook"]["audit"], run.before(state["phase"] + 1)
    best, starter = best_measured(everyone), best_starter(everyone)
    if best is None:
        raise Fault("The budget is spent and no algorithm works. Raise --evaluations to go on.")
    result, place = Audit(mode=mode, champion=best.id), Place(state["phase"], "audit", detail=mode)
    if mode != "off":
        auditor = Auditor(run, Place(state["phase"], "audit"), SIZES[mode], run.time_limit(state))
        contenders = finalists(everyone, run.candidates(state["archive"]), auditor.size)
        stored = run.store.records.get(place)
        if stored and starter and starter.id not in stored["finalists"]:
            contenders.remove(starter)  # so that a format 1 audit made without it replays
        result = await auditor.audit(result, contenders, starter)
    run.settle(place, "audit", result.model_dump(mode="json"))
    run.set_status("finished")
    return {"champion": result.champion}


@dataclass(frozen=True)
class Auditor:
    run: RunContext
    place: Place
    size: AuditSize
    time_limit: float

    async def audit(
        self, unaudited: Audit, contenders: list[Candidate], starter: Candidate | None
    ) -> Audit:
        finals = (
            self._on(c.algorithm, "train", "final", self.size.final_seeds) for c in contenders
        )
        results = dict(zip([c.id for c in contenders], await asyncio.gather(*finals), strict=True))
        losses = {
            name: self.run.brief.loss(result.fitness)
            for name, result in results.items()
            if result.fitness is not None
        }
        for champion in self.run.candidates(sorted(losses, key=losses.__getitem__)):
            standing = await self._standing(champion)
            if standing.train.fitness is None:  # it fails on some seeds: the next best wins
                results[champion.id] = standing.train
                continue
            return Audit(
                mode=unaudited.mode,
                champion=champion.id,
                audited=standing,
                baseline=await self._standing(starter) if starter else None,
                finalists=results,
                contributions=await self._contributions(champion, starter) if starter else {},
            )
        return unaudited.model_copy(update={"finalists": results})

    async def _standing(self, candidate: Candidate) -> Standing:
        algorithm, fresh = candidate.algorithm, self._seeds("report", self.size.report_seeds)
        runs = await asyncio.gather(
            *(
                self.run.measure(self.place, algorithm, "train", seed, self.time_limit, not index)
                for index, seed in enumerate(fresh)
            )
        )
        train, holdout = combine(fresh, runs), None
        if self.run.brief.holdout and train.fitness is not None:
            holdout = await self._on(algorithm, "holdout", "report", self.size.holdout_seeds)
        return Standing(id=candidate.id, train=train, holdout=holdout, sketches=runs[0].sketches)

    async def _contributions(
        self, champion: Candidate, starter: Candidate
    ) -> dict[str, Evaluation]:
        """The champion with each of its changed components put back, one at a time."""
        ours = champion.algorithm
        return {
            name: await self._on(
                ours.replacing({name: part}), "train", "report", self.size.report_seeds
            )
            for name, part in starter.algorithm.components.items()
            if self.size.contributions and part.code_hash != ours.components[name].code_hash
        }

    async def _on(
        self, algorithm: Algorithm, split: Split, purpose: Purpose, count: int
    ) -> Evaluation:
        fresh = self._seeds(purpose, count)
        return await self.run.evaluate(self.place, algorithm, split, fresh, self.time_limit)

    def _seeds(self, purpose: Purpose, count: int) -> list[int]:
        return seeds(self.run.header.seed, purpose, count)
