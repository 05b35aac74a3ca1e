"""The things that a command needs beside the store: models, workers and a loop to run them on."""

import asyncio
import logging
import os
from collections.abc import Coroutine, Mapping
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from anyio import CapacityLimiter

from ..checkpoints.store import Header
from ..core.errors import StableError, UsageError
from ..core.settings import FROM_PYTHON, OFFLINE, STEPS, Settings
from ..core.task_info import TaskRef
from ..evaluation.client import Confinement, TaskClient, prove_confinement
from ..models.chat_designer import ChatDesigner
from ..models.designer import Designer, OfflineDesigner
from ..models.providers.registry import open_responder, wrap
from ..models.responder import Responder
from ..sandbox.workers.patience import PATIENCE
from ..sandbox.workers.pool import usable_cores
from ..tasks.registry import BUILT_IN, task_files, task_ref, with_files
from .loop import BackgroundLoop

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

    from ..sandbox.cluster.client import Cluster

T = TypeVar("T")
_FOLLOW_SECONDS = 0.5
_log = logging.getLogger(__name__)


class Resources:
    """Closes all that it handed out, once the work on its loop is cancelled."""

    def __init__(self) -> None:
        self._stack = ExitStack()
        self.enter_context = self._stack.enter_context
        self.background = self.enter_context(BackgroundLoop())
        self.wait = self.background.wait
        self.confinement: str | None = None
        self._responders: dict[str, Responder] = {}
        self._cluster: Cluster | None = None
        self._gaps: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.callback(self.background.cancel_all)
        self._stack.__exit__(*error)

    def designers(
        self, settings: Settings, run_id: str, chat_model: "BaseChatModel | None" = None
    ) -> dict[str, Designer]:
        """By step. Steps with the same settings share one connection."""
        designers: dict[str, Designer] = {}
        for step in STEPS:
            own = settings.for_step(step)
            if own.model == OFFLINE:
                designers[step] = OfflineDesigner()
                continue
            if (key := own.model_dump_json()) not in self._responders:
                if own.model != FROM_PYTHON:
                    responder = open_responder(own, run_id=run_id)
                elif chat_model is not None:
                    responder = wrap(chat_model, own)
                else:
                    raise UsageError(f"The run uses {FROM_PYTHON}. Pass it again, or use --model.")
                self._responders[key] = responder
                self._stack.callback(lambda opened=responder: self.wait(opened.close()))
            designers[step] = ChatDesigner(self._responders[key])
        return designers

    def check_models(self) -> None:
        """One small call to each, so that a wrong key or name is found before any work is done."""

        async def check() -> None:
            await asyncio.gather(*(responder.check() for responder in self._responders.values()))

        self.wait(check())

    def client(self, ref: TaskRef, settings: Settings, *, trusted: bool) -> TaskClient:
        """Confined if it can be. If not, only `trusted` code runs without the user's leave."""
        if settings.dask and not self._cluster:
            self._cluster = self._connect(settings.dask, settings.workers)
            self._note(self.wait(self._cluster.inspect(prove=not settings.unconfined)))
        elif not (settings.dask or settings.unconfined):
            self._note(machine_confinement())
        if not trusted:
            self.require_confinement(settings)
        client = TaskClient(
            ref,
            workers=workers(settings),
            confined=self.confinement is not None,
            memory_mb=settings.memory_mb,
            instance_seconds=settings.instance_time_limit,
            cluster=self._cluster,
        )
        self._stack.callback(lambda: self.wait(client.close()))
        return client

    def load(self, loading: Coroutine[Any, Any, T], settings: Settings) -> T:
        """Wait, within the command's time, for a task to be loaded and checked."""
        minutes = settings.minute_limit
        try:
            return self.wait(asyncio.wait_for(loading, minutes and max(60 * minutes, PATIENCE)))
        except TimeoutError:
            raise StableError(
                "The task's own code had not answered by the --minute-limit."
            ) from None

    def limiter(self, settings: Settings) -> CapacityLimiter:
        """For the evaluations in flight. On a cluster, it follows the size as that changes."""
        if (cluster := self._cluster) is None:
            return CapacityLimiter(workers(settings))

        def size() -> int:  # with none at all, no job would be there to learn of a lost cluster
            return max(1, min(cluster.threads, settings.workers or cluster.threads))

        def follow() -> None:
            limiter.total_tokens = size()
            self.background.loop.call_later(_FOLLOW_SECONDS, follow)

        limiter = CapacityLimiter(size())
        self.background.loop.call_soon_threadsafe(follow)
        return limiter

    def _connect(self, address: str, most: int | None) -> "Cluster":
        try:
            from ..sandbox.cluster.client import Cluster
        except ImportError as error:
            raise UsageError(
                f"--dask needs Dask ({error}). Install this package with its `dask` extra,"
                " or run `pip install 'dask[distributed]'`."
            ) from None
        own = self.enter_context(BackgroundLoop())  # a pause cancels all that is on the other
        cluster = Cluster(address, own.loop)
        own.wait(cluster.open())
        self._stack.callback(lambda: own.wait(cluster.close()))
        held = f", of which --workers allows {most}" if most and most < cluster.threads else ""
        _log.info("Threads of the Dask cluster: %d%s.", cluster.threads, held)
        return cluster

    def _note(self, proof: Confinement) -> None:
        self.confinement, self._gaps = proof.mechanism if proof.ok else None, proof.gaps

    def require_confinement(self, settings: Settings) -> None:
        if self.confinement is None and not settings.unconfined:
            where = "every worker of the Dask cluster" if self._cluster else "this machine"
            raise StableError(
                f"Generated code cannot be confined on {where}. {' '.join(self._gaps)}"
                " Pass --unconfined to run it with all of your own permissions."
            )


@cache
def machine_confinement() -> Confinement:
    """Proved by trying it, once in a process."""
    with BackgroundLoop() as background:
        return background.wait(prove_confinement())


def workers(settings: Settings) -> int:
    return settings.workers or usable_cores()


def locate_task(
    header: Header,
    folder: Path,
    task: str | Path | None = None,
    options: Mapping[str, Any] | None = None,
) -> TaskRef:
    """A run's task: where the user says, at its place beside the run, or where it was.

    Beside the run comes first, since a copied project's runs belong to the copy's task.
    """

    def found(path: str) -> str:
        beside = (folder.resolve() / header.paths_from_run.get(path, path)).resolve()
        return str(beside) if beside.is_file() else path

    ref = with_files(header.task, found)
    if task is None and ref.source not in BUILT_IN and not Path(ref.source).is_file():
        raise UsageError(f"The run's task, {ref.source}, is missing. Name it with --task.")
    if task is None and not options:
        return ref
    return task_ref(task or ref.source, {**ref.options, **(options or {})})


def paths_from_run(ref: TaskRef, folder: Path) -> dict[str, str]:
    return {str(path): os.path.relpath(path, folder.resolve()) for path in task_files(ref)}
