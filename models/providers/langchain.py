"""Responders for LangChain's other providers, and for a chat model given from Python."""

from dataclasses import replace
from importlib import import_module
from typing import Any

from langchain_core.language_models import BaseChatModel
from pydantic import SecretStr

from ...core.errors import UsageError
from ...core.settings import ModelSettings
from .chat import ChatResponder, Origin
from .dialects import request_body
from .errors import quote
from .keys import openai_variables_hidden, require_key
from .request import Form
from .token_budget import REPLY_TOKENS, TokenBudget

_LIMIT_ATTRIBUTES = ("max_tokens", "max_output_tokens", "num_predict", "max_new_tokens")


def open_integration(
    provider: str, name: str, key_variable: str | None, settings: ModelSettings
) -> ChatResponder:
    try:
        init_chat_model = import_module("langchain.chat_models").init_chat_model
    except ImportError:
        raise UsageError(
            f"{provider}: needs the `providers` extra, which adds langchain, and LangChain's "
            f"package for {provider}. Install both with pip."
        ) from None
    origin = Origin(f"{provider}:{name}")
    options: dict[str, Any] = {}
    if key_variable:
        options["api_key"] = key = require_key(key_variable, provider)
        origin = replace(origin, key_variable=key_variable, keys=[key])
    try:
        with openai_variables_hidden():
            model = init_chat_model(name, model_provider=provider, **options)
            if "max_retries" in type(model).model_fields:
                # Clients fix their retries when built. Google's counts tries, and takes 0 as unset.
                options["max_retries"] = 1 if provider == "google_genai" else 0
                model = init_chat_model(name, model_provider=provider, **options)
    except Exception as error:  # Each integration has exceptions of its own.
        raise UsageError(f"Cannot set up {origin.name}: {quote(str(error), origin.keys)}") from None
    return _responder(model, settings, origin, REPLY_TOKENS)


def wrap_chat_model(model: BaseChatModel, settings: ModelSettings) -> ChatResponder:
    if not isinstance(model, BaseChatModel):
        raise UsageError(f"Expected a LangChain BaseChatModel, not a {type(model).__name__}.")
    secrets = [v.get_secret_value() for v in vars(model).values() if isinstance(v, SecretStr)]
    origin = Origin(_name(model), keys=[secret for secret in secrets if secret])
    own_limit = getattr(model, _limit_attribute(model) or "", None) or 0
    return _responder(model, settings, origin, own_limit if own_limit > 0 else REPLY_TOKENS)


def _responder(
    model: BaseChatModel, settings: ModelSettings, origin: Origin, default_limit: int
) -> ChatResponder:
    attribute = _limit_attribute(model)
    return ChatResponder(
        _with_options(model, settings, attribute),
        origin,
        TokenBudget(settings.context_tokens, settings.max_tokens, default_limit),
        _forms(model, settings, attribute),
        settings.deadline,
    )


def _limit_attribute(model: BaseChatModel) -> str | None:
    return next((name for name in _LIMIT_ATTRIBUTES if name in type(model).model_fields), None)


def _name(model: BaseChatModel) -> str:
    name = getattr(model, "model_name", None) or getattr(model, "model", None)
    return f"{type(model).__name__}:{name}" if isinstance(name, str) else type(model).__name__


def _with_options(
    model: BaseChatModel, settings: ModelSettings, limit_attribute: str | None
) -> BaseChatModel:
    needs = {
        "temperature": "temperature",
        "max_tokens": limit_attribute,
        "max_tokens_field": "extra_body",
        "extra_body": "extra_body",
    }
    for option, attribute in needs.items():
        if getattr(settings, option) is not None and attribute not in type(model).model_fields:
            flag = option.replace("_", "-")
            raise UsageError(f"--{flag} does not apply to {type(model).__name__}. Drop it.")
    # A model with no switch for streaming may not say where its stream ends.
    update: dict[str, Any] = {} if hasattr(model, "streaming") else {"disable_streaming": True}
    if settings.temperature is not None:
        update["temperature"] = settings.temperature
    if settings.extra_body:
        own = getattr(model, "extra_body", None) or {}
        update["extra_body"] = own | request_body(None, settings)
    return model.model_copy(update=update)


def _forms(model: BaseChatModel, settings: ModelSettings, attribute: str | None) -> list[Form]:
    if settings.max_tokens_field:
        return [Form(settings.max_tokens_field)]
    in_body = [Form("max_tokens")] if attribute and hasattr(model, "extra_body") else []
    return [Form(attribute, in_body=False), *in_body]
