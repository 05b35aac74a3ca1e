"""Between phases: where a search starts, and whose turn comes next."""

from .runtime.context import RunContext
from .state import NextPhase, SearchState, Update

NEW_SEARCH: Update = {
    "phase": 0,
    "level": "initial",
    "turn": 0,
    "made": 0,
    "used": 0,
    "default_time_limit": None,
    "archive": [],
    "parents": [],
    "cluster_counts": [],
    "plans": [],
    "scale": 0,
}


async def start(state: SearchState, run: RunContext) -> Update:
    """Begin a search, or take up one that stands between phases and has new settings."""
    run.set_status("paused")
    fresh = {} if "phase" in state else NEW_SEARCH
    return fresh | {"outlook": outlook(state, fresh, run), "champion": None}


async def upper(state: SearchState, run: RunContext) -> Update:
    return {"phase": state["phase"] + 1, "turn": state["turn"] + 1, "level": "upper"}


async def lower(state: SearchState, run: RunContext) -> Update:
    return {"phase": state["phase"] + 1, "turn": state["turn"] + 1, "level": "lower"}


def whose_turn(state: SearchState) -> str:
    """The conditional edge: the levels alternate until the budget is spent."""
    ahead = state["outlook"]
    if state["used"] >= ahead["budget"]:
        return "audit"
    if ahead["newcomers"]:
        return "initialize"
    return ahead["levels"][state["turn"] % len(ahead["levels"])]


def outlook(state: SearchState, update: Update, run: RunContext) -> NextPhase:
    """For the phase after the one that `state`, with `update`, has ended."""
    now: SearchState = state | update  # pyright: ignore[reportAssignmentType, reportOperatorIssue]
    settings = run.settings(now["phase"] + 1)
    incomplete = now["turn"] == 0 and now["made"] < settings.population
    return {
        "budget": settings.evaluations,
        "levels": settings.levels,
        "newcomers": incomplete or not now["archive"] or bool(run.store.added(now["phase"] + 1)),
        "audit": settings.audit,
    }


def evaluations_left(state: SearchState) -> int:
    return state["outlook"]["budget"] - state["used"]
