import time

import pytest
from langchain_openai import ChatOpenAI
from model_server import (
    PASSING_FAULTS,
    Completion,
    ModelServer,
    Status,
    completion_body,
    error,
    events,
    in_turn,
    piece,
)
from responders import KEY, ask, at, check, isolated, refusal  # noqa: F401

from stable_aad.core.settings import ModelSettings
from stable_aad.models.providers.registry import wrap
from stable_aad.models.responder import Reply

COUNTS = {"prompt_tokens": 50, "completion_tokens": 7, "total_tokens": 57}
WHOLE = Completion("def whole(): ...", usage=COUNTS)
COUNTED = Reply("def whole(): ...", input_tokens=50, output_tokens=7)


def wrapped(server, **options):
    model = ChatOpenAI(model="m", base_url=server.url, api_key=KEY, max_retries=0, **options)
    return wrap(model, ModelSettings(deadline=10))


def checked_reply(answer, opened=at):
    """The reply after a check, and the body of the one request that it took."""
    with ModelServer(lambda prompt: answer(server.current)) as server:
        check(responder := opened(server))
        server.requests.clear()
        reply = ask(responder)
    [request] = server.requests
    return reply, request.body


@pytest.mark.parametrize("opened", [at, wrapped])
@pytest.mark.parametrize(
    "fault", [Status(504, "<html>Gateway Time-out</html>"), error(400, "Stream must be true")]
)
def test_replies_are_streamed_and_counted(fault, opened):
    assert checked_reply(lambda r: WHOLE if r.body["stream"] else fault, opened)[0] == COUNTED


@pytest.mark.parametrize("opened", [at, wrapped])
@pytest.mark.parametrize(
    "fault",
    [
        error(400, "Your organization must be verified", param="stream"),
        Status(400, "Bad request"),
        Status(422, {"detail": "No."}),
        Status(500, "NotImplementedError"),
        Status(501),
        events(piece("A stream that never says where it ends")),
    ],
    ids=["openai", "400", "422", "500", "501", "no finish reason"],
)
def test_a_server_that_cannot_stream_is_not_asked_to_again(fault, opened):
    assert checked_reply(lambda r: fault if r.body["stream"] else WHOLE, opened)[0] == COUNTED


@pytest.mark.parametrize("opened", [at, wrapped])
@pytest.mark.parametrize("finish_reason", ["stop", None])
def test_a_server_that_ignores_the_wish_for_a_stream_is_understood(finish_reason, opened):
    whole = Completion(WHOLE.content, finish_reason, COUNTS)
    assert checked_reply(lambda r: Status(200, completion_body(whole, r)), opened)[0] == COUNTED


def test_a_server_that_refuses_stream_options_still_streams():
    stream = events(piece("def whole(): ...", "stop", COUNTS))
    extra = Status(422, {"detail": [{"loc": ["body", "stream_options"]}]})
    reply, body = checked_reply(lambda r: extra if "stream_options" in r.body else stream)
    assert reply == COUNTED and body["stream"]


@pytest.mark.parametrize("opened", [at, wrapped])
@pytest.mark.parametrize("fault", [name for name in PASSING_FAULTS if "stream" in name])
def test_a_broken_stream_is_streamed_again_and_never_taken_as_whole(fault, opened):
    broken = PASSING_FAULTS[fault]
    with ModelServer(in_turn(broken, "OK", broken, broken, WHOLE)) as server:
        check(responder := opened(server))
        assert ask(responder) == COUNTED
    assert [request.body["stream"] for request in server.requests] == [True] * 5


def test_streams_that_always_break_end_in_a_fault():
    with ModelServer(lambda prompt: events(piece("def half("))) as server:
        assert "stream ended before the reply did" in refusal(ask, at(server, deadline=0.5))


START, END = "def whole", "(): ..."
EARLIER = COUNTS | {"completion_tokens": 3, "total_tokens": 53}
STREAMS = {
    "a total in each event": events(piece(START, usage=EARLIER), piece(END, "stop", COUNTS)),
    "no choices at first": events({"choices": None}, piece(START + END, "stop", COUNTS)),
    "no delta at the end": events(
        piece(START + END), {"choices": [{"finish_reason": "stop"}], "usage": COUNTS}
    ),
    "thinking apart": events(piece(reasoning_content="Hm"), piece(START + END, "stop", COUNTS)),
    "no DONE": events(piece(START), piece(END, "stop", COUNTS), done=False),
    "called JSON": events(
        piece(START), piece(END, "stop", COUNTS), headers={"Content-Type": "application/json"}
    ),
}


@pytest.mark.parametrize("name", STREAMS)
def test_other_servers_streams(name):
    with ModelServer(lambda prompt: STREAMS[name]) as server:
        assert ask(at(server)) == COUNTED
    assert len(server.requests) == 1


def test_a_cut_off_is_known_when_its_reason_comes_twice():
    stream = events(piece("def", "length"), piece("", "length", COUNTS))
    with ModelServer(lambda prompt: stream) as server:
        assert ask(at(server)).cut_off


def test_only_the_deadline_ends_a_silence(monkeypatch):
    monkeypatch.setenv("LANGCHAIN_OPENAI_STREAM_CHUNK_TIMEOUT_S", "0.05")
    with ModelServer(lambda prompt: time.sleep(0.3) or WHOLE) as server:
        assert ask(at(server)) == COUNTED
    assert len(server.requests) == 1


def test_a_model_from_python_may_forbid_streaming():
    reply, body = checked_reply(lambda r: WHOLE, lambda s: wrapped(s, disable_streaming=True))
    assert reply == COUNTED and not body["stream"]
