"""What runs inside a Dask worker: a local pool for each of a command's tasks.

Dask's own process runs neither the task nor a candidate. Orders and replies are JSON.
"""

import asyncio
import json
import tempfile
import threading
import time
from pathlib import Path

from distributed import Reschedule, Worker, get_worker
from distributed.core import Status

from ...core.errors import StableError, UsageError
from ..confine.self_test import Confinement, prove_confinement
from ..workers.pool import LocalPool
from ..workers.worker import Json
from .bundle import ROOT, unpack
from .version import code_version

IDLE_SECONDS = 300
"""Then a deployment goes, since its command may have been killed. A later job sets it up again."""
_POLL_SECONDS = 0.2

_deployments: dict[str, "_Deployment"] = {}
_deployments_lock = threading.Lock()
_proofs: list[Confinement] = []
_proofs_lock = threading.Lock()


class _Deployment:
    """A task's files, and the processes that have loaded it."""

    def __init__(self, order: Json, bundle: bytes, worker: Worker) -> None:
        self._name = order["deployment"]
        # Dask removes its own folder, or after a kill the next worker to start there does.
        self._folder = tempfile.TemporaryDirectory(prefix="stable-aad-", dir=worker.local_directory)
        self.root = Path(self._folder.name).resolve()
        unpack(bundle, self.root)
        setup = json.dumps(order["setup"]).replace(ROOT, json.dumps(str(self.root))[1:-1])
        self.pool = LocalPool(order["handler"], json.loads(setup), worker.state.nthreads)
        self.used = time.monotonic()
        self._closed = threading.Event()
        threading.Thread(target=self._expire, daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        asyncio.run(self.pool.close())
        self._folder.cleanup()

    def _expire(self) -> None:
        while not self._closed.wait(IDLE_SECONDS / 10):
            _remove(self._name, unused_for=IDLE_SECONDS)


async def introduce(prove: bool) -> str:
    """This worker's code_version and, if asked for, its proof of confinement."""
    proof = (await asyncio.to_thread(_proof)).model_dump() if prove else None
    return json.dumps({"code_version": code_version(), "proof": proof})


async def release(deployment: str) -> None:
    await asyncio.to_thread(_remove, deployment)


def serve(text: str, bundle: bytes | None) -> str:
    """A Dask task. Each checks its worker, which may have joined after the command began."""
    order, worker = json.loads(text), get_worker()
    return json.dumps({"worker": worker.address, **_answer(order, bundle, worker)})


def _answer(order: Json, bundle: bytes | None, worker: Worker) -> Json:
    if order["code_version"] != code_version():
        return {"code_version": code_version()}
    if order["setup"].get("confined") and not (proof := _proof()).ok:
        return {"gaps": proof.gaps}
    with _deployments_lock:
        if order["deployment"] not in _deployments:
            if bundle is None:
                return {"needs_bundle": True}
            _deployments[order["deployment"]] = _Deployment(order, bundle, worker)
        deployment = _deployments[order["deployment"]]
        deployment.used = time.monotonic()
    try:
        return {"result": asyncio.run(_run(deployment, order["job"], worker))}
    except StableError as error:
        message = str(error).replace(str(deployment.root), "")
        return {"error": message, "usage": isinstance(error, UsageError)}


async def _run(deployment: _Deployment, job: Json, worker: Worker) -> Json:
    """Dask never stops a task that has begun; it only marks it. Leaving here ends the job."""
    task = worker.state.tasks[worker.get_current_task()]
    running = asyncio.create_task(deployment.pool.run(job))
    while not (await asyncio.wait([running], timeout=_POLL_SECONDS))[0]:
        deployment.used = time.monotonic()
        if task.state == "cancelled" or worker.status in (Status.closing, Status.closed):
            raise Reschedule
    return running.result()


def _proof() -> Confinement:
    """A failure is tried again, so that a machine can be mended while its worker runs."""
    with _proofs_lock:
        if not (_proofs and _proofs[0].ok):
            _proofs[:] = [asyncio.run(prove_confinement())]
        return _proofs[0]


def _remove(name: str, unused_for: float = 0) -> None:
    with _deployments_lock:
        deployment = _deployments.get(name)
        if deployment is None or time.monotonic() - deployment.used < unused_for:
            return
        del _deployments[name]
    deployment.close()
