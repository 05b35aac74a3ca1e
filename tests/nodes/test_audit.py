"""Whether the audit can tell a better design from a lucky one."""

import asyncio
import random
from types import SimpleNamespace

import pytest
from making import candidate
from task_files import write_task

from stable_aad import api
from stable_aad.checkpoints.place import Place
from stable_aad.core.audit import SIZES, Audit, reserves
from stable_aad.core.task_info import Measurement
from stable_aad.nodes import audit

FINALISTS = {c.id: c for c in (candidate(number, 0.0) for number in range(1, 8))}


def audited(mode, trial, gain=0.0, noise=1.0, told=None):
    """A1 is the start. Only A2 is really better, by `gain`; all have their own noise."""

    async def measure(place, algorithm, split, seed, limit, **options):
        luck = random.Random(f"{trial} {algorithm.code_hash} {seed}").gauss(0, noise)
        return Measurement(scores=(luck - gain * (algorithm == FINALISTS["A2"].algorithm),))

    run = SimpleNamespace(
        measure=measure,
        tell=[].append if told is None else told.append,
        candidates=lambda ids: tuple(FINALISTS[name] for name in ids),
        header=SimpleNamespace(seed=0),
        task_info=SimpleNamespace(loss=float, maximize=False, holdout=()),
    )
    auditor = audit.Auditor(run, Place(1, "audit"), SIZES[mode], 1.0, 1.0)
    unaudited = Audit(mode=mode, champion="A1")
    return asyncio.run(auditor.audit(unaudited, list(FINALISTS.values()), [], FINALISTS["A1"]))


@pytest.mark.parametrize("mode", ["full", "quick"])
def test_luck_seldom_beats_the_start_and_a_real_gain_usually_does(mode):
    """At most 2% should be lucky. More than 6 of 100 has a chance of 0.4% then."""
    lucky = [audited(mode, trial) for trial in range(100)]
    assert sum(result.champion != "A1" for result in lucky) <= 6
    assert max(result.contest.seeds for result in lucky) == SIZES[mode].contest_seeds[-1]
    assert sum(audited(mode, trial, gain=2).champion == "A2" for trial in range(20)) >= 17


def test_when_every_finalist_fails_the_next_designs_are_called_up():
    """A1 is the start, and A9 is behind it. The others fail on fresh seeds, but for A7 and A8."""
    fitnesses = {1: 10, **{number: number for number in range(2, 9)}, 9: 11}
    everyone = [candidate(number, fitness) for number, fitness in fitnesses.items()]
    everyone = [c.model_copy(update={"phase": 1 + (c.id != "A1")}) for c in everyone]

    async def measure(place, algorithm, split, seed, limit, **options):
        (own,) = (c for c in everyone if c.algorithm == algorithm)
        if own.fitness < 7:
            return Measurement(cause="time", error="Too slow.")
        return Measurement(scores=(own.fitness,))

    run = SimpleNamespace(
        measure=measure,
        tell=print,
        candidates=lambda ids: tuple(c for name in ids for c in everyone if c.id == name),
        header=SimpleNamespace(seed=0),
        task_info=SimpleNamespace(loss=float, maximize=False, holdout=()),
    )
    auditor, chosen = audit.Auditor(run, Place(2, "audit"), SIZES["quick"], 1, 1), everyone[:4]
    waiting = reserves(everyone, chosen)
    assert [c.id for c in waiting] == ["A5", "A6", "A7", "A8"]
    result = asyncio.run(
        auditor.audit(Audit(mode="quick", champion="A2"), chosen, waiting, everyone[0])
    )
    assert result.champion == "A7" and "A8" not in result.finalists


def test_seeds_are_added_only_while_the_result_is_unclear():
    for gain, champion, finding in ((1e-6, "A2", "better"), (0, "A1", "equal")):
        result = audited("full", 0, gain=gain, noise=0)
        assert (result.champion, result.contest.finding) == (champion, finding)
        assert result.contest.seeds == 5


def test_a_long_audit_keeps_telling_how_far_it_is(monkeypatch):
    monkeypatch.setattr(audit, "QUIET_SECONDS", -1)
    audited("quick", 0, told=(told := []))
    assert "7 finalists" in told[0] and "Audit: 20 runs so far." in told


@pytest.mark.slow
def test_of_20_searches_of_pure_noise_at_most_2_name_another_champion_than_the_start(tmp_path):
    task = write_task(
        tmp_path,
        """
        import random

        def f(x):
            a, b = 1.5, 0.25
            return a * x + b

        def solve(algorithm, x, rng):
            return random.Random(f"{algorithm.f(x)} {rng.random()}").gauss(0, 1)
        """,
        components="[ComponentSpec('f(x) -> y', 'Does it.', f)]",
        solve="solve",
    )
    options = {"model": "offline", "population": 6, "evaluations": 24}
    runs = [api.run(task, tmp_path / str(seed), seed=seed, **options) for seed in range(20)]
    assert sum(run.best != run.baseline.id for run in runs) >= 15  # luck leads the search
    others = sum(run.champion.id != run.baseline.id for run in runs)
    print(f"{others} of 20 champions are not the start")
    assert others <= 2
