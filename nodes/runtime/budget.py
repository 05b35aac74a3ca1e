"""The budget of evaluations, which `--tokens` lowers to what the tokens left will buy."""

import math
from statistics import fmean

from ...core.forecast import offspring_tokens
from .context import RunContext

RECENT = 8
"""So many of the latest offspring that took a call say what the next will cost."""


def budget_in(phase: int, run: RunContext) -> int:
    """It depends on earlier phases alone, so a run resumes and replays to the same end."""
    settings = run.settings(phase)
    if settings.tokens is None:
        return settings.evaluations
    everyone, spent = run.before(phase), run.store.calls.tokens_by_owner(phase)
    offspring = [c for c in everyone if c.level != "initial" and spent[c.id]][-RECENT:]
    left = settings.tokens - spent.total()
    if offspring:
        choices = fmean(spent[f"phase{number}"] for number in {c.phase for c in offspring})
        affordable = round((left - choices) / fmean(spent[c.id] for c in offspring))
        if set(settings.method_info.levels) - {c.level for c in everyone}:
            affordable = math.ceil(affordable / 2)  # the other level's price is a guess too
    elif guess := offspring_tokens(run.task_info, settings):
        affordable = max(int(left / 2 / guess), left > 0)  # a guess gets half of what is left
    else:
        return settings.evaluations
    free = settings.method_info.free_at_end(everyone, settings.tuning)
    return min(settings.evaluations, sum(c.evaluated for c in everyone) + max(affordable, 0) + free)
