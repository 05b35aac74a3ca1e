"""A connection to a Dask scheduler. Its client has an event loop that nothing else uses."""

import asyncio
import json
import logging
import threading
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from importlib.metadata import version
from typing import Any, TypeVar

from distributed import Client, KilledWorker

from ...core.errors import Fault, StableError, UsageError
from ..confine.self_test import Confinement
from . import remote
from .version import code_version

T = TypeVar("T")

OLDEST_DASK = "2025.1"
CONNECT_SECONDS = 5
SILENCE_SECONDS = 60
"""How long a scheduler may fail to answer, or have no workers, before it is given up."""
_POLL_SECONDS = 0.5
_LOST = "The connection to the Dask scheduler was lost."
_log = logging.getLogger(__name__)
_dask_log = logging.getLogger("distributed.client")


class ClusterError(Fault):
    """No candidate is to blame. A run stores the message, so it leaves out the address."""


def wrong_version(worker: str, theirs: str | None) -> ClusterError:
    has = f"has stable-aad {theirs}" if theirs else "lacks stable-aad, or has another version"
    return ClusterError(
        f"The Dask worker {worker} {has}, and this command has {code_version()}."
        " Install the same on every worker, and restart them."
    )


class Cluster:
    """`open` and `close` run on `loop`. The other coroutines may run on any."""

    client: Any

    def __init__(self, address: str, loop: asyncio.AbstractEventLoop) -> None:
        if (installed := version("distributed")) < OLDEST_DASK:  # they begin with the year
            raise UsageError(
                f"--dask needs Dask {OLDEST_DASK} or later, and this is {installed}."
                f" Run `pip install 'dask[distributed]>={OLDEST_DASK}'`, also on the cluster."
            )
        self._address = address
        self._loop = loop
        self.threads = 0
        """Of all the workers that the cluster has now."""

    async def open(self) -> None:
        client, thread = None, threading.get_ident()
        # Or a lost scheduler, which we report, would also print the client's tracebacks.
        self._not_ours = lambda record: record.thread != thread
        try:
            client = self.client = Client(
                self._address, asynchronous=True, set_as_default=False, timeout=CONNECT_SECONDS
            )
            # Dask waits for ever on a port where another program listens and says nothing.
            async with asyncio.timeout(CONNECT_SECONDS + 1):
                await client
                await self._count_threads()
        except Exception as error:
            if client is not None:
                await self.client.close()
            raise StableError(
                f"No Dask scheduler answers at {self._address}: {_cause(error)}."
                " Give the address that `dask scheduler` prints, such as tcp://HOST:8786."
            ) from None
        _dask_log.addFilter(self._not_ours)
        self._watching = asyncio.create_task(self._watch())
        if not self.threads:
            await self.close()
            raise StableError(
                f"The Dask cluster at {self._address} has no workers. Start one with"
                f" `dask worker {self._address}`, or wait until the queue has started one."
            )

    async def close(self) -> None:
        self._watching.cancel()
        with suppress(OSError):
            await self.client.close()
        _dask_log.removeFilter(self._not_ours)

    async def inspect(self, prove: bool) -> Confinement:
        """Refuse workers with other code. With `prove`, each tries its confinement out."""
        replies = await self.call(
            lambda: self.client.run(remote.introduce, prove, on_error="return")
        )
        mechanisms, gaps = set(), {}
        for worker, reply in sorted(replies.items()):
            if isinstance(reply, OSError):  # it has just left
                continue
            if isinstance(reply, StableError):
                raise ClusterError(f"On the Dask worker {worker}: {reply}")
            if isinstance(reply, Exception):  # Dask does not keep the type of an import's error
                raise ClusterError(f"{wrong_version(worker, None)} It said: {reply}")
            about = json.loads(reply)
            if about["code_version"] != code_version():
                raise wrong_version(worker, about["code_version"])
            if proof := about["proof"]:
                mechanisms.add(proof["mechanism"])
                gaps |= {gap: f"{worker}: {gap}" for gap in proof["gaps"]}
        ok, mechanism = bool(mechanisms) and not gaps, " or ".join(sorted(mechanisms))
        return Confinement(ok=ok, mechanism=mechanism, gaps=list(gaps.values()))

    async def call(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Do something with `client`, unless the cluster is lost first."""
        return await asyncio.wrap_future(
            asyncio.run_coroutine_threadsafe(self._unless_lost(work), self._loop)
        )

    async def _unless_lost(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if self._watching.done():
            raise ClusterError(self._watching.result())
        working = asyncio.ensure_future(work())
        try:
            await asyncio.wait([working, self._watching], return_when=asyncio.FIRST_COMPLETED)
            if not working.done():
                raise ClusterError(self._watching.result())
            return working.result()
        except StableError:
            raise
        except KilledWorker:
            raise ClusterError(
                "Several Dask workers in a row died during one evaluation. Their logs may say why."
            ) from None
        except ImportError:
            raise wrong_version("that joined last", None) from None
        except Exception as error:
            lost = self.client.status != "running"
            raise ClusterError(_LOST if lost else f"Dask failed: {_cause(error)}.") from None
        finally:
            working.cancel()

    async def _watch(self) -> str:
        """Keeps `threads` up to date, and ends with the reason why the cluster is of no use."""
        staffed = time.monotonic()
        while time.monotonic() - staffed < SILENCE_SECONDS:
            await asyncio.sleep(_POLL_SECONDS)
            before = self.threads
            if self.client.status != "running":
                return _LOST
            try:
                async with asyncio.timeout(SILENCE_SECONDS):
                    await self._count_threads()
            except (OSError, RuntimeError):  # the second from a client that has closed itself
                return _LOST
            if self.threads:
                staffed = time.monotonic()
            elif before:
                _log.warning("The Dask cluster has no workers. Waiting %d s.", SILENCE_SECONDS)
        return f"The Dask cluster has had no workers for {SILENCE_SECONDS} s."

    async def _count_threads(self) -> None:
        self.threads = sum((await self.client.nthreads()).values())


def _cause(error: BaseException) -> str:
    """The innermost, since Dask reports a refused connection as a timeout."""
    while error.__cause__:
        error = error.__cause__
    if isinstance(error, TimeoutError | asyncio.CancelledError):
        return "no reply in time"
    return f"{type(error).__name__}: {error}".rstrip(". ")
