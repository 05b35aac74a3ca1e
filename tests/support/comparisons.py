"""Comparisons made from given values, with nothing run."""

from stable_aad.reports.comparison.data import Conditions, Entrant, Outcome
from stable_aad.reports.comparison.published import figures
from stable_aad.reports.comparison.statistics import summarise

PAPERS = Conditions(
    task="constrained",
    indicator="igd+",
    runs=20,
    evaluations=30_000,
    population=100,
    seed=0,
    time_limit=600,
)


def outcome(seed, value):
    if isinstance(value, str):
        return Outcome(seed=seed, status=value, error="It broke." if value == "failed" else None)
    return Outcome(seed=seed, status="scored", value=value)


def made(values, problems=("MW1",), indicator="igd+", trained=(), published=False):
    """`values` has each algorithm's runs on every problem: numbers, "infeasible" or "failed"."""
    runs = len(next(iter(values.values())))
    return summarise(
        PAPERS.model_copy(update={"runs": runs, "indicator": indicator}),
        problems,
        [
            Entrant(name=name, source=name, code_hash="", population=100, trained_on=trained)
            for name in values
        ],
        {
            (name, problem): [outcome(*run) for run in enumerate(own)]
            for name, own in values.items()
            for problem in problems
        },
        figures(PAPERS, problems) if published else (),
    )
