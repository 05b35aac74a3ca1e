"""The words and marks that a run's report uses for candidates."""

from ...checkpoints.run_view import RunView
from ...core.algorithm import Candidate, Level, Race
from ...core.methods import METHODS
from ...core.methods.method import FIRST_OPERATORS
from ..html.charts import BLUE, GREY, ORANGE, Shape
from ..html.text import direction, number

LOOKS: dict[Level, tuple[str, Shape]] = {
    "initial": (GREY, "square"),
    "upper": (BLUE, "circle"),
    "lower": (ORANGE, "triangle"),
}


def leader_title(run: RunView) -> str:
    return "Champion" if run.audit else "Best so far"


def role(run: RunView, candidate: Candidate) -> str:
    roles = ((leader_title(run), run.leader), ("Best start", run.starter))
    return ", ".join(name for name, holder in roles if holder is candidate)


def fitness_label(run: RunView) -> str:
    return f"Fitness ({direction(run.task_info.maximize)})"


def level_name(run: RunView, level: Level) -> str:
    if level == "initial":
        return "First population"
    return f"{level.title()} level" if run.settings.method_info.names_levels else "Offspring"


def operator_name(operator: str) -> str:
    tables = (FIRST_OPERATORS, *(method.operators for method in METHODS.values()))
    return next((table[operator] for table in tables if operator in table), operator)


def title(candidate: Candidate) -> str:
    return f"{candidate.id} ({candidate.name})" if candidate.name else candidate.id


def origin(candidate: Candidate) -> str:
    how = candidate.name or operator_name(candidate.operator)
    return f"{candidate.space}: {how}" if candidate.space else how


def outcome(candidate: Candidate) -> str:
    return {
        "measured": number(candidate.fitness),
        "inherited": f"{number(candidate.fitness)}, inherited from {candidate.same_as}",
        "duplicate": f"a duplicate of {candidate.same_as}",
        "failed": f"failed ({candidate.result.cause})",
    }[candidate.source]


def race_outcome(race: Race) -> str:
    seeds = f"on {race.seeds} fresh seeds" if race.seeds else "on the shared seeds"
    return f"{'won' if race.won else 'did not win'} {seeds}"


def tooltip(candidate: Candidate) -> str:
    return f"{candidate.id}: {outcome(candidate)}\n{origin(candidate)}"
