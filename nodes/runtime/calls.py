"""Model calls: limited, priced, and stored before they are used."""

import time
from dataclasses import asdict

from ...checkpoints.calls import Call, CallLog
from ...checkpoints.place import Place
from ...core.errors import Fault
from ...core.settings import Settings
from ...models.providers.registry import is_relay
from ...models.responder import Reply, Responder
from .pause import PauseGate


class ModelCalls:
    def __init__(self, log: CallLog, gate: PauseGate, settings: Settings) -> None:
        self._log = log
        self._gate = gate
        self._settings = settings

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
        async with self._gate.work("call"):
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
        return reply

    def _check_limits(self) -> None:
        spent = self._log.total()
        tokens = spent.input_tokens + spent.output_tokens
        if reached := self._settings.limit_reached(tokens, spent.cost):
            raise Fault(f"The run {reached}")
