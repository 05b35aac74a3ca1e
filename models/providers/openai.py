"""Responders for servers that speak OpenAI's chat API."""

import asyncio
import json
import logging
from dataclasses import replace

import openai
from pydantic import SecretStr

from ...core.errors import ProviderError, UsageError
from ...core.settings import ModelSettings
from .chat import ChatResponder, Origin
from .dialects import DIALECTS, Dialect, request_body
from .errors import Kind
from .keys import openai_variables_hidden, read_key, require_key
from .request import Form
from .streams import StreamingChat, StreamingClient
from .token_budget import THINKING_REPLY_TOKENS, TokenBudget

log = logging.getLogger("stable_aad")

OWN_KEY = "STABLE_API_KEY"
OLLAMA_CONTEXT = 4096
"""The smallest of Ollama's defaults."""

_ACCOUNT_HEADERS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")


def open_server(provider: str | None, name: str, settings: ModelSettings) -> ChatResponder:
    """`provider` is a key of DIALECTS, or None for any server at `settings.base_url`."""
    dialect = DIALECTS[provider] if provider else Dialect()
    url = settings.base_url or dialect.url or ""
    headers = {}
    if settings.base_url:
        key = read_key(OWN_KEY)
    else:
        key = require_key(dialect.key_variable, str(provider)) if dialect.key_variable else None
        if provider == "openai":
            headers = {h: value for h, v in _ACCOUNT_HEADERS.items() if (value := read_key(v))}
    variable = OWN_KEY if settings.base_url else dialect.key_variable or OWN_KEY
    origin = Origin(f"{provider}:{name}" if provider else name, url, variable, [key] if key else [])
    default = THINKING_REPLY_TOKENS if settings.thinking else dialect.reply_tokens
    room = TokenBudget(settings.context_tokens, settings.max_tokens, default)
    fields = [dialect.limit_field, *(f for f in _LIMIT_FIELDS if f != dialect.limit_field)]
    fields = [settings.max_tokens_field] if settings.max_tokens_field else fields
    with openai_variables_hidden():
        model = StreamingChat(
            model=name,
            base_url=url,
            api_key=SecretStr(key or "none"),
            # A kept connection would belong to one event loop, and go stale between phases.
            default_headers=headers | {"Connection": "close"},
            http_async_client=StreamingClient(follow_redirects=False),
            timeout=openai.Timeout(None, connect=10.0),
            max_retries=0,
            use_responses_api=False,
            temperature=None,
            extra_body=request_body(provider, settings),
        )
    kind = {"ollama": OllamaResponder, None: LocalResponder}.get(provider, ServerResponder)
    return kind(model, origin, room, [Form(field) for field in fields], settings.deadline)


class ServerResponder(ChatResponder):
    """Owns its client."""

    _model: StreamingChat

    async def close(self) -> None:
        await self._model.root_async_client.close()


class LocalResponder(ServerResponder):
    """A server that may be Ollama, which drops what does not fit its context and answers 200.

    Its OpenAI-style API can neither set nor tell that context, but `/api/ps` tells it once a
    call has loaded the model.
    """

    async def check(self) -> None:
        await super().check()
        served, stated = await self._served_context(), self._room.context
        if served and stated and stated > served:
            raise ProviderError(
                f"{self.name}: Ollama serves it with a context of {served:,} tokens, and would "
                f"silently cut prompts. Start Ollama with OLLAMA_CONTEXT_LENGTH={stated}, or "
                "lower --context-tokens."
            )
        if served and not stated:
            self._adopt(served, "Ollama serves it with")

    def _adopt(self, context: int, source: str) -> None:
        found = f"{self.name}: {source} a context of {context:,} tokens."
        cure = "For more, start Ollama with a larger OLLAMA_CONTEXT_LENGTH"
        try:
            self._room = replace(self._room, context=context)
        except UsageError:
            raise ProviderError(f"{found} {cure}, or lower --max-tokens.") from None
        level = logging.WARNING if context <= OLLAMA_CONTEXT else logging.INFO
        log.log(level, "%s Prompts must fit in it. %s and set --context-tokens.", found, cure)

    async def _served_context(self) -> int | None:
        url = self._origin.address.rstrip("/").removesuffix("/v1") + "/api/ps"
        client, name = self._model.root_async_client, self._model.model_name.lower()
        try:
            page = json.loads(await asyncio.wait_for(client.get(url, cast_to=str), 5))
            loaded = {model["name"].lower(): model for model in page["models"]}
            return int((loaded.get(name) or loaded[f"{name}:latest"])["context_length"])
        except (openai.APIError, ValueError, LookupError, TypeError, AttributeError, TimeoutError):
            return None


class OllamaResponder(LocalResponder):
    check_seconds = 600.0
    """The first call loads the model."""

    async def check(self) -> None:
        await super().check()
        if self._room.context is None:
            self._adopt(OLLAMA_CONTEXT, "Ollama does not say, so it is taken to have")

    def _cure(self, kind: Kind) -> str:
        if kind is not Kind.NOT_FOUND:
            return super()._cure(kind)
        return (
            f"Fetch it with `ollama pull {self.name.partition(':')[2]}`. If it is there already,"
            f" check {self._origin.address}, which should end in /v1."
        )
