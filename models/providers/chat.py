"""A LangChain chat model as a `Responder`."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage

from ...core.amounts import estimate_tokens
from ...core.errors import ProviderError
from ..responder import Reply
from ..usage import reported, with_discarded, with_estimates
from .errors import CURES, RETRIED, Kind, RequestFailure, diagnose
from .keys import redact
from .retries import DEADLINE, with_retries
from .token_budget import TokenBudget

log = logging.getLogger("stable_aad")

CHECK_PROMPT = "Reply with the one word OK."
LOWEST_LIMIT = 1024
"""How far a default limit is lowered for a server that refuses it."""

_FINISH_KEYS = (
    *("finish_reason", "normalized_finish_reason", "stop_reason", "done_reason"),
    *("stopReason", "status"),  # Bedrock, and OpenAI's Responses API
)
_CUT_OFF = {
    *("length", "max_tokens", "model_length", "model_context_window_exceeded"),
    *("content_filter", "incomplete"),
}
_BROKEN_OFF = {"error", "aborted", "abort", "insufficient_system_resource"}


@dataclass(frozen=True)
class LimitField:
    """Where a model takes its reply's limit: a field of the request's body, or an attribute."""

    name: str
    in_body: bool = True

    def applied(self, model: BaseChatModel, limit: int) -> BaseChatModel:
        if not self.in_body:
            return model.model_copy(update={self.name: limit})
        # ChatOpenAI would send its own `max_tokens` under the other name.
        body = (getattr(model, "extra_body", None) or {}) | {self.name: limit}
        return model.model_copy(update={"extra_body": body, "max_tokens": None})


@dataclass(frozen=True)
class Origin:
    """What messages say about a model, and what they must not."""

    name: str
    address: str = "the model's address"
    key_variable: str = "the model's own settings"
    keys: Sequence[str] = ()


class ChatResponder:
    check_seconds = 120.0

    def __init__(
        self,
        model: BaseChatModel,
        origin: Origin,
        room: TokenBudget,
        limit_fields: Sequence[LimitField],
        deadline: float | None,
    ) -> None:
        """`limit_fields` are tried in order. With none, the model is left to its own limit."""
        # Under LangGraph's stream_mode="messages" a call would stream, and lose its usage.
        self._model = model.model_copy(update={"disable_streaming": True})
        self._origin = origin
        self._room = room
        self._limit_fields = list(limit_fields)
        self._deadline = deadline or DEADLINE
        self._highest_limit: int | None = None
        self._warned_of_truncation = False

    @property
    def name(self) -> str:
        return self._origin.name

    @property
    def prompt_tokens(self) -> int | None:
        return self._room.prompt_tokens

    async def check(self) -> None:
        await self._call(CHECK_PROMPT, "check", roomier=False, checking=True)

    async def respond(self, prompt: str, *, label: str, roomier: bool = False) -> Reply:
        return await self._call(_encodable(prompt), label, roomier=roomier, checking=False)

    def _warn_of_truncation(self, prompt: str, reply: Reply) -> None:
        if _looks_truncated(prompt, reply) and not self._warned_of_truncation:
            self._warned_of_truncation = True
            log.warning(
                "%s read only %d tokens of a prompt of about %d, so it seems to drop what does "
                "not fit. Set --context-tokens to its context.",
                *(self.name, reply.input_tokens, estimate_tokens(prompt)),
            )

    async def close(self) -> None:
        """The model's connections belong to whoever made it."""

    async def _call(self, prompt: str, label: str, *, roomier: bool, checking: bool) -> Reply:
        limit = self._room.limit(prompt, roomier=roomier)
        if limit is None:
            raise ProviderError(
                f"{self.name}: a prompt of about {estimate_tokens(prompt):,} tokens leaves no room "
                f"for a reply in a context of {self._room.context:,}. Give the model a larger "
                "context, and set --context-tokens to it."
            )
        discarded: list[Reply] = []

        async def attempt() -> Reply | RequestFailure:
            outcome = await self._negotiate(prompt, limit)
            if isinstance(outcome, RequestFailure) and outcome.discarded:
                discarded.append(outcome.discarded)
            return outcome

        outcome = await with_retries(
            attempt,
            deadline=min(self._deadline, self.check_seconds) if checking else self._deadline,
            what=f"{self.name}, {label}",
            checking=checking,
        )
        if isinstance(outcome, Reply):
            self._warn_of_truncation(prompt, outcome)
            return with_discarded(outcome, discarded)
        raise ProviderError(f"{self.name}: {outcome.cause}. {self._cure(outcome.kind)}")

    def _cure(self, kind: Kind) -> str:
        return CURES[kind].format(address=self._origin.address, key=self._origin.key_variable)

    async def _negotiate(self, prompt: str, limit: int) -> Reply | RequestFailure:
        """Ask, and adapt the token limit while that is what the server objects to."""
        if not self._limit_fields:
            return await self._ask(self._model, prompt)
        fields = self._limit_fields
        limit = min(limit, self._highest_limit or limit)
        too_high = False
        while True:
            outcome = await self._ask(fields[0].applied(self._model, limit), prompt)
            if isinstance(outcome, Reply):
                # Only a success shows that the objection was read rightly.
                self._limit_fields = fields
                self._highest_limit = limit if too_high else self._highest_limit
                return outcome
            if outcome.kind is Kind.LIMIT_FIELD and len(fields) > 1:
                fields = fields[1:]
            elif (lower := self._lowered(limit, outcome.kind)) < limit:
                limit, too_high = lower, outcome.kind is Kind.LIMIT_TOO_HIGH
            else:
                return outcome
            log.info("%s: %s; trying %s=%d", self.name, outcome.cause, fields[0].name, limit)

    def _lowered(self, limit: int, kind: Kind) -> int:
        usual = self._room.reply_tokens
        if limit > usual and kind not in RETRIED:
            return max(limit // 2, usual)
        if kind in (Kind.LIMIT_TOO_HIGH, Kind.CONTEXT) and self._room.chosen is None:
            return max(limit // 2, LOWEST_LIMIT)
        return limit

    async def _ask(self, model: BaseChatModel, prompt: str) -> Reply | RequestFailure:
        keys = self._origin.keys
        try:
            return _read(await model.ainvoke(prompt), prompt, keys)
        except Exception as error:  # Each provider's client has exceptions of its own.
            return diagnose(error, keys, openai_client=hasattr(model, "root_async_client"))


def _read(message: AIMessage, prompt: str, keys: Sequence[str]) -> Reply | RequestFailure:
    metadata = message.response_metadata
    reasons = {str(metadata.get(key)).lower() for key in _FINISH_KEYS}
    counts = reported(message)
    if broken := reasons & _BROKEN_OFF:
        cause = f"the server broke off its reply ({min(broken)})"
        return RequestFailure(Kind.PASSING, cause, discarded=counts)
    text = _encodable(message.text or str(message.additional_kwargs.get("refusal") or ""))
    # A short key may be a word of the reply's own, such as the usual stand-in "EMPTY".
    text = redact(text, [key for key in keys if len(key) >= 16])
    return with_estimates(replace(counts, text=text, cut_off=bool(reasons & _CUT_OFF)), prompt)


def _encodable(text: str) -> str:
    """JSON can carry half of a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def _looks_truncated(prompt: str, reply: Reply) -> bool:
    """No tokenizer packs six visible characters into the average token of code and prose."""
    return reply.input_tokens >= 1000 and len("".join(prompt.split())) > 6 * reply.input_tokens
