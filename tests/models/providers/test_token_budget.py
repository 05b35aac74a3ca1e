import pytest
from model_server import Completion, ModelServer, error
from responders import ask, at, check, isolated, limits, refusal  # noqa: F401

from stable_aad.core.amounts import estimate_tokens

TOO_HIGH = error(400, "max_tokens is too large. This model supports fewer completion tokens.")
OVERFLOW = error(400, "This model's maximum context length is 8192 tokens.")


def prompt_of(tokens):
    return "x" * (3 * tokens)


def capped(highest, fault):
    def reply(prompt):
        return fault if server.current.body["max_tokens"] > highest else "OK"

    server = ModelServer(reply)
    return server


def ollama(context, name="smol:latest"):
    loaded = [
        {"name": "other:latest", "context_length": 1},
        {"name": name, "context_length": context},
    ]
    return ModelServer(lambda prompt: "OK", pages={"/api/ps": {"models": loaded}})


@pytest.mark.parametrize(
    ("model", "rejected", "other"),
    [
        ("m", "max_tokens", "max_completion_tokens"),
        ("openai:m", "max_completion_tokens", "max_tokens"),
    ],
)
def test_a_server_that_rejects_one_field_gets_the_other_from_then_on(model, rejected, other):
    fault = error(400, f"Unsupported parameter: '{rejected}' is not supported with this model.")
    with ModelServer(lambda prompt: fault if rejected in server.current.body else "OK") as server:
        responder = at(server, model, max_tokens=900)
        check(responder)
        ask(responder)
    assert limits(server, other)[-2:] == [900, 900] and server.requests[-1].body["stream"]


def test_a_chosen_field_is_not_swapped():
    with ModelServer(lambda prompt: error(400, "Unknown field: max_tokens")) as server:
        assert "Unknown field" in refusal(check, at(server, max_tokens_field="max_tokens"))
    assert set(limits(server, "max_completion_tokens")) == {None}


@pytest.mark.parametrize("fault", [TOO_HIGH, error(400, "Bad request")])
def test_a_default_limit_that_is_too_high_is_lowered_for_good(fault):
    with capped(4096, fault) as server:
        responder = at(server)
        check(responder)
        server.requests.clear()
        ask(responder)
        ask(responder, roomier=True)
    assert limits(server) == [4096, 4096] and server.requests[-1].body["stream"]


def test_a_chosen_limit_that_is_too_high_is_found_by_the_check():
    with capped(4096, TOO_HIGH) as server:
        assert "lower --max-tokens" in refusal(check, at(server, max_tokens=5000))


@pytest.mark.parametrize(
    "fault",
    [
        TOO_HIGH,
        OVERFLOW,
        error(402, "This request requires more credits, or fewer max_tokens."),
        error(429, "Request too large for this model on tokens per min."),
        error(500, "max_tokens must be at most 2000"),
        error(422, "No."),
    ],
)
@pytest.mark.parametrize(("highest", "tried"), [(2500, [4000, 2000]), (1000, [4000, 2000, 1000])])
def test_a_refusal_of_the_roomier_limit_is_no_failure(fault, highest, tried):
    with capped(highest, fault) as server:
        assert ask(at(server, max_tokens=1000), roomier=True).text == "OK"
    assert list(dict.fromkeys(limits(server))) == tried


def test_a_context_of_8192_is_shared_between_prompt_and_reply():
    with ModelServer(lambda prompt: "OK") as server:
        responder = at(server, context_tokens=8192)
        longest, short = prompt_of(responder.prompt_tokens), prompt_of(1000)
        ask(responder, longest)
        ask(responder, longest, roomier=True)
        ask(responder, short)
        ask(responder, short, roomier=True)
    assert responder.prompt_tokens == 5398
    assert limits(server) == [2730, 2730, 2730, 7128]
    assert all(estimate_tokens(r.prompt) + r.body["max_tokens"] < 8192 for r in server.requests)


def test_a_chosen_limit_gives_the_rest_of_the_context_to_the_prompt():
    with ModelServer(lambda prompt: "OK") as server:
        assert at(server).prompt_tokens is None
        assert at(server, context_tokens=8192, max_tokens=1000).prompt_tokens == 7128


def test_a_prompt_that_cannot_fit_is_not_sent():
    with ModelServer(lambda prompt: "OK") as server:
        assert "--context-tokens" in refusal(ask, at(server, context_tokens=8192), prompt_of(8000))
    assert server.requests == []


@pytest.mark.parametrize(
    "fault",
    [
        OVERFLOW,
        error(400, "Too long.", code="context_length_exceeded"),
        error(400, "the request exceeds the available context size, try increasing it"),
        error(500, "the input length exceeds the context length"),
        error(413, "Payload too large"),
    ],
)
def test_a_servers_overflow_error_names_the_setting(fault):
    with ModelServer(lambda prompt: fault) as server:
        assert "--context-tokens" in refusal(ask, at(server))


def test_a_server_that_counts_the_limit_against_its_context_works_unconfigured():
    with capped(7000, OVERFLOW) as server:
        assert ask(at(server)).text == "OK"


@pytest.mark.parametrize(
    ("model", "loaded"), [("ollama:smol", "smol:latest"), ("qwen3:8b", "qwen3:8b")]
)
def test_ollamas_context_is_found_and_kept_to(model, loaded, caplog):
    with ollama(4096, loaded) as server:
        responder = at(server, model)
        check(responder)
        assert responder.prompt_tokens == 2667
        assert "context of 4,096" in refusal(ask, responder, prompt_of(5000))
    assert "OLLAMA_CONTEXT_LENGTH" in caplog.text


@pytest.mark.parametrize("options", [{"context_tokens": 8192}, {"max_tokens": 4000}])
def test_settings_past_ollamas_context_fail_the_check(options):
    with ollama(4096) as server:
        assert "OLLAMA_CONTEXT_LENGTH" in refusal(check, at(server, "ollama:smol", **options))


@pytest.mark.parametrize("pages", [{}, {"/api/ps": "<html>"}, {"/api/ps": {"models": []}}])
@pytest.mark.parametrize(("model", "prompt_tokens"), [("ollama:smol", 2667), ("smol", None)])
def test_an_untold_context_is_taken_as_small_only_for_ollama(pages, model, prompt_tokens):
    with ModelServer(lambda prompt: "OK", pages) as server:
        responder = at(server, model)
        check(responder)
    assert responder.prompt_tokens == prompt_tokens


def test_a_count_far_below_the_prompts_length_is_reported_once(caplog):
    with ModelServer(lambda prompt: Completion("OK", usage={"prompt_tokens": 2051})) as server:
        responder = at(server)
        ask(responder, prompt_of(3000))
        assert caplog.messages == []
        ask(responder, prompt_of(9000))
        ask(responder, prompt_of(9000))
    [message] = caplog.messages
    assert "read only 2051" in message and "--context-tokens" in message
