"""The things that a command needs beside the store: models, workers and a loop to run them on."""

import asyncio
import logging
import os
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ..checkpoints.store import Header
from ..core.brief import TaskRef
from ..core.errors import StableError, UsageError
from ..core.settings import FROM_PYTHON, OFFLINE, STEPS, Settings
from ..models.chat_designer import ChatDesigner
from ..models.designer import Designer, OfflineDesigner
from ..models.providers import open_responder, wrap
from ..models.responder import Responder
from ..sandbox.pool import usable_cores
from ..sandbox.seats import Seats
from ..tasks.bench import Bench, Confinement, prove_confinement
from ..tasks.naming import task_ref
from .loop import BackgroundLoop

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

    from ..sandbox.cluster import Cluster

_log = logging.getLogger(__name__)


class Equipment:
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

    def bench(self, ref: TaskRef, settings: Settings, *, trusted: bool) -> Bench:
        """Confined if it can be. If not, only `trusted` code runs without the user's leave."""
        if settings.dask and not self._cluster:
            self._cluster = self._connect(settings.dask, settings.workers)
            self._note(self.wait(self._cluster.inspect(prove=not settings.unconfined)))
        elif not (settings.dask or settings.unconfined):
            self._note(machine_confinement())
        if not trusted:
            self.require_confinement(settings)
        bench = Bench(
            ref,
            workers=workers(settings),
            confined=self.confinement is not None,
            memory_mb=settings.memory_mb,
            cluster=self._cluster,
        )
        self._stack.callback(lambda: self.wait(bench.close()))
        return bench

    def seats(self, settings: Settings) -> Seats:
        """For the evaluations in flight. On a cluster, they follow its size as it changes."""
        if (cluster := self._cluster) is None:
            count = workers(settings)
            return Seats(lambda: count)
        # With none at all, no job would be there to learn that the cluster is lost.
        return Seats(lambda: max(1, min(cluster.threads, settings.workers or cluster.threads)))

    def _connect(self, address: str, most: int | None) -> "Cluster":
        try:
            from ..sandbox.cluster import Cluster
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


def locate_task(header: Header, folder: Path, task: str | Path | None = None) -> TaskRef:
    """A run's task: where the user says, where it was, or where it was relative to the run."""
    if task is not None:
        return task_ref(task, header.task.options)
    if header.task_from_run is None or Path(header.task.source).is_file():
        return header.task
    if (beside := folder / header.task_from_run).is_file():
        return task_ref(beside.resolve())
    raise UsageError(f"The run's task, {header.task.source}, is missing. Name it with --task.")


def relative_task(ref: TaskRef, folder: Path) -> str | None:
    path = Path(ref.source)
    return os.path.relpath(path.resolve(), folder.resolve()) if path.is_absolute() else None
