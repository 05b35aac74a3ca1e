"""Whether one prompt is at fault, or its length, or every request."""

import pytest
from model_server import Completion, ModelServer, Status, error, events, in_turn, piece
from responders import ask, at, check, isolated, refusal  # noqa: F401

LONG = "Write code. " * 100
FILTERS = {
    "azure": error(400, "The prompt was filtered", code="content_filter", param="prompt"),
    "deepseek": error(400, "Content Exists Risk", code="invalid_request_error"),
    "openrouter": error(403, "Your input was flagged", code=403, metadata={"reasons": ["x"]}),
    "a firewall": Status(403, "<html>Blocked</html>", {"Content-Type": "text/html"}),
    "unheard of": Status(451, {"detail": "Not that"}),
    "within the stream": events(
        piece("def"), {"error": {"message": "Unsuitable", "code": "data_inspection_failed"}}
    ),
    "by type": events({"error": {"message": "Blocked", "type": "invalid_request_error"}}),
    "finish reason": Completion("def half(", "content_filter"),
    "anthropic": Completion("", "refusal"),
    "silent": Completion(None),
}


@pytest.mark.parametrize("name", FILTERS)
def test_a_prompt_that_a_filter_refuses_fails_alone(name):
    with ModelServer(lambda prompt: FILTERS[name] if "kill" in prompt else "OK") as server:
        responder = at(server)
        reply = ask(responder, f"{LONG} Then kill the worst.")
        assert reply.absence and not reply.cut_off and "def" not in reply.text
        assert ask(responder, LONG).text == "OK"
    assert sum("kill" in prompt for prompt in server.prompts) == 1


def test_a_lost_prompt_bears_the_servers_words_and_the_tokens_that_it_cost():
    counts = {"prompt_tokens": 300, "completion_tokens": 1, "total_tokens": 301}
    with ModelServer(in_turn(FILTERS["deepseek"], Completion("OK", usage=counts))) as server:
        reply = ask(at(server), LONG)
    assert reply.absence == "HTTP 400: Content Exists Risk"
    assert (reply.input_tokens, reply.output_tokens) == (300, 1)


def test_a_busy_server_is_not_taken_for_a_filter_or_a_final_error():
    with ModelServer(in_turn(Status(400, "Hiccup"), error(503, "Busy"), "Code")) as server:
        assert ask(at(server), LONG).text == "Code"


WORDS = "Too much for me"


@pytest.mark.parametrize(
    "fault",
    [
        Status(400, {"error": WORDS}),
        Status(400, {"object": "error", "message": WORDS, "code": 400}),
        Status(400, [{"error": {"message": WORDS, "status": "INVALID_ARGUMENT"}}]),
        Status(400, {"error": "Bad Request", "message": WORDS}),
        Status(500, {"error": f"{WORDS}: the input is too large"}),
        Status(422, {"detail": WORDS}),
        Status(422, {"error": WORDS, "error_type": "validation"}),
        Status(400, {"error": {"error": {"message": WORDS}}}),
        Status(400, WORDS, {"Content-Type": "text/plain"}),
        Status(200, {"error": f"{WORDS}: my context length is 512"}),
        events({"error": {"message": f"{WORDS}: my context size is 512"}}),
        events({"error": {"message": WORDS, "code": "400"}}),
    ],
)
def test_a_prompt_that_is_too_long_gives_the_servers_words_and_the_cure(fault):
    with ModelServer(lambda prompt: fault if len(prompt) >= len(LONG) else "OK") as server:
        check(responder := at(server))
        message = refusal(ask, responder, LONG)
    assert f": {WORDS}" in message and "--context-tokens" in message
    assert "{" not in message and "Error code" not in message


def test_a_body_of_no_known_shape_is_shown_whole():
    with ModelServer(lambda prompt: Status(400, {"fault": {"why": WORDS}})) as server:
        assert WORDS in refusal(check, at(server))


@pytest.mark.parametrize("content", ["", None, " \n"])
def test_an_empty_reply_to_a_long_prompt_is_a_fault_at_once(content):
    with ModelServer(lambda prompt: Completion(content if len(prompt) > 200 else "OK")) as server:
        message = refusal(ask, at(server), LONG)
    assert "empty" in message and "--context-tokens" in message and len(server.requests) == 2


def test_an_answer_in_the_reasoning_field_fails_the_check():
    def reply(prompt):
        streams = server.current.body["stream"]
        return events(piece(None, "stop", reasoning_content="OK")) if streams else Completion(None)

    with ModelServer(reply) as server:
        assert "reasoning_content" in refusal(check, at(server))
