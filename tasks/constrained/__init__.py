"""The constrained task."""

from ..moea.protocol import ComparisonProtocol

PROTOCOL = ComparisonProtocol(
    defaults={"runs": 20, "evaluations": 30_000, "population": 100},
    tables=("II", "III"),
    time_limit=600,
    handles_constraints=True,
    population_option="size",
    population_noun="population",
)
