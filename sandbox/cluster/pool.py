"""Workers on a Dask cluster. A job is one Dask task, which Dask runs again if its worker dies."""

import asyncio
import json
import operator
import pkgutil
import secrets
from contextlib import suppress
from typing import Any

import dask.config
from dask.task_spec import Task

from ...core.errors import TaskError, UsageError
from ..workers.worker import Json
from . import remote
from .client import CONNECT_SECONDS, Cluster, ClusterError, wrong_version
from .version import code_version


class ClusterPool:
    """Like a `LocalPool`. Each worker is sent `bundle` once, when it first needs it."""

    def __init__(self, cluster: Cluster, handler: str, setup: Json, bundle: bytes) -> None:
        self._cluster = cluster
        self._deployment = secrets.token_hex(8)
        self._order = {"deployment": self._deployment, "handler": handler, "setup": setup}
        self._bundle = bundle
        self._posted: Any = None

    async def run(self, job: Json) -> Json:
        text = json.dumps({**self._order, "code_version": code_version(), "job": job})
        reply = await self._cluster.call(lambda: self._deliver(text))
        if "error" in reply or reply.get("result", {}).get("cause") == "crash":
            # A queue or a shutdown signals every process of a worker. If ours end before Dask's
            # own does, it looks like the task's or the candidate's fault. A true one comes again.
            reply = await self._cluster.call(lambda: self._deliver(text))
        return _result(reply)

    async def close(self) -> None:
        client = self._cluster.client
        # A worker that this does not reach clears up by itself.
        with suppress(ClusterError, TimeoutError):
            async with asyncio.timeout(CONNECT_SECONDS):
                await self._cluster.call(
                    lambda: client.run(remote.release, self._deployment, on_error="ignore")
                )

    async def _deliver(self, text: str) -> Json:
        reply = await self._submit(text, None)
        if "needs_bundle" in reply:
            where = {"workers": [reply["worker"]], "allow_other_workers": True}
            reply = await self._submit(text, self._post(), **where)
        return reply

    async def _submit(self, text: str, bundle: Any, **where: Any) -> Json:
        # By name, so that the scheduler, which unpickles every task, needs only Dask.
        serve = Task(None, pkgutil.resolve_name, f"{remote.__name__}:serve")
        key = f"evaluation-{secrets.token_hex(16)}"
        future = self._cluster.client.submit(operator.call, serve, text, bundle, key=key, **where)
        try:
            return json.loads(await future)
        finally:
            future.release()

    def _post(self) -> Any:
        """As a task, which outlives any worker; scattered data would be lost with its holder."""
        if self._posted is None:
            with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
                key = f"bundle-{self._deployment}"
                self._posted = self._cluster.client.submit(bytes, self._bundle, key=key)
        return self._posted


def _result(reply: Json) -> Json:
    worker = reply["worker"]
    if "code_version" in reply:
        raise wrong_version(worker, reply["code_version"])
    if "gaps" in reply:
        raise ClusterError(
            f"Generated code cannot be confined on the Dask worker {worker}."
            f" {' '.join(reply['gaps'])} Stop that worker, or pass --unconfined to run the code"
            " with all of the workers' permissions."
        )
    if "error" in reply:
        kind = UsageError if reply["usage"] else TaskError
        raise kind(f"On the Dask worker {worker}: {reply['error']}")
    return reply["result"]
