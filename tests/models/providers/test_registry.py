import subprocess
import sys

import pytest
from model_server import ModelServer
from responders import KEY, ask, at, isolated, limits, opened  # noqa: F401

from stable_aad.core.errors import UsageError
from stable_aad.core.settings import ModelSettings
from stable_aad.models.providers.dialects import DIALECTS
from stable_aad.models.providers.registry import is_relay

ADDRESSES = {provider: dialect.url for provider, dialect in DIALECTS.items()}


@pytest.fixture
def server():
    with ModelServer(lambda prompt: "OK") as server:
        yield server


def sent(server, model, **options):
    ask(at(server, model, **options))
    return server.requests[-1].body


def test_importing_loads_no_slow_library():
    code = "import sys, stable_aad.models.providers.registry; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"openai", "langchain_core", "langchain_openai"} & set(loaded)


def test_addresses_are_those_in_the_providers_documentation():
    assert ADDRESSES == {
        "deepseek": "https://api.deepseek.com",
        "openai": "https://api.openai.com/v1",
        "openrouter": "https://openrouter.ai/api/v1",
        "ollama": "http://localhost:11434/v1",
    }


def test_opening_makes_no_call(server):
    at(server)
    assert server.requests == []


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (None, "No model is named.*deepseek:NAME.*--base-url.*relay:DIR.*offline"),
        (" ", "No model is named"),
        ("deepseek-flash", "names no provider.*deepseek:NAME"),
        ("deepsek:deepseek-flash", "Did you mean 'deepseek'"),
        ("antropic:claude", "Did you mean 'anthropic'"),
        ("qwen3:8b", "needs --base-url"),
        ("openai:", "openai:NAME"),
        ("relay:", "relay:DIR"),
        ("deepseek:deepseek-flash", "DEEPSEEK_API_KEY"),
        ("openai:gpt-5.5", "OPENAI_API_KEY"),
        ("openrouter:a/b", "OPENROUTER_API_KEY"),
    ],
)
def test_a_model_that_cannot_be_opened_is_a_usage_error(model, message):
    with pytest.raises(UsageError, match=message):
        opened(model)


@pytest.mark.parametrize(
    "url",
    [
        "",
        "localhost:8000/v1",
        "ftp://localhost/v1",
        "http://",
        "http://localhost:port/v1",
        "http://[::1/v1",
        "http://local host/v1",
        "http://localhost/v1\n",
        "http://999.0.0.1/v1",
        "http://localhost/v1/chat/completions",
        f"http://me:{KEY}@localhost/v1",
        f"me:{KEY}@localhost/v1",
        f"http://localhost/v1?key={KEY}",
    ],
)
def test_a_bad_address_is_refused_without_repeating_it(url):
    with pytest.raises(UsageError, match="--base-url") as caught:
        opened("scripted", base_url=url)
    assert KEY not in str(caught.value)


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("qwen3:8b", "qwen3:8b"),
        ("Qwen/Qwen3-8B", "Qwen/Qwen3-8B"),
        ("ollama:hf.co/team/model:Q4", "hf.co/team/model:Q4"),
        ("OpenRouter:team/model:free", "team/model:free"),
        ("my-codex", "my-codex"),
    ],
)
def test_only_a_known_provider_is_split_off_the_name(server, model, name):
    assert sent(server, model)["model"] == name


@pytest.mark.parametrize(
    ("model", "field"),
    [
        ("deepseek:m", "max_tokens"),
        ("openai:m", "max_completion_tokens"),
        ("openrouter:m", "max_tokens"),
        ("ollama:m", "max_tokens"),
        ("m", "max_tokens"),
    ],
)
def test_each_provider_gets_the_limit_field_it_honours(server, model, field):
    body = sent(server, model, max_tokens=777)
    assert {name: value for name, value in body.items() if "tokens" in name} == {field: 777}


def test_the_limit_field_can_be_chosen(server):
    body = sent(server, "m", max_tokens_field="max_completion_tokens")
    assert "max_completion_tokens" in body and "max_tokens" not in body


@pytest.mark.parametrize(
    ("model", "thinking", "fields"),
    [
        ("deepseek:m", None, {"thinking": {"type": "disabled"}}),
        ("deepseek:m", True, {"thinking": {"type": "enabled"}}),
        ("openai:o1", None, {}),
        ("openai:m", False, {"reasoning_effort": "none"}),
        ("ollama:m", True, {"reasoning_effort": "medium"}),
        ("openrouter:m", None, {}),
        (
            "openrouter:m",
            False,
            {"reasoning": {"enabled": False}, "provider": {"require_parameters": True}},
        ),
    ],
)
def test_thinking_is_switched_in_each_providers_way(server, model, thinking, fields):
    body = sent(server, model, thinking=thinking)
    usual = {"model", "messages", "stream", "stream_options", "max_tokens", "max_completion_tokens"}
    assert {name: value for name, value in body.items() if name not in usual} == fields


def test_defaults_leave_room_for_long_code_and_more_for_thinking(server):
    sent(server, "deepseek:m")
    sent(server, "deepseek:m", thinking=True)
    assert limits(server) == [16_384, 32_768]


def test_temperature_reaches_the_server_whatever_the_models_name(server):
    assert sent(server, "openai:gpt-5.5", temperature=0.3)["temperature"] == 0.3


def test_extra_body_is_sent_beside_the_options(server):
    extra = {"top_k": 5, "provider": {"sort": "price"}}
    body = sent(server, "openrouter:m", temperature=0, extra_body=extra)
    assert (body["top_k"], body["temperature"]) == (5, 0)
    assert body["provider"] == {"sort": "price", "require_parameters": True}


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("m", {"thinking": False}, "--thinking"),
        ("deepseek:m", {"thinking": True, "temperature": 1}, "ignores --temperature"),
        ("m", {"extra_body": {"stream": True}}, "cannot set stream"),
        ("m", {"extra_body": {"temperature": 0}, "temperature": 1}, "cannot set temperature"),
        ("m", {"context_tokens": 8192, "max_tokens": 8192}, "Lower --max-tokens"),
        ("m", {"context_tokens": 100}, "Raise --context-tokens"),
        ("anthropic:m", {}, "--base-url does not apply"),
        ("relay:inbox", {}, "--base-url does not apply"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_an_error(server, model, options, message):
    with pytest.raises(UsageError, match=message):
        at(server, model, **options)


def test_langchains_other_providers_ask_for_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "langchain.chat_models", None)
    with pytest.raises(UsageError, match="`providers` extra"):
        opened("anthropic:m")


def test_is_relay():
    models = ["relay:inbox", "Relay:a:b", "relay", "ollama:relay", "offline", None]
    assert [is_relay(ModelSettings(model=model)) for model in models] == [True] * 2 + [False] * 4
