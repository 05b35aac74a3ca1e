"""A real Ollama with SmolLM2-1.7B-Instruct: the protocol and our tolerance, not search quality.

Opt in with `make test-ollama`. The first run downloads 3.4 GB and quantises it; both are kept.
"""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest
from scripted import TOY, flags, stable

from stable_aad.core.errors import ProviderError
from stable_aad.core.settings import ModelSettings
from stable_aad.models.providers.registry import open_responder
from stable_aad.models.providers.streams import StreamingClient
from stable_aad.models.providers.token_budget import TEMPLATE_TOKENS

pytestmark = pytest.mark.ollama

REPOSITORY = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
NAME = "smol"
CONTEXT = 8192
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stable-aad-tests"
# Ollama's threads spin while they wait for each other, which is ruinous on shared cores.
MODELFILE = '''FROM {weights}
TEMPLATE """{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER num_thread 1
PARAMETER seed 1
'''


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    if not shutil.which("ollama"):
        pytest.skip("`ollama` is not on PATH.")
    folder = tmp_path_factory.mktemp("ollama")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_MODELS": str(CACHE / "ollama"),
        "OLLAMA_CONTEXT_LENGTH": str(CONTEXT),
        "OLLAMA_NO_CLOUD": "1",
    }

    def ollama(*words):
        return subprocess.run(["ollama", *words], env=environment, capture_output=True, text=True)

    log = folder / "server.log"
    with (
        log.open("w") as output,
        subprocess.Popen(
            ["ollama", "serve"], env=environment, stdout=output, stderr=output
        ) as server,
    ):
        try:
            end = time.monotonic() + 120
            while ollama("list").returncode:
                assert server.poll() is None and time.monotonic() < end, log.read_text()
                time.sleep(0.5)
            if ollama("show", NAME).returncode:
                (folder / "Modelfile").write_text(MODELFILE.format(weights=download()))
                made = ollama("create", NAME, "-q", "q4_K_M", "-f", folder / "Modelfile")
                assert made.returncode == 0, made.stderr[-2000:]
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def download():
    hub = pytest.importorskip("huggingface_hub")
    files = ["config.json", "model.safetensors", "tokenizer*.json", "special_tokens_map.json"]
    # Plain files, since Ollama refuses the links that the hub's own cache is made of.
    return hub.snapshot_download(REPOSITORY, local_dir=CACHE / "weights", allow_patterns=files)


def ask(url, prompt, *, name=NAME, roomier=False, **options):
    """The responder after its check, and its reply."""
    settings = ModelSettings(model=f"ollama:{name}", base_url=url, temperature=0, **options)
    responder = open_responder(settings, run_id="test")

    async def talk():
        try:
            await responder.check()
            return await responder.respond(prompt, label="test", roomier=roomier)
        finally:
            await responder.close()

    return responder, asyncio.run(talk())


def test_the_reply_is_streamed_and_the_context_and_usage_come_from_the_server(url, monkeypatch):
    kinds, send = [], StreamingClient.send

    async def watched(client, request, **options):
        response = await send(client, request, **options)
        if request.method == "POST":
            kinds.append(response.headers["content-type"])
        return response

    monkeypatch.setattr(StreamingClient, "send", watched)
    responder, reply = ask(url, "What is 2 + 2? Be brief.", max_tokens=64, thinking=False)
    assert kinds == ["text/event-stream"] * 2
    assert responder.prompt_tokens == CONTEXT - 64 - TEMPLATE_TOKENS
    assert reply.text and not (reply.cut_off or reply.estimated)
    assert 10 < reply.input_tokens < 40 and 0 < reply.output_tokens < 64


@pytest.mark.parametrize(("roomier", "tokens"), [(False, 4), (True, 16)])
def test_a_reply_is_cut_off_at_the_limit(url, roomier, tokens):
    _, reply = ask(url, "Write a long story.", max_tokens=4, roomier=roomier)
    assert (reply.cut_off, reply.output_tokens) == (True, tokens)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "absent"}, "HTTP 404: model 'absent' not found.*ollama pull absent"),
        ({"context_tokens": 2 * CONTEXT}, "context of 8,192"),
        ({"thinking": True}, "does not support thinking"),
    ],
)
def test_wrong_settings_fail_the_check(url, options, message):
    with pytest.raises(ProviderError, match=message):
        ask(url, "Hello.", max_tokens=8, **options)


def test_a_search_evaluates_the_models_offspring(url, tmp_path):
    run = tmp_path / "run"
    # At the server's default temperature, so small a model rambles and seldom writes code.
    model = flags(model=f"ollama:{NAME}", base_url=url, max_tokens=400, temperature=0.3)
    size = flags(population=2, evaluations=4, repeats=1, audit="quick", workers=1)
    done = stable("run", TOY, "--out", run, *model, *size)
    assert done.returncode == 0, done.stderr
    shown = json.loads(stable("show", run, "--json").stdout)
    assert (shown["status"], shown["evaluations"]["used"]) == ("finished", 4)
    assert shown["model"]["models"] == [f"ollama:{NAME}"] and not shown["model"]["estimated"]
    offspring = [c for c in shown["candidates"] if c["level"] != "initial"]
    assert "measured" in {c["source"] for c in offspring}
    assert shown["champion"]["audit_fitness"] is not None
