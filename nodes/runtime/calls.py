"""Model calls: limited, priced, and stored before they are used."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict

from ...checkpoints.calls import Call, CallLog
from ...checkpoints.place import Place
from ...core.errors import Fault, ProviderError
from ...core.settings import Settings
from ...models.providers.registry import is_relay
from ...models.responder import Reply, Responder
from .pause import PauseGate

MOST_UNANSWERED = 8
_log = logging.getLogger(__name__)


class _Silence:
    """Stops the calls to a model that has left too many prompts in a row without a reply."""

    def __init__(self) -> None:
        self.causes: list[str] = []
        self._in_flight = 0
        self._landed = asyncio.Event()

    @asynccontextmanager
    async def watch(self, name: str) -> AsyncIterator[None]:
        # Refusals come sooner than replies, so a call in flight may yet show that the model works.
        while len(self.causes) >= MOST_UNANSWERED:
            if not self._in_flight:
                raise ProviderError(
                    f"{name} gave no reply to the last {len(self.causes)} prompts:"
                    f" {self.causes[-1]}. If they are too long for it, set --context-tokens."
                    " Or else reword the task, or choose another --model."
                )
            self._landed.clear()
            await self._landed.wait()
        self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1
            self._landed.set()


class ModelCalls:
    def __init__(self, log: CallLog, gate: PauseGate, settings: Settings) -> None:
        self._log = log
        self._gate = gate
        self._settings = settings
        self._silences: defaultdict[str, _Silence] = defaultdict(_Silence)

    async def call(
        self,
        place: Place,
        step: str,
        responder: Responder,
        attempt: int,
        prompt: str,
        roomier: bool,
    ) -> Reply:
        if stored := next((c for c in self._log.under(place.key) if c.attempt == attempt), None):
            return Reply(stored.reply, stored.cut_off)
        model = self._settings.for_step(step)
        label = f"{place.key.replace('/', '-')}-{attempt}"
        silence = self._silences[responder.name]
        async with self._gate.work("call"), silence.watch(responder.name):
            self._gate.check()  # it may have closed during the wait
            self._check_limits()
            began = time.monotonic()
            waiting = responder.respond(prompt, label=label, roomier=roomier)
            reply = await (self._gate.unless_closed(waiting) if is_relay(model) else waiting)
            fields = asdict(reply)
            call = Call(
                place=place.key,
                attempt=attempt,
                step=step,
                model=responder.name,
                prompt=prompt,
                reply=fields.pop("text"),
                cost=model.cost(reply.input_tokens, reply.cached_tokens, reply.output_tokens),
                seconds=time.monotonic() - began,
                **fields,
            )
            self._log.add(call, place.tick)
            silence.causes = [*silence.causes, reply.absence] if reply.absence else []
            if reply.absence:
                _log.warning("%s, %s: no reply: %s", responder.name, label, reply.absence)
        return reply

    def _check_limits(self) -> None:
        spent = self._log.total()
        tokens = spent.input_tokens + spent.output_tokens
        if reached := self._settings.limit_reached(tokens, spent.cost):
            raise Fault(f"The run {reached}")
