"""The graph as `langgraph dev` serves it to LangGraph Studio.

Studio can only send JSON, so each of its threads gets a run of its own, made on first use from the
assistant's configuration. The server keeps the checkpoints; the run's folder has the record.
"""

import os
import threading
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from langgraph.config import get_config
from langgraph.runtime import get_runtime
from pydantic import Field, create_model

from ..checkpoints.files import RECORD
from ..core.errors import UsageError
from ..core.settings import Settings
from ..graph.wiring import build_graph
from ..models.providers.registry import COMMAND, split_model
from ..nodes.events import Event, NodeRan
from ..nodes.runtime.context import RunContext
from .search.session import new_run, open_run

# What `langgraph dev --allow-blocking` sets. The server would otherwise refuse SQLite calls in any
# event loop, though nodes make theirs in a loop of their own and never hold up the server's.
os.environ["LANGGRAPH_ALLOW_BLOCKING"] = "true"


def _left_empty(name: str) -> Any:
    field = Settings.model_fields[name]
    return cast("Any", field.annotation) | None, Field(None, description=field.description)


_FORM = ("model", "population", "evaluations", "repeats", "seed", "audit")
StudioSettings: Any = create_model(
    "StudioSettings",
    __doc__="Those left empty come from the `STABLE_` environment variables, or the defaults.",
    task=(str, Field("constrained", description="A built-in task, or a Python file.")),
    **{name: _left_empty(name) for name in _FORM},
)


@dataclass
class _Open:
    request: object
    """The server's id for the invocation that opened the run."""
    context: RunContext
    resources: ExitStack


_open: dict[str, _Open] = {}
_opening = threading.Lock()


def _thread_context() -> RunContext:
    config = get_config().get("configurable", {})
    thread, request = str(config["thread_id"]), config.get("run_id")
    with _opening:
        if thread in _open and _open[thread].request != request:  # it may bring new settings
            _open.pop(thread).resources.close()
        if thread not in _open:
            _open[thread] = _open_thread(thread, request)
        return _open[thread].context


def _open_thread(thread: str, request: object) -> _Open:
    def listen(event: Event) -> None:
        if isinstance(event, NodeRan) and event.node == "audit":
            threading.Thread(target=_finish, args=(thread, request)).start()

    settings = get_runtime(StudioSettings).context or StudioSettings()
    resources, folder = ExitStack(), Path("runs") / f"studio-{thread}"
    options = settings.model_dump(exclude={"task"})
    if split_model(settings.model or "")[0] == COMMAND:  # any page in a browser can send a form
        raise UsageError("Studio's form cannot start a program. Name it in STABLE_MODEL instead.")
    if split_model(named := os.environ.get("STABLE_MODEL", ""))[0] == COMMAND:
        options["model"] = settings.model or named
    if (folder / RECORD).exists():
        opening = open_run(folder, listener=listen, **options)
    else:
        opening = new_run(settings.task, folder, listener=listen, method="stable", **options)
    return _Open(request, resources.enter_context(opening), resources)


def _finish(thread: str, request: object) -> None:
    """It writes no champion's modules, since a new Python file makes the server reload."""
    with _opening:
        if thread in _open and _open[thread].request == request:
            _open.pop(thread).resources.close()


graph = build_graph(find_context=_thread_context, context_schema=StudioSettings)
