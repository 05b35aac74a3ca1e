"""From what a user names to a comparison's task, problems and protocol. Nothing is run here."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...checkpoints.store import RunStore
from ...core.errors import UsageError, unknown
from ...core.task_info import TaskRef
from ...evaluation.validation import component_name
from ...reports.comparison.data import Conditions
from ...sandbox.seeding import FIRST_COMPARISON_SEED
from ...tasks import Task
from ...tasks.competitors import COMPETITORS
from ...tasks.problems import SUITES, get_problem
from ...tasks.registry import PROTOCOLS, factory_of, is_python, task_ref
from ..algorithms import read_folder, run_candidate, split_run

MOST_RUNS = 1000
LIMITS = {
    "runs": (1, MOST_RUNS),
    "evaluations": (3, 10_000_000),
    "population": (2, 10_000),
    "seed": (0, (2**32 - FIRST_COMPARISON_SEED) // MOST_RUNS - 1),
}


@dataclass(frozen=True)
class Choice:
    """An algorithm as the user named it."""

    name: str
    given: str
    source: str | Path
    """A name, or the path of a run, of `RUN:ID` or of a folder."""
    tasks: tuple[str, ...]
    trained_on: tuple[str, ...] | None
    population: int | None = None


@dataclass(frozen=True)
class ComparisonPlan:
    protocol: Conditions
    suite: tuple[str, ...]
    """Benchmark problems' names, and files."""
    choices: tuple[Choice, ...]

    @property
    def seeds(self) -> range:
        first = FIRST_COMPARISON_SEED + self.protocol.seed * MOST_RUNS
        return range(first, first + self.protocol.runs)

    def ref(self, population: int) -> TaskRef:
        """The suite goes in as held-out problems, which a task poses unaltered."""
        protocol = self.protocol
        options = {
            "train": ["DTLZ2"],  # a task must have one; it is never run
            "holdout": list(self.suite),
            "evaluations": protocol.evaluations,
            "indicator": protocol.indicator,
            PROTOCOLS[protocol.task].population_option: population,
        }
        return task_ref(protocol.task, options)


def make_plan(
    algorithms: Sequence[str | Path],
    suite: Sequence[str | Path],
    given: dict[str, int | None],
    time_limit: float | None,
    stated_task: str | None = None,
) -> ComparisonPlan:
    """`given` has `runs`, `evaluations`, `population` and `seed`; None takes the paper's."""
    tasks = {name: factory_of(name)() for name in PROTOCOLS}
    problems, choices = _problems(suite), _choices(algorithms, tasks)
    task = _task(_within(stated_task, choices) if stated_task else choices, problems)
    shipped = tuple(tasks[task].train)  # what a task's own champion was designed on
    choices = [replace(c, trained_on=shipped) if c.source == "champion" else c for c in choices]
    paper = PROTOCOLS[task]
    numbers = {**paper.defaults, **{name: n for name, n in given.items() if n is not None}}
    for name, value in numbers.items():
        _require_within(f"--{name}", value, *LIMITS[name])
    largest = max(numbers["population"], *(choice.population or 0 for choice in choices))
    if numbers["evaluations"] <= largest:
        raise UsageError(
            f"--evaluations must be more than the {paper.population_noun}, which is {largest}"
            f" (the {task} task). Raise it, or lower --population."
        )
    if time_limit is None:
        growth = numbers["evaluations"] / paper.defaults["evaluations"]
        time_limit = paper.time_limit * max(1, growth)
    if not 0 < time_limit < math.inf:
        raise UsageError(f"--time-limit must be a positive number of seconds, not {time_limit}.")
    indicator = "hv" if any(map(is_python, problems)) else "igd+"
    protocol = Conditions(task=task, indicator=indicator, time_limit=time_limit, **numbers)
    plan = ComparisonPlan(protocol, problems, tuple(choices))
    plan.ref(protocol.population)  # refuses a file that is missing
    return plan


def _require_within(name: str, value: object, least: int, most: int) -> None:
    if not isinstance(value, int) or not least <= value <= most:
        raise UsageError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")


def _problems(suite: Sequence[str | Path]) -> tuple[str, ...]:
    known, found = [name for names in SUITES.values() for name in names], []
    for given in suite:
        parts = [str(given)] if Path(given).is_file() else str(given).split(",")
        for entry in filter(None, map(str.strip, parts)):
            if is_python(entry):
                found.append(entry)
            elif entry.lower() in SUITES or entry.upper() in known:
                found += SUITES.get(entry.lower(), [entry.upper()])
            else:
                hint = unknown("suite or problem", entry, [*SUITES, *known])
                raise UsageError(f"{hint} Give {', '.join(SUITES)}, names in them, or FILE.py.")
    if not found:
        raise UsageError(f"--suite needs {', '.join(SUITES)}, problems' names, or FILE.py.")
    return tuple(dict.fromkeys(found))


def _choices(algorithms: Sequence[str | Path], tasks: dict[str, Task]) -> list[Choice]:
    if not algorithms:
        raise UsageError("Name at least one algorithm.")
    choices = [_sized(spec, tasks) for spec in algorithms]
    uses = Counter(choice.name for choice in choices)
    choices = [replace(c, name=c.given) if uses[c.name] > 1 else c for c in choices]
    name, count = Counter(choice.name.lower() for choice in choices).most_common(1)[0]
    if count > 1:
        raise UsageError(f"{name} is named twice.")
    return choices


def _sized(spec: str | Path, tasks: dict[str, Task]) -> Choice:
    match = re.fullmatch(r"(.+)@([0-9]{1,9})", str(spec))
    if not match or Path(spec).exists():
        return _choice(spec, tasks)
    choice, size = _choice(match[1], tasks), int(match[2])
    _require_within(f"The population in {spec}", size, *LIMITS["population"])
    return replace(choice, name=f"{choice.name}@{size}", given=str(spec), population=size)


def _choice(spec: str | Path, tasks: dict[str, Task]) -> Choice:
    names = {
        key: [*(n for n, c in COMPETITORS.items() if key in c.tasks), *task.named, *task.starters]
        for key, task in tasks.items()
    }
    if isinstance(spec, str):
        name = spec.lower()
        if fits := tuple(key for key in tasks if name in names[key]):
            return Choice(name, spec, name, fits, trained_on=())
    path = Path(spec)
    if in_run := split_run(spec):
        held = set(run_candidate(*in_run).algorithm.components)
        with RunStore.open(in_run[0]) as store:
            trained_on = store.header().task_info.train
    elif path.is_dir():
        held, trained_on = {file.stem.lower() for file in path.iterdir() if is_python(file)}, None
    else:
        hint = unknown("algorithm", str(spec), (name for own in names.values() for name in own))
        raise UsageError(f"{hint} It can also be a run, RUN:ID, or a folder of components.")
    needs = {key: list(map(component_name, task.components)) for key, task in tasks.items()}
    if not (fits := tuple(key for key in tasks if held.issuperset(needs[key]))):
        listing = " or ".join(f"{key} ({', '.join(own)})" for key, own in needs.items())
        raise UsageError(
            f"{spec} does not have the components of a built-in task: {listing}. For a task of"
            " your own, use `stable evaluate`."
        )
    if not in_run:
        read_folder(path, needs[fits[0]])  # so that a bad file is found before any work
    return Choice(path.resolve().name, str(spec), path, fits, trained_on)


def _within(stated: str, choices: Sequence[Choice]) -> list[Choice]:
    task = stated.lower()
    if task not in PROTOCOLS:
        raise unknown("task", stated, PROTOCOLS)
    if stray := next((c for c in choices if task not in c.tasks), None):
        raise UsageError(
            f"{stray.name} belongs to the {stray.tasks[0]} task, and --task is {task}."
        )
    return [replace(choice, tasks=(task,)) for choice in choices]


def _task(choices: Sequence[Choice], problems: Sequence[str]) -> str:
    bound = {c.tasks[0]: c.name for c in choices if len(c.tasks) == 1}
    if len(bound) > 1:
        one, other, *_ = sorted(bound)
        raise UsageError(
            f"{bound[one]} belongs to the {one} task and {bound[other]} to the {other} task, whose"
            " budgets differ. Compare them separately."
        )
    benchmarks = [name for name in problems if not is_python(name)]
    with_constraints = [name for name in benchmarks if get_problem(name).n_constr]
    for task, name in bound.items():
        if with_constraints and not PROTOCOLS[task].handles_constraints:
            raise UsageError(
                f"{name} belongs to the {task} task, which does not handle the constraints of"
                f" {with_constraints[0]}. Its suites are dtlz and uf."
            )
        return task
    needed = bool(with_constraints) or len(benchmarks) < len(problems)
    return next(task for task, its in PROTOCOLS.items() if its.handles_constraints == needed)
