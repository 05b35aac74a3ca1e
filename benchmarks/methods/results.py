"""The stored result of each search, with its champion's code and held-out scores."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from stable_aad import api
from stable_aad.api.algorithms import run_candidate
from stable_aad.api.experiments.runs import RunKey, read_run
from stable_aad.core.algorithm import Value
from stable_aad.reports.experiment.data import RunResult, read_experiment

ROOT = Path(__file__).parents[2]
FOLDER = Path(__file__).with_name("results")
TASKS = {"routing": "routing", "flow-shop": ROOT / "examples" / "flow_shop" / "task.py"}
RIVAL = "OpenEvolve"
FRESH = {"seed": 100, "repeats": 5, "time_limit": 12}
"""Seeds that no search or audit has used. The limit is loose, so that a busy machine fails no
champion, and the tables give the time taken."""


class HeldOut(Value):
    by_seed: tuple[float, ...]
    seconds: float
    """Of CPU time for an instance, on the slowest seed."""

    @property
    def gap(self) -> float:
        return fmean(self.by_seed)


class SearchResult(Value):
    method: str
    run: RunResult
    held_out: HeldOut
    champion: dict[str, str]
    """Its code, by component."""

    @property
    def tokens(self) -> int:
        return self.run.usage.input_tokens + self.run.usage.output_tokens


def held_out(task: str, algorithm: str | Path) -> HeldOut:
    found = api.evaluate(TASKS[task], algorithm, held_out=True, **FRESH)
    if found.fitness is None:
        raise SystemExit(f"{algorithm} fails on the held-out instances: {found.error}")
    seconds = found.cpu_seconds / len(found.by_instance)
    return HeldOut(by_seed=tuple(found.by_seed.values()), seconds=seconds)


def add(task: str, folder: Path, results: Path = FOLDER, suffix: str = "") -> Iterator[Path]:
    """Store the folder's finished searches that `results` lacks, with `suffix` on each method."""
    for name, run, audited in _searches(folder):
        method = name + suffix
        path = results / task / f"{method.lower()}-{run.seed}.json"
        if run.finished and not path.exists():
            code = run_candidate(audited, None).algorithm.code
            result = SearchResult(
                method=method, run=run, held_out=held_out(task, audited), champion=code
            )
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(result.model_dump_json() + "\n", "utf-8")
            yield path


def _searches(folder: Path) -> Iterator[tuple[str, RunResult, Path]]:
    """Each one's method and figures, and the run that holds its champion."""
    if (rival := folder / "result.json").exists():
        yield RIVAL, RunResult.model_validate_json(rival.read_bytes()), folder / "audit"
        return
    (task,) = read_experiment(folder).tasks
    for row in task.methods:
        for key in (RunKey(task.name, row.method, run.number) for run in row.runs):
            yield row.method, read_run(folder, key).result, folder / key.name


def read(task: str, results: Path = FOLDER) -> dict[str, list[SearchResult]]:
    """By method, the best mean first. Each one's searches are in the order of their seeds."""
    found = [SearchResult.model_validate_json(p.read_bytes()) for p in (results / task).glob("*")]
    methods: dict[str, list[SearchResult]] = {}
    for result in sorted(found, key=lambda r: r.run.seed):
        methods.setdefault(result.method, []).append(result)
    return dict(sorted(methods.items(), key=lambda m: fmean(r.held_out.gap for r in m[1])))
