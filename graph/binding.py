"""Making a LangGraph node of a step, so that the graph runs with `invoke` and `ainvoke` alike."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from langchain_core.runnables import Runnable, RunnableLambda
from langgraph.config import get_stream_writer
from langgraph.runtime import get_runtime

from ..core.errors import UsageError
from ..nodes.events import NodeRan
from ..nodes.runtime.context import RunContext
from .course import Step, follow, place_of
from .edits import State, Update, WrongState

FindContext = Callable[[], RunContext]

THREADS = 10_000
"""More than any phase has branches. Under `invoke` each waits in a thread, and LangGraph's default
of a few threads would limit the calls in flight. The run's gate does that."""


def from_runtime() -> RunContext:
    context = get_runtime().context
    if not isinstance(context, RunContext):
        raise UsageError("Invoke the graph with `context=`, from `stable_aad.api.open_run`.")
    return context


def node(step: Step, find_context: FindContext) -> Runnable[Any, Update]:
    def submit(state: State) -> Future[tuple[Update, NodeRan]]:
        run = find_context()
        return asyncio.run_coroutine_threadsafe(_run(step, state, run), run.loop)

    def blocking(state: State) -> Update:
        return _streamed(*submit(state).result())

    async def waiting(state: State) -> Update:
        working = await asyncio.to_thread(submit, state)  # finding the context may block
        return _streamed(*await asyncio.wrap_future(working))

    return RunnableLambda(blocking, afunc=waiting, name=step.__name__)


def _streamed(update: Update, event: NodeRan) -> Update:
    get_stream_writer()(event)
    return update


async def _run(step: Step, state: State, run: RunContext) -> tuple[Update, NodeRan]:
    try:
        run.gate.check()
        update = await follow(step, state, run)
        run.steps += 1
        event = _event(step.__name__, state, update, run)
        if run.listener:
            run.listener(event)
    except WrongState:  # the gate stays open, so that the context can go on from a better one
        await run.gate.drained()
        raise
    except Exception as error:
        # LangGraph cancels a failed branch's siblings, so their paid calls must land first.
        run.gate.close(error)
        await run.gate.drained()
        run.gate.check()  # the first error is the one to report
        raise
    return update, event


def _event(name: str, before: State, update: Update, run: RunContext) -> NodeRan:
    after, place = {**before, **update}, place_of(name, before, update).key
    changes: dict[str, tuple[object, object]] = {
        key: (before.get(key), value)
        for key, value in update.items()
        if key not in ("node", "seal") and value != before.get(key)
    }
    calls = tuple(run.store.calls.under(place))
    return NodeRan(
        name,
        after["phase"],
        after.get("id"),
        after.get("slot"),
        changes,
        calls,
        run.store.calls.total(),
    )
