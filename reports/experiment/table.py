"""An experiment's table (the paper's table I), and the files that hold it and the curves."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ...core.amounts import money
from ..escaping import as_csv, as_markdown
from ..html.text import number
from ..writing import write_texts
from .data import EXPERIMENT_FILE, ExperimentResult, Figures, Spread, TaskResult

HEADINGS = ("method", "runs", "in search", "audited", "held-out", "calls", "tokens", "CPU s")
START = "best start"
_COLUMNS = ("search", "audited", "holdout", "calls", "tokens", "cpu_seconds")


def caption(result: ExperimentResult, task: TaskResult) -> str:
    budget = f"{result.settings.evaluations} evaluations"
    if tokens := result.settings.tokens:
        budget = f"{tokens:,} tokens and at most {budget}"
    return (
        f"{task.name}: {budget} a run, with {result.designer}."
        f" {'Higher' if task.maximize else 'Lower'} is better."
    )


def rows(task: TaskResult) -> list[list[str]]:
    table = []
    for method in task.methods:
        spent = method.calls, method.tokens, method.cpu_seconds
        counts = (f"{c.mean:,.0f}" if c else "-" for c in spent)
        runs = method.finished
        table.append([method.method, str(runs), *_fitnesses(method, runs), *counts])
    if start := task.start.search:
        table.append([START, str(start.count), *_fitnesses(task.start, start.count), "-", "-", "-"])
    return table


def notes(result: ExperimentResult) -> Iterator[str]:
    runs = [run for task in result.tasks for method in task.methods for run in method.runs]
    yield (
        "Means over finished runs, with standard deviations. In search is a run's best measured"
        " fitness, which is partly luck; audited and held-out are its champion's on fresh seeds."
    )
    if (spent := result.spent) and spent.calls:
        cost = "" if spent.cost is None else f", costing {money(spent.cost)}"
        yield (
            f"In all, the experiment has used {spent.calls:,} calls and"
            f" {spent.input_tokens + spent.output_tokens:,} tokens{cost}. Calls for a first"
            " population that methods share count once in this, and in the row of each method."
        )
    if result.offline:
        yield (
            "This experiment used no model. The offline designer only recombines components and"
            " perturbs their constants, so these figures do not show how the methods compare"
            " with a model."
        )
    if result.status != "finished" or not all(run.finished for run in runs):
        yield "Some runs have not finished, and are left out."
    if fallbacks := sum(run.fallbacks for run in runs):
        yield f"Rules gave {fallbacks} answers, because the model's were unusable."
    if any(run.usage.estimated for run in runs):
        yield "Some token counts are estimates, because the server gave none."


def _fitnesses(figures: Figures, runs: int) -> list[str]:
    return [_cell(spread, runs) for spread in (figures.search, figures.audited, figures.holdout)]


def _cell(spread: Spread | None, runs: int) -> str:
    if spread is None:
        return "-"
    sd = "" if spread.sd is None else f" ({number(spread.sd, 2)})"
    return f"{number(spread.mean, 5)}{sd}" + (
        f", {spread.count} of {runs}" if spread.count < runs else ""
    )


def write(result: ExperimentResult, folder: Path) -> None:
    texts = {
        EXPERIMENT_FILE: result.model_dump_json(indent=1),
        "table.md": markdown(result),
        "table.csv": table_csv(result),
        "curves.csv": curves_csv(result),
    }
    write_texts(folder, texts)


def markdown(result: ExperimentResult) -> str:
    blocks = []
    for task in result.tasks:
        lines = [HEADINGS, ["---"] * len(HEADINGS), *rows(task)]
        grid = "\n".join(f"| {' | '.join(map(as_markdown, line))} |" for line in lines)
        blocks += [as_markdown(caption(result, task)), grid]
    return "\n\n".join([*blocks, *notes(result)]) + "\n"


def table_csv(result: ExperimentResult) -> str:
    figures = [f"{column}_{part}" for column in _COLUMNS for part in ("mean", "sd")]
    table: list[Sequence[object]] = [["task", "method", "designer", "runs", *figures]]
    for task in result.tasks:
        for method in task.methods:
            table.append(
                [task.name, method.method, result.designer, method.finished, *_raw(method)]
            )
        if start := task.start.search:
            table.append([task.name, START, None, start.count, *_raw(task.start)])
    return as_csv(table)


def _raw(figures: Figures) -> list[float | None]:
    spreads: list[Spread | None] = [getattr(figures, column, None) for column in _COLUMNS]
    return [value for s in spreads for value in ((s.mean, s.sd) if s else (None, None))]


def curves_csv(result: ExperimentResult) -> str:
    points = (
        [task.name, method.method, result.designer, axis, *point]
        for task in result.tasks
        for method in task.methods
        for axis, curve in (("evaluations", method.by_evaluations), ("tokens", method.by_tokens))
        for point in curve
    )
    return as_csv([["task", "method", "designer", "axis", "x", "median_fitness"], *points])
