"""Driving the graph from its last checkpoint: to the end, to a breakpoint, or by one node."""

from collections.abc import Collection
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver

from ...checkpoints.place import BETWEEN_PHASES
from ...checkpoints.saver import THREAD, follows_a_node
from ...graph.wiring import Graph, build_graph
from ...nodes.phases import next_phase
from ...nodes.runtime.context import RunContext


async def advance(
    run: RunContext,
    saver: BaseCheckpointSaver[Any],
    until: Collection[str] = (),
    stepping: bool = False,
) -> list[str]:
    """The nodes that wait to run afterwards; none if the search has finished."""
    graph = build_graph(
        saver, method=run.store.settings().method, stop_before=until, stepping=stepping
    )
    steps_before = run.steps
    while True:
        state = await _saved_state(saver)
        restart = _must_restart(state, run)
        if not restart and not await _waiting(graph):
            return []
        # The archive's update may have finished just before a crash, under older settings.
        joining = bool(state.get("offspring")) and not stepping
        await graph.ainvoke(
            {} if restart else None,
            {**THREAD, "recursion_limit": 10**9},
            context=run,
            durability="sync",
            interrupt_after=["update_archive"] if joining else None,
        )
        waiting = await _waiting(graph)
        # Leaving a subgraph is a step to LangGraph, though no node runs in it.
        stepped = stepping and run.steps > steps_before
        if waiting and (stepped or any(name in until for name in waiting)):
            return waiting


async def _saved_state(saver: BaseCheckpointSaver[Any]) -> dict[str, Any]:
    """Unlike `get_state`, without the writes of a step that has not ended."""
    saved = await saver.aget_tuple(THREAD)
    if saved is None or saved.parent_config is None:
        return {}
    parent = await saver.aget_tuple(saved.parent_config)
    return saved.checkpoint["channel_values"] if follows_a_node(saved, parent) else {}


def _must_restart(state: dict[str, Any], run: RunContext) -> bool:
    """Whether to enter at `start`: to begin, or so that new settings choose the next phase."""
    if "node" not in state:
        return True
    known: Any = state
    return state["node"] in BETWEEN_PHASES and next_phase(known, run) != state["outlook"]


async def _waiting(graph: Graph) -> list[str]:
    """It reads `tasks`, since `next` leaves out those that finished just before a crash."""
    tasks = (await graph.aget_state(THREAD, subgraphs=True)).tasks
    inner = [name for task in tasks for name in getattr(task.state, "next", ())]
    return list(dict.fromkeys(inner or (task.name for task in tasks)))
