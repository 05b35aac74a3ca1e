"""The control with no population: every offspring has the best algorithm as its parent."""

from ...core.methods.greedy import ROUND
from ..runtime.context import RunContext
from ..state import SearchState
from .plans import planned


async def draw_parents(state: SearchState, run: RunContext) -> SearchState:
    count = min(ROUND, run.settings(state["phase"]).population)
    return planned(state, run, [("improvement", state["archive"][:1])] * count)
