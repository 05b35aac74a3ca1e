"""`compare`: algorithms on a suite of problems, as in the paper's tables II-V."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...reports.comparison import files
from ...reports.comparison.data import Comparison, Conditions, Outcome
from ...reports.comparison.published import figures
from ...reports.comparison.statistics import summarise
from ..report_page import report
from ..resources import Resources
from ..settings import new_settings
from .plan import make_plan
from .runner import Runner
from .store import open_results, require_usable

Names = str | Path | Sequence[str | Path]


@dataclass(frozen=True)
class ComparisonProgress:
    """Told once before the first run, and again after each."""

    folder: Path
    protocol: Conditions
    confinement: str | None
    done: int
    total: int


def compare(
    algorithms: Names,
    suite: Names,
    out: str | Path | None = None,
    *,
    task: str | None = None,
    runs: int | None = None,
    evaluations: int | None = None,
    population: int | None = None,
    seed: int = 0,
    published: bool = False,
    time_limit: float | None = None,
    workers: int | None = None,
    memory_mb: int | None = None,
    unconfined: bool | None = None,
    dask: str | None = None,
    listener: Callable[[ComparisonProgress], None] | None = None,
) -> Comparison:
    """Run each algorithm on each problem, test the others against the first, and write the tables.

    What is not given is as in the paper. Runs that `out` already holds are not done again.
    """
    given = {"runs": runs, "evaluations": evaluations, "population": population, "seed": seed}
    plan = make_plan(_listed(algorithms), _listed(suite), given, time_limit, task)
    paper = figures(plan.protocol, plan.suite) if published else ()
    machine = {"workers": workers, "memory_mb": memory_mb, "unconfined": unconfined, "dask": dask}
    settings = new_settings(None, machine)
    folder = Path(out) if out else _default_folder(_listed(suite))
    require_usable(folder)
    tell = listener or (lambda _: None)
    outcomes: dict[tuple[str, str], list[Outcome]] = defaultdict(list)
    with open_results(folder) as results, Resources() as resources:
        runner = Runner(plan, settings, resources, results)
        jobs = runner.jobs()
        distinct = {runner.key(job): job for job in jobs}.values()
        missing = [job for job in distinct if runner.stored(job) is None]
        done = itertools.count(len(distinct) - len(missing))
        tell(
            first := ComparisonProgress(
                folder, plan.protocol, resources.confinement, next(done), len(distinct)
            )
        )
        resources.wait(runner.run(missing, lambda: tell(replace(first, done=next(done)))))
        for job in jobs:
            outcome = runner.stored(job)
            assert outcome
            outcomes[job.entrant.name, runner.problems[job.problem]].append(outcome)
    comparison = summarise(plan.protocol, runner.problems, runner.entrants, outcomes, paper)
    files.write(comparison, folder)
    report(folder)
    return comparison


def _listed(names: Names) -> Sequence[str | Path]:
    return [names] if isinstance(names, str | Path) else names


def _default_folder(suite: Sequence[str | Path]) -> Path:
    """The same for the same suite, so that the same command goes on where it stopped."""
    entries = (entry for given in suite for entry in str(given).split(","))
    return Path("comparisons") / "-".join(Path(e.strip()).stem.lower() for e in entries)[:80]
