"""The one retry layer: back-off under a deadline."""

import asyncio
import itertools
import logging
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace

from ...core.amounts import significant
from ..responder import Reply
from .errors import RETRIED, Kind, RequestFailure

log = logging.getLogger("stable_aad")

DEADLINE = 1800.0
"""Half of it outlasts the ten minutes for which DeepSeek may queue a request."""
CHECK_TRIES = 5

_jitter = random.Random()

Try = Callable[[], Awaitable[Reply | RequestFailure]]


async def with_retries(
    attempt: Try, deadline: float, what: str, most_tries: int | None = None
) -> Reply | RequestFailure:
    """Try until there is a reply, a final failure, or no time for another try.

    `most_tries` is for where a fault is more likely a wrong setting than a passing one.
    """
    end = time.monotonic() + deadline
    backoff = min(0.25 if most_tries else 1.0, deadline / 200)
    tries = itertools.count(1)
    while True:
        # A server can hold a call open for ever, so no try gets all the time that is left.
        left = end - time.monotonic()
        outcome = await _within(min(left, max(left / 2, deadline / 8)), attempt)
        if isinstance(outcome, Reply) or outcome.kind not in RETRIED:
            return outcome
        count = next(tries)
        if most_tries and (outcome.kind is Kind.UNREACHABLE or count == most_tries):
            return outcome
        wait = max(outcome.retry_after, backoff * _jitter.uniform(0.5, 1))
        if time.monotonic() + wait + deadline / 20 >= end:
            return _given_up(outcome, count, deadline)
        log.warning("%s: %s; trying again in %.1f s", what, outcome.cause, wait)
        await asyncio.sleep(wait)
        backoff = min(2 * backoff, 60.0, deadline / 10)


async def _within(seconds: float, attempt: Try) -> Reply | RequestFailure:
    try:
        return await asyncio.wait_for(attempt(), seconds)
    except TimeoutError:
        return RequestFailure(Kind.SILENT, f"no reply in {significant(seconds, 3)} s")


def _given_up(last: RequestFailure, tries: int, deadline: float) -> RequestFailure:
    asked = f"; the server asks for a wait of {last.retry_after:.0f} s" if last.retry_after else ""
    note = f"try {tries}, the last within the deadline of {deadline:g} s{asked}"
    return replace(last, cause=f"{last.cause} ({note})")
