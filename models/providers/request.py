"""One request to a LangChain chat model: the forms it can take, and reading what comes back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage

from ..responder import Reply
from ..usage import reported, with_estimates
from .errors import Kind, RequestFailure, diagnose
from .keys import redact

_FINISH_KEYS = (
    *("finish_reason", "normalized_finish_reason", "stop_reason", "done_reason"),
    *("stopReason", "status"),  # Bedrock, and OpenAI's Responses API
)
_CUT_OFF = {"length", "max_tokens", "model_length", "model_context_window_exceeded", "incomplete"}
_FILTERED = {"content_filter", "content_filtered", "refusal", "safety", "recitation", "sensitive"}
_BROKEN_OFF = {"error", "aborted", "abort", "insufficient_system_resource"}


@dataclass(frozen=True)
class Form:
    limit_field: str | None
    """None leaves the model to its own limit."""
    in_body: bool = True
    """The field is the request's, and not an attribute of the model."""
    stream: bool = True
    stream_usage: bool = True

    def applied(self, model: BaseChatModel, limit: int) -> BaseChatModel:
        # The deadline is ours: a queue or a thinking model may be silent for minutes.
        options = {"stream_usage": self.stream_usage, "stream_chunk_timeout": None}
        update = {name: value for name, value in options.items() if hasattr(model, name)}
        update |= {"require_finish_signal": True} if self.stream else {"disable_streaming": True}
        if self.limit_field and self.in_body:
            # ChatOpenAI would send its own `max_tokens` under the other name.
            body = (getattr(model, "extra_body", None) or {}) | {self.limit_field: limit}
            update |= {"extra_body": body, "max_tokens": None}
        elif self.limit_field:
            update[self.limit_field] = limit
        changed = any(getattr(model, name, None) != value for name, value in update.items())
        return model.model_copy(update=update) if changed else model

    def variants(self, model: BaseChatModel) -> Sequence["Form"]:
        """Best first."""
        forms = [self, replace(self, stream_usage=False), replace(self, stream=False)]
        return forms[-1:] if model.disable_streaming is True else forms


async def request(model: BaseChatModel, prompt: str, keys: Sequence[str]) -> Reply | RequestFailure:
    openai_client = hasattr(model, "root_async_client")
    try:
        parts: list[AIMessage] = [part async for part in model.astream(prompt)]
    except Exception as error:  # Each provider's client has exceptions of its own.
        return diagnose(error, keys, openai_client=openai_client)
    reasons = {str(p.response_metadata.get(key)).lower() for p in parts for key in _FINISH_KEYS}
    counts = reported(parts, running_totals=openai_client)
    if broken := reasons & _BROKEN_OFF:
        cause = f"the server broke off its reply ({min(broken)})"
        return RequestFailure(Kind.PASSING, cause, discarded=counts)
    # A short key may be a word of the reply's own, such as the usual stand-in "EMPTY".
    text = redact(encodable("".join(p.text for p in parts)), [k for k in keys if len(k) >= 16])
    reply = with_estimates(replace(counts, text=text, cut_off=bool(reasons & _CUT_OFF)), prompt)
    if stopped := reasons & _FILTERED:
        cause = f"a filter stopped the reply ({min(stopped)})"
        return RequestFailure(Kind.REFUSED, cause, discarded=reply)
    if text.strip() or reply.cut_off:
        return reply
    cause = f"the reply was empty, with {reply.output_tokens} output tokens"
    return RequestFailure(Kind.EMPTY, cause, discarded=reply)


def encodable(text: str) -> str:
    """JSON can carry half of a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()
