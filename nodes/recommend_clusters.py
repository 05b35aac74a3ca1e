"""The designer recommends k: for whole algorithms, or for each component space."""

import asyncio
from collections.abc import Sequence

from ..checkpoints.place import Place
from ..core.algorithm import Candidate
from ..core.code.similarity import similarity_matrix
from ..core.questions import CountClusters
from .phases import evaluations_left
from .runtime.context import RunContext
from .state import SearchState


async def recommend_clusters(state: SearchState, run: RunContext) -> SearchState:
    counts = (_count(state, run, space) for space in spaces(state, run))
    return {"cluster_counts": await asyncio.gather(*counts)}


async def _count(state: SearchState, run: RunContext, space: str | None) -> int:
    parents = run.candidates(state["parents"])
    distinct = len({code_hash(parent, space) for parent in parents})
    matrix = await _similarity(state, run, space)
    if distinct == 1:
        return 1
    place = Place(state["phase"], "recommend_clusters", detail=f"k/{space}" if space else "k")
    context = run.prompt_context(place, state)
    return await run.ask(place, CountClusters(context, parents, space, matrix, distinct))


def spaces(state: SearchState, run: RunContext) -> Sequence[str | None]:
    """The component spaces that have offspring in this phase. None is the whole algorithm."""
    return (
        [*run.task_info.names][: evaluations_left(state)] if state["level"] == "lower" else [None]
    )


def code_hash(candidate: Candidate, space: str | None) -> str:
    return candidate.algorithm.components[space].code_hash if space else candidate.code_hash


async def _similarity(state: SearchState, run: RunContext, space: str | None) -> list[list[float]]:
    detail = f"similarity/{space}" if space else "similarity"
    codes = [parent.algorithm.text(space) for parent in run.candidates(state["parents"])]
    place = Place(state["phase"], "recommend_clusters", detail=detail)
    return await run.compute(
        place, "similarity", lambda: similarity_matrix(codes, run.task_info.language(space))
    )
