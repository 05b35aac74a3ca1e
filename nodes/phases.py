"""Between phases: where a search starts, and what the next phase needs to know."""

from ..core.archive import best_measured
from .runtime.budget import budget_in
from .runtime.context import RunContext
from .state import NextPhase, SearchState

NEW_SEARCH: SearchState = {
    "phase": 0,
    "level": "initial",
    "turn": 0,
    "made": 0,
    "used": 0,
    "default_time_limit": None,
    "archive": [],
    "best_fitness": None,
    "parents": [],
    "cluster_counts": [],
    "plans": [],
    "scale": 0,
}


async def start(state: SearchState, run: RunContext) -> SearchState:
    """Begin a search, or take up one that stands between phases and has new settings."""
    run.record.set_status("paused")
    fresh: SearchState = {} if "phase" in state else NEW_SEARCH
    return fresh | {"outlook": next_phase(state | fresh, run), "champion": None}


async def upper(state: SearchState, run: RunContext) -> SearchState:
    return {"phase": state["phase"] + 1, "turn": state["turn"] + 1, "level": "upper"}


async def lower(state: SearchState, run: RunContext) -> SearchState:
    return {"phase": state["phase"] + 1, "turn": state["turn"] + 1, "level": "lower"}


def next_phase(now: SearchState, run: RunContext) -> NextPhase:
    """For the phase after the one that has ended."""
    settings = run.settings(now["phase"] + 1)
    incomplete = now["turn"] == 0 and now["made"] < settings.population
    given = incomplete or bool(run.record.added(now["phase"] + 1))
    return {
        "budget": settings.evaluations if given else budget_in(now["phase"] + 1, run),
        "levels": list(settings.method_info.levels),
        "newcomers": given or not now["archive"],
        "audit": settings.audit,
    }


def best_fitness(archive: list[str], run: RunContext) -> float | None:
    best = best_measured(run.candidates(archive))
    return best.fitness if best else None


def evaluations_left(state: SearchState) -> int:
    return state["outlook"]["budget"] - state["used"]
