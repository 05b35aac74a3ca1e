"""The control with no evolution: every offspring has the best starting algorithm as its parent."""

from ..core.archive import ranked
from .context import RunContext
from .rewrite import planned
from .state import SearchState, Update


async def draw_parents(state: SearchState, run: RunContext) -> Update:
    """Those that the designer wrote for the first population count, as they do in any method."""
    first = ranked(c for c in run.before(state["phase"]) if c.level == "initial")
    parent = first[0].id if first else state["archive"][0]
    return planned(state, run, [("sample", [parent])] * run.settings(state["phase"]).population)
