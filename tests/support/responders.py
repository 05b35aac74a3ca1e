"""Short ways to open a responder on a `ModelServer` and put one prompt to it."""

import asyncio
import os
from dataclasses import replace

import pytest

from stable_aad.core.errors import ProviderError
from stable_aad.core.settings import ModelSettings
from stable_aad.models.providers.dialects import DIALECTS
from stable_aad.models.providers.registry import open_responder

KEY = "sk-made-up-for-this-test-0123456789"


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No key, no .env and no provider's real address is within a test's reach."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.endswith("_API_KEY") or name.startswith(("OPENAI_", "LANGSMITH_")):
            monkeypatch.delenv(name)
    for provider, dialect in DIALECTS.items():
        monkeypatch.setitem(DIALECTS, provider, replace(dialect, url="unset://"))


def opened(model, **options):
    return open_responder(ModelSettings(model=model, **options), run_id="0123abcd")


def at(server, model="scripted", **options):
    return opened(model, base_url=server.url, **{"deadline": 10} | options)


def move_provider(monkeypatch, provider, server):
    """Make the server the provider's own address."""
    monkeypatch.setitem(DIALECTS, provider, replace(DIALECTS[provider], url=server.url))


def ask(responder, prompt="Write code.", **options):
    return asyncio.run(responder.respond(prompt, label="A1-mutate-1", **options))


def check(responder):
    asyncio.run(responder.check())


def refusal(call, *arguments, **options):
    """The message of the call's ProviderError, which must be one short line."""
    with pytest.raises(ProviderError) as caught:
        call(*arguments, **options)
    message = str(caught.value)
    assert message.isprintable() and len(message) < 700
    return message


def limits(server, field="max_tokens"):
    return [request.body.get(field) for request in server.requests]
