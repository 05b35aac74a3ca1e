"""The surrogate-assisted task."""

from ..moea.protocol import ComparisonProtocol

PROTOCOL = ComparisonProtocol(
    defaults={"runs": 20, "evaluations": 200, "population": 50},
    tables=("IV", "V"),
    time_limit=1800,
    handles_constraints=False,
    population_option="initial",
    population_noun="starting sample",
)
