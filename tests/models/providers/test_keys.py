import logging
import os
import traceback
from pathlib import Path

import pytest
from model_server import ModelServer, Status, error, in_turn
from responders import KEY, ask, at, isolated, move_provider, opened, refusal  # noqa: F401

from stable_aad.core.errors import ProviderError, UsageError
from stable_aad.models.providers.keys import read_key

VARIABLES = {
    "deepseek": "DEEPSEEK_API_KEY",
    "openai": "OPENAI_API_KEY",
    "openrouter": "OPENROUTER_API_KEY",
}


@pytest.fixture
def server():
    with ModelServer(lambda prompt: "OK") as server:
        yield server


@pytest.fixture
def every_key(monkeypatch):
    for provider, variable in VARIABLES.items():
        monkeypatch.setenv(variable, f"secret-of-{provider}")


def test_dotenv_is_read_with_bom_and_crlf_and_not_exported():
    Path(".env").write_bytes(f'\ufeffSTABLE_API_KEY="{KEY}"\r\nOTHER=1\r\n'.encode())
    assert read_key("STABLE_API_KEY") == KEY
    assert not {"STABLE_API_KEY", "OTHER"} & set(os.environ)


def test_the_environment_wins_unless_it_is_blank(monkeypatch):
    Path(".env").write_text("STABLE_API_KEY=filed")
    monkeypatch.setenv("STABLE_API_KEY", " exported\n")
    assert read_key("STABLE_API_KEY") == "exported"
    monkeypatch.setenv("STABLE_API_KEY", "")
    assert read_key("STABLE_API_KEY") == "filed"


def test_a_dotenv_in_a_parent_folder_is_not_read(monkeypatch):
    Path(".env").write_text("STABLE_API_KEY=filed")
    Path("below").mkdir()
    monkeypatch.chdir("below")
    assert read_key("STABLE_API_KEY") is None


def test_an_unreadable_dotenv_is_named():
    Path(".env").write_text("STABLE_API_KEY=filed", encoding="utf-16")
    with pytest.raises(UsageError, match=r"\.env as UTF-8"):
        read_key("STABLE_API_KEY")


@pytest.mark.parametrize("key", [f"{KEY}\nmore", f"\u201c{KEY}\u201d"])
def test_a_key_that_no_header_can_carry_is_refused_unshown(monkeypatch, key):
    monkeypatch.setenv("STABLE_API_KEY", key)
    with pytest.raises(UsageError, match="STABLE_API_KEY") as caught:
        read_key("STABLE_API_KEY")
    assert KEY not in str(caught.value)


@pytest.mark.parametrize("provider", VARIABLES)
def test_a_provider_gets_its_own_key(monkeypatch, server, every_key, provider):
    monkeypatch.setenv("STABLE_API_KEY", KEY)
    move_provider(monkeypatch, provider, server)
    ask(opened(f"{provider}:m"))
    assert server.requests[0].headers["authorization"] == f"Bearer secret-of-{provider}"


@pytest.mark.parametrize("model", ["m", "openai:m", "deepseek:m", "ollama:m"])
def test_another_address_gets_only_the_stable_key(monkeypatch, server, every_key, model):
    ask(at(server, model))
    monkeypatch.setenv("STABLE_API_KEY", KEY)
    ask(at(server, model))
    assert server.requests[-1].headers["authorization"] == f"Bearer {KEY}"
    assert "secret-of" not in str(server.requests)


@pytest.mark.parametrize("provider", ["deepseek", "ollama"])
def test_openai_variables_neither_redirect_nor_leak(monkeypatch, server, every_key, provider):
    move_provider(monkeypatch, provider, server)
    for name in ("ORG_ID", "ORGANIZATION", "PROJECT_ID", "ADMIN_KEY"):
        monkeypatch.setenv(f"OPENAI_{name}", "secret-of-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: secret-of-openai")
    with ModelServer(lambda prompt: "Redirected") as other:
        for name in ("BASE_URL", "API_BASE", "PROXY"):
            monkeypatch.setenv(f"OPENAI_{name}", other.url)
        before = dict(os.environ)
        assert ask(opened(f"{provider}:m", deadline=5)).text == "OK"
    assert "secret-of-openai" not in str(server.requests)
    assert dict(os.environ) == before


def test_openai_itself_is_told_the_organisation(monkeypatch, server, every_key):
    move_provider(monkeypatch, "openai", server)
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    ask(opened("openai:m"))
    assert server.requests[0].headers["openai-organization"] == "org-1"


def test_a_redirect_is_not_followed(server):
    moved = Status(307, "", {"Location": f"{server.url}/chat/completions"})
    with ModelServer(lambda prompt: moved) as first:
        assert "--base-url" in refusal(ask, at(first))
    assert server.requests == []


def test_an_echoed_key_reaches_no_message_log_or_reply(monkeypatch, caplog):
    monkeypatch.setenv("STABLE_API_KEY", KEY)
    caplog.set_level(logging.INFO)
    replies = in_turn(
        error(500, "x" * 290 + KEY),
        f"Your key is {KEY}",
        error(401, f"Wrong key {KEY}, or sk-made***6789"),
    )
    with ModelServer(replies) as server:
        responder = at(server)
        text = ask(responder).text
        with pytest.raises(ProviderError, match="STABLE_API_KEY") as caught:
            ask(responder)
    shown = [responder.name, text, caplog.text, *traceback.format_exception(caught.value)]
    assert "HTTP 500" in caplog.text
    assert "sk-made" not in "".join(shown)


def test_a_stand_in_key_does_not_damage_replies(monkeypatch):
    monkeypatch.setenv("STABLE_API_KEY", "x")
    with ModelServer(in_turn("x = max(x)", error(400, "Syntax"))) as server:
        assert ask(at(server)).text == "x = max(x)"
        assert "Syntax" in refusal(ask, at(server))
