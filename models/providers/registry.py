"""From a model's name and options to a `Responder`. The slow libraries load only when used."""

from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import HttpUrl

from ...core.errors import UsageError, unknown
from ...core.settings import OFFLINE, ModelSettings
from ..command import CommandResponder
from ..relay import Relay
from ..responder import Responder
from .dialects import DIALECTS
from .token_budget import TokenBudget

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

RELAY, COMMAND = "relay", "command"

_OWN_CREDENTIALS = """anthropic_bedrock azure_ai baseten bedrock bedrock_converse
    bedrock_mantle_anthropic bedrock_mantle_openai google_anthropic_vertex google_vertexai
    huggingface ibm langsmith litellm meta"""
LANGCHAIN_PROVIDERS: dict[str, str | None] = {
    "anthropic": "ANTHROPIC_API_KEY",
    "azure_openai": "AZURE_OPENAI_API_KEY",
    "cohere": "COHERE_API_KEY",
    "fireworks": "FIREWORKS_API_KEY",
    "google_genai": "GOOGLE_API_KEY",
    "groq": "GROQ_API_KEY",
    "mistralai": "MISTRAL_API_KEY",
    "nvidia": "NVIDIA_API_KEY",
    "perplexity": "PPLX_API_KEY",
    "together": "TOGETHER_API_KEY",
    "upstage": "UPSTAGE_API_KEY",
    "xai": "XAI_API_KEY",
} | dict.fromkeys(_OWN_CREDENTIALS.split())
"""With the variable of each one's key. None leaves the integration to find its credentials."""

PROVIDERS = (*DIALECTS, RELAY, COMMAND, *LANGCHAIN_PROVIDERS)
"""What can stand before the colon of a model's name."""

CHOICES = (
    f"Give --model as {', '.join(f'{provider}:NAME' for provider in DIALECTS)}, "
    "a NAME with --base-url for any OpenAI-compatible server, "
    f"{RELAY}:DIR to answer through files, {COMMAND}:PROGRAM, or {OFFLINE} for rules alone."
)


def is_relay(settings: ModelSettings) -> bool:
    return split_model(settings.model or "")[0] == RELAY


def open_responder(settings: ModelSettings, *, run_id: str) -> Responder:
    """Check the settings and build what they name, without touching the network."""
    model = (settings.model or "").strip()
    if not model:
        raise UsageError(f"No model is named. {CHOICES}")
    if settings.base_url is not None:
        _check_url(settings.base_url)
    provider, name = split_model(model)
    if provider is None and settings.base_url is None:
        raise _no_provider(model)
    if not name:
        wanted = {RELAY: "DIR", COMMAND: "PROGRAM"}.get(str(provider), "NAME")
        raise UsageError(f"The model {model!r} is incomplete. Write {provider}:{wanted}.")
    if provider in (RELAY, COMMAND):
        options = ("base_url", "temperature", "max_tokens", "max_tokens_field", "thinking")
        _refuse(settings, (*options, "extra_body"), f"the {provider}", "Drop it.")
        prompt_tokens = TokenBudget(settings.context_tokens, None).prompt_tokens
        if provider == COMMAND:
            return CommandResponder(name, prompt_tokens, settings.deadline)
        _refuse(settings, ("deadline",), "the relay", "Drop it.")
        return Relay(Path(name), run_id, prompt_tokens)
    if provider in LANGCHAIN_PROVIDERS:
        from .langchain import open_integration

        _refuse_foreign_options(settings, model)
        return open_integration(provider, name, LANGCHAIN_PROVIDERS[provider], settings)
    from .openai import open_server

    return open_server(provider, name, settings)


def wrap(chat_model: "BaseChatModel", settings: ModelSettings) -> Responder:
    """Any LangChain chat model, in place of `settings.model`. The object is left unchanged."""
    from .langchain import wrap_chat_model

    _refuse_foreign_options(settings, "a chat model given from Python")
    return wrap_chat_model(chat_model, settings)


def split_model(model: str) -> tuple[str | None, str]:
    """Only a known provider is split off, since a bare name may hold a colon too."""
    prefix, colon, rest = model.strip().partition(":")
    provider = prefix.lower()
    if colon and provider in PROVIDERS:
        return provider, rest.strip()
    return None, model


def _no_provider(model: str) -> UsageError:
    prefix, colon, _ = model.partition(":")
    if not colon:
        return UsageError(f"The model {model!r} names no provider. {CHOICES}")
    error = unknown("provider", prefix, PROVIDERS)
    return UsageError(f"{error} A name without a provider needs --base-url.")


def _check_url(url: str) -> None:
    """The messages never repeat the address, in case it holds a secret."""
    if any(mark in url for mark in "@?#"):
        raise UsageError(
            "--base-url must hold no user name, password or query, because settings are stored "
            "with the run. Put the key in STABLE_API_KEY."
        )
    try:
        usable = url.lower().startswith(f"{HttpUrl(url).scheme}://")
    except ValueError:
        usable = False
    if not usable or " " in url or not url.isprintable():
        raise UsageError("--base-url must be an http(s) address, such as http://localhost:8000/v1.")
    if url.rstrip("/").endswith("/chat/completions"):
        raise UsageError("Leave /chat/completions off the end of --base-url.")


def _refuse_foreign_options(settings: ModelSettings, model: str) -> None:
    cure = "Drop it, or set it on a chat model that you build in Python."
    _refuse(settings, ("thinking",), model, cure)
    _refuse(
        settings, ("base_url",), model, f"{cure} An OpenAI-compatible server takes a bare NAME."
    )


def _refuse(settings: ModelSettings, options: tuple[str, ...], model: str, cure: str) -> None:
    for option in options:
        if getattr(settings, option) is not None:
            raise UsageError(f"--{option.replace('_', '-')} does not apply to {model}. {cure}")
