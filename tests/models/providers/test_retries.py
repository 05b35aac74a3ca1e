import asyncio
import re
import socket
import threading
import time
from email.utils import formatdate

import pytest
from model_server import HTML, PASSING_FAULTS, KeepAlive, ModelServer, Reset, error, in_turn
from responders import ask, at, check, isolated, opened, refusal  # noqa: F401


@pytest.fixture
def waits(monkeypatch):
    """The waits between tries, which are recorded instead of slept."""
    asked, sleep = [], asyncio.sleep

    async def record(seconds):
        if seconds:
            asked.append(seconds)
        await sleep(0)

    monkeypatch.setattr(asyncio, "sleep", record)
    return asked


@pytest.mark.parametrize("fault", PASSING_FAULTS)
def test_a_passing_fault_is_retried_and_logged_in_one_line(fault, waits, caplog):
    with ModelServer(in_turn(PASSING_FAULTS[fault], "def whole(): ...")) as server:
        assert ask(at(server)).text == "def whole(): ..."
    assert len(server.requests) == 2
    [record] = caplog.records
    assert record.name == "stable_aad"
    assert re.fullmatch(r"scripted, A1-mutate-1: .+; trying again in .+ s", record.getMessage())


def test_waits_grow_up_to_a_minute(waits):
    with ModelServer(in_turn(*[error(500, "Down")] * 9, "OK")) as server:
        ask(at(server, deadline=None))
    ceilings = [1, 2, 4, 8, 16, 32, 60, 60, 60]
    assert all(top / 2 <= wait <= top for wait, top in zip(waits, ceilings, strict=True))


@pytest.mark.parametrize("header", ["200", "200.0", "a date"])
def test_retry_after_is_honoured(header, waits):
    value = formatdate(time.time() + 200, usegmt=True) if header == "a date" else header
    with ModelServer(in_turn(error(429, "Slow down", {"Retry-After": value}), "OK")) as server:
        ask(at(server, deadline=None))
    assert waits == [pytest.approx(200, abs=30)]


@pytest.mark.parametrize("header", ["soon", "-5", "nan"])
def test_a_senseless_retry_after_leaves_the_back_off(header, waits):
    with ModelServer(in_turn(error(429, "Slow down", {"Retry-After": header}), "OK")) as server:
        ask(at(server, deadline=None))
    assert 0.5 <= waits[0] <= 1


def test_a_wait_past_the_deadline_is_not_begun(waits):
    with ModelServer(lambda prompt: error(429, "Slow down", {"Retry-After": "3600"})) as server:
        message = refusal(ask, at(server))
    assert "wait of 3600 s" in message and "--deadline" in message
    assert waits == []


def test_a_call_kept_alive_for_ever_is_dropped_and_made_again():
    with ModelServer(in_turn("Warm", KeepAlive(), "OK")) as server:
        ask(at(server))
        assert ask(at(server, deadline=1.5)).text == "OK"


@pytest.mark.parametrize("fault", [error(503, "Overloaded"), KeepAlive()], ids=["503", "silence"])
def test_the_deadline_ends_the_retries(fault):
    with ModelServer(lambda prompt: fault) as server:
        message = refusal(ask, at(server, deadline=0.4))
    assert "deadline of 0.4 s" in message and "--deadline" in message


@pytest.mark.parametrize("call", [check, ask])
@pytest.mark.parametrize(
    ("fault", "cure"),
    [
        (error(401, "Authentication Fails"), "Set a valid key in STABLE_API_KEY"),
        (error(402, "Insufficient Balance"), "Add credit"),
        (error(429, "You exceeded your quota", code="insufficient_quota"), "Add credit"),
        (error(400, "Your credit balance is too low to access the API"), "Add credit"),
        (error(404, "model 'scripted' not found"), "Check the name in --model"),
    ],
)
def test_a_final_error_takes_one_call_and_names_cause_and_cure(call, fault, cure):
    with ModelServer(lambda prompt: fault) as server:
        message = refusal(call, at(server))
    assert f"HTTP {fault.code}: {fault.body['error']['message']}" in message and cure in message
    assert len(server.requests) == 1


@pytest.mark.parametrize(("call", "most"), [(check, 7), (ask, 10)])
@pytest.mark.parametrize(
    ("fault", "cure"),
    [
        (error(403, "Not for you"), "may use this model"),
        (error(400, "Model Not Exist"), "--model and its options"),
        (error(422, "Invalid temperature"), "--model and its options"),
        (error(400, "This workspace has reached its spending cap"), "Check the account"),
    ],
)
def test_a_refusal_of_every_request_is_final_without_a_wait(call, most, fault, cure, waits):
    with ModelServer(lambda prompt: fault) as server:
        message = refusal(call, at(server))
    assert f"HTTP {fault.code}: {fault.body['error']['message']}" in message and cure in message
    assert len(server.requests) <= most and waits == []


def test_a_rate_limit_is_waited_out_whatever_it_mentions(waits):
    busy = error(429, "Slow down, or lower max_tokens or the context length")
    with ModelServer(in_turn(busy, "OK")) as server:
        assert ask(at(server)).text == "OK"
    assert len(waits) == 1 and server.requests[0].body == server.requests[1].body


def test_an_error_inside_a_200_is_read_by_its_own_code(waits):
    def inside(code):
        return error(200, "Provider returned error", code=code, metadata={"raw": "The real reason"})

    with ModelServer(in_turn(inside(502), inside(402))) as server:
        message = refusal(ask, at(server))
    assert "The real reason" in message and "Add credit" in message
    assert len(server.requests) == 2


def test_server_text_is_bounded_and_inert():
    with ModelServer(lambda prompt: error(400, "\x1b[2J{key}\r\n\ud800" * 50_000)) as server:
        assert "{key}" in refusal(ask, at(server))


def test_check_finds_a_wrong_path():
    with ModelServer(lambda prompt: "OK") as server:
        assert "ends in /v1" in refusal(check, opened("m", base_url=server.url.removesuffix("/v1")))


def test_check_does_not_wait_for_a_server_that_is_not_there(waits):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        message = refusal(check, opened("m", base_url=url))
    assert "cannot connect" in message and url in message
    assert waits == []


def test_check_soon_gives_up_on_a_web_page(waits):
    with ModelServer(lambda prompt: HTML) as server:
        assert "not a chat completion" in refusal(check, at(server, deadline=None))
    assert sum(waits) < 5


def test_check_outlasts_a_passing_fault(waits):
    with ModelServer(in_turn(Reset(), error(503, "Busy"), "OK")) as server:
        check(at(server))
    assert len(server.requests) == 3


def test_a_call_can_be_cancelled():
    async def cancel(responder, server):
        call = asyncio.create_task(responder.respond("Write code.", label="A1"))
        while not server.requests:
            await asyncio.sleep(0.01)
        call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await call
        await responder.close()

    with ModelServer(lambda prompt: KeepAlive()) as server:
        asyncio.run(cancel(at(server), server))
    assert len(server.requests) == 1


def test_thirty_two_calls_are_in_flight_at_once():
    everyone = threading.Barrier(32, timeout=30)
    prompts = [str(number) for number in range(32)]

    def echo(prompt):
        everyone.wait()
        return prompt

    async def all_at_once(responder):
        return await asyncio.gather(*(responder.respond(p, label=p) for p in prompts))

    with ModelServer(echo) as server:
        replies = asyncio.run(all_at_once(at(server, deadline=100)))
    assert [reply.text for reply in replies] == prompts
