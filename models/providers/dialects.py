"""The providers that speak OpenAI's chat API, and how each differs from the rest."""

from collections.abc import Callable
from dataclasses import dataclass

from pydantic import JsonValue

from ...core.errors import UsageError
from ...core.settings import ModelSettings
from .token_budget import REPLY_TOKENS, THINKING_REPLY_TOKENS

Body = dict[str, JsonValue]


@dataclass(frozen=True)
class Dialect:
    url: str | None = None
    key_variable: str | None = None
    limit_field: str = "max_tokens"
    thinking: Callable[[bool], Body] | None = None
    """The fields that switch thinking on or off."""
    reply_tokens: int = REPLY_TOKENS


def _effort(on: bool) -> Body:
    return {"reasoning_effort": "medium" if on else "none"}


DIALECTS = {
    "deepseek": Dialect(
        "https://api.deepseek.com",
        "DEEPSEEK_API_KEY",
        thinking=lambda on: {"thinking": {"type": "enabled" if on else "disabled"}},
    ),
    "openai": Dialect(
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        limit_field="max_completion_tokens",
        thinking=_effort,
        # Its newer models may reason unasked, and that counts towards the limit.
        reply_tokens=THINKING_REPLY_TOKENS,
    ),
    "openrouter": Dialect(
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        thinking=lambda on: {"reasoning": {"enabled": on}},
    ),
    "ollama": Dialect("http://localhost:11434/v1", thinking=_effort),
}

_RESERVED = {"model", "messages", "stream", "n", "max_tokens", "max_completion_tokens"}


def request_body(provider: str | None, settings: ModelSettings) -> Body:
    """The fields that every request carries, beside the model, the prompt and the limit."""
    body = _from_options(provider, settings)
    extra = settings.extra_body or {}
    if taken := sorted(extra.keys() & (_RESERVED | body.keys())):
        raise UsageError(
            f"extra_body cannot set {', '.join(taken)}, which stable or another option sets."
        )
    asked_for_options = bool(body)
    body |= extra
    if provider == "deepseek":
        off: Body = {"type": "disabled"}
        thinks = body.setdefault("thinking", off) != off
        if thinks and "temperature" in body:
            raise UsageError("DeepSeek ignores --temperature while it thinks. Drop one of them.")
    if provider == "openrouter" and asked_for_options:
        # Or it may route the call to a host that drops them.
        routing = body.get("provider", {})
        if isinstance(routing, dict):
            body["provider"] = {"require_parameters": True, **routing}
    return body


def _from_options(provider: str | None, settings: ModelSettings) -> Body:
    # In the body, because ChatOpenAI silently drops the temperature for some models.
    body: Body = {} if settings.temperature is None else {"temperature": settings.temperature}
    if settings.thinking is None:
        return body
    switch = DIALECTS[provider].thinking if provider else None
    if switch is None:
        raise UsageError(
            "Servers differ in how thinking is switched, so --thinking needs a provider in "
            "--model, as in ollama:NAME. Or put this server's own field in extra_body."
        )
    return body | switch(settings.thinking)
