"""Model calls: limited, priced, and stored before they are used."""

import time
from dataclasses import asdict

from ..checkpoints.calls import Call, CallLog
from ..checkpoints.place import Place
from ..core.errors import Fault
from ..core.settings import ModelSettings, Settings
from ..models.providers import is_relay
from ..models.responder import Reply, Responder
from .gate import Gate


class Calling:
    def __init__(self, log: CallLog, gate: Gate, settings: Settings) -> None:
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
                cost=cost(reply, model),
                seconds=time.monotonic() - began,
                **fields,
            )
            self._log.add(call, place.tick)
        return reply

    def _check_limits(self) -> None:
        token_limit, cost_limit = self._settings.token_limit, self._settings.cost_limit
        if token_limit is None and cost_limit is None:
            return
        spent = self._log.total()
        if token_limit and (tokens := spent.input_tokens + spent.output_tokens) >= token_limit:
            raise Fault(f"The run has used {tokens:,} tokens. Raise --token-limit to go on.")
        if cost_limit and (spent.cost or 0) >= cost_limit:
            raise Fault(f"The run has cost {spent.cost:.4g}. Raise --cost-limit to go on.")


def cost(reply: Reply, model: ModelSettings) -> float | None:
    if model.input_price is None or model.output_price is None:
        return None
    cached_price = model.input_price if model.cached_price is None else model.cached_price
    fresh = (reply.input_tokens - reply.cached_tokens) * model.input_price
    return (
        fresh + reply.cached_tokens * cached_price + reply.output_tokens * model.output_price
    ) / 1e6
