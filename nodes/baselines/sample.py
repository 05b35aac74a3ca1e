"""The control with no evolution: every offspring has the best starting algorithm as its parent."""

from ...core.archive import ranked
from ..runtime.context import RunContext
from ..state import SearchState
from .plans import planned


async def draw_parents(state: SearchState, run: RunContext) -> SearchState:
    """Those that the designer wrote for the first population count, as they do in any method."""
    first = ranked(c for c in run.before(state["phase"]) if c.level == "initial")
    parent = first[0].id if first else state["archive"][0]
    return planned(state, run, [("sample", [parent])] * run.settings(state["phase"]).population)
