import asyncio
from typing import TypedDict

import pytest
from langchain_core.language_models import FakeListChatModel, GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph
from model_server import Completion, ModelServer, cached, cut_off, error, in_turn, no_usage
from responders import KEY, ask, at, check, isolated, limits, refusal  # noqa: F401

from stable_aad.core.errors import UsageError
from stable_aad.core.settings import ModelSettings
from stable_aad.models.providers.registry import wrap
from stable_aad.models.responder import Reply

PROMPT = "p" * 39


def reply_to(answer):
    with ModelServer(lambda prompt: answer) as server:
        return ask(at(server), PROMPT)


def chat_openai(server, **options):
    return ChatOpenAI(model="mine", base_url=server.url, api_key=KEY, max_retries=0, **options)


def test_a_reply_carries_the_servers_counts():
    assert reply_to("seven..") == Reply("seven..", input_tokens=10, output_tokens=2)


@pytest.mark.parametrize(
    "answer",
    [cached("OK", 6), Completion("OK", usage={"prompt_cache_hit_tokens": 6})],
    ids=["openai", "deepseek"],
)
def test_cached_tokens_are_counted_within_the_input(answer):
    reply = reply_to(answer)
    assert (reply.input_tokens, reply.cached_tokens) == (10, 6)


@pytest.mark.parametrize(
    "answer",
    [no_usage("six..."), Completion("six...", usage={"prompt_tokens": 0, "completion_tokens": 0})],
)
def test_missing_usage_is_estimated_and_marked(answer):
    assert reply_to(answer) == Reply("six...", input_tokens=13, output_tokens=2, estimated=True)


@pytest.mark.parametrize(
    "answer",
    [cut_off("def half("), cut_off(None), Completion("def", "model_context_window_exceeded")],
)
def test_a_reply_that_stopped_early_is_known_as_cut_off(answer):
    reply = reply_to(answer)
    assert reply.cut_off and reply.text == (answer.content or "")


@pytest.mark.filterwarnings("ignore:Pydantic serializer")
def test_list_content_gives_its_text_without_the_thinking():
    parts = [
        {"type": "thinking", "thinking": "Hmm"},
        {"type": "text", "text": "def f():"},
        {"type": "text", "text": " ..."},
    ]
    assert reply_to(Completion(parts)).text == "def f(): ..."


def test_half_a_surrogate_pair_is_replaced_both_ways():
    with ModelServer(lambda prompt: "é \ud83d 😀") as server:
        assert ask(at(server), "a \udc80").text == "é ? 😀"
    assert server.prompts == ["a ?"]


@pytest.mark.parametrize("wrapped", [False, True])
def test_usage_is_counted_inside_a_graph_that_streams_messages(wrapped):
    class State(TypedDict):
        reply: Reply

    async def run(responder):
        async def node(state):
            return {"reply": await responder.respond(PROMPT, label="A1")}

        graph = StateGraph(State).add_node(node).add_edge(START, "node").compile()
        return [event async for event in graph.astream({}, stream_mode=["messages", "values"])]

    with ModelServer(lambda prompt: "OK") as server:
        responder = wrap(chat_openai(server), ModelSettings(deadline=5)) if wrapped else at(server)
        events = asyncio.run(run(responder))
    assert server.requests[0].body["stream"]
    assert events[-1] == ("values", {"reply": Reply("OK", input_tokens=10, output_tokens=1)})


def test_any_chat_model_can_be_wrapped():
    responder = wrap(FakeListChatModel(responses=["OK", "one", "two"]), ModelSettings())
    check(responder)
    replies = [ask(responder), ask(responder, roomier=True)]
    assert [(reply.text, reply.estimated) for reply in replies] == [("one", True), ("two", True)]
    assert (responder.name, responder.prompt_tokens) == ("FakeListChatModel", None)


@pytest.mark.parametrize(
    "metadata",
    [
        {"stop_reason": "max_tokens"},
        {"finish_reason": "MAX_TOKENS"},
        {"done_reason": "length"},
        {"stopReason": "max_tokens"},
        {"stop_reason": "model_context_window_exceeded"},
        {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}},
    ],
)
def test_other_providers_words_for_a_cut_off(metadata):
    model = GenericFakeChatModel(messages=iter([AIMessage("def", response_metadata=metadata)]))
    assert ask(wrap(model, ModelSettings())).cut_off


def test_a_wrapped_model_takes_options_and_is_left_unchanged():
    with ModelServer(lambda prompt: "OK") as server:
        model = chat_openai(server, max_tokens=500, extra_body={"top_k": 1})
        responder = wrap(model, ModelSettings(temperature=0.2, extra_body={"min_p": 0.1}))
        ask(responder)
        ask(responder, roomier=True)
    assert limits(server, "max_completion_tokens") == [500, 2000]
    assert [server.requests[0].body[k] for k in ("temperature", "top_k", "min_p")] == [0.2, 1, 0.1]
    assert (model.temperature, model.max_tokens, model.extra_body) == (None, 500, {"top_k": 1})
    assert responder.name == "ChatOpenAI:mine"


def test_a_wrapped_model_is_retried_and_its_key_is_hidden():
    faults = in_turn(error(503, "Busy"), error(401, f"Wrong key {KEY}"))
    with ModelServer(faults) as server:
        message = refusal(ask, wrap(chat_openai(server), ModelSettings(deadline=5)))
    assert "Wrong key [key]" in message and len(server.requests) == 2


def test_a_wrapped_model_gets_the_limit_field_that_its_server_takes():
    def reply(prompt):
        return "OK" if "max_tokens" in server.current.body else error(400, "Unknown field")

    with ModelServer(reply) as server:
        responder = wrap(chat_openai(server), ModelSettings(deadline=5))
        check(responder)
        assert ask(responder).text == "OK" and limits(server)[-1] == 16_384


def test_a_bug_in_a_wrapped_model_is_not_retried_but_a_lost_connection_is():
    errors = [ConnectionResetError("Lost"), TimeoutError(), ValueError("A bug")]

    class Failing(FakeListChatModel):
        def _call(self, *arguments, **options):
            raise errors.pop(0)

    responder = wrap(Failing(responses=[]), ModelSettings(deadline=5))
    assert "ValueError: A bug" in refusal(ask, responder)


@pytest.mark.parametrize(
    "options",
    [
        {"temperature": 1},
        {"max_tokens": 100},
        {"max_tokens_field": "max_tokens"},
        {"thinking": True},
        {"extra_body": {"top_k": 1}},
        {"base_url": "http://localhost/v1"},
    ],
)
def test_an_option_that_a_wrapped_model_lacks_is_an_error(options):
    flag = next(iter(options)).replace("_", "-")
    with pytest.raises(UsageError, match=f"--{flag} does not apply"):
        wrap(FakeListChatModel(responses=[]), ModelSettings(**options))


def test_only_a_chat_model_can_be_wrapped():
    with pytest.raises(UsageError, match="BaseChatModel"):
        wrap(FakeListChatModel(responses=[]).with_retry(), ModelSettings())


def counts(read, written, total, thought=None):
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": total}
    return usage | {"completion_tokens_details": {"reasoning_tokens": thought}}


@pytest.mark.parametrize(
    "usage",
    [
        counts(50, 10, 560),
        counts(50, 10, 560, thought=500),
        counts(50, 0, 560, thought=510),
        counts(50, 510, 560, thought=500),
    ],
    ids=["only in the total", "beside the completion", "nothing else", "within the completion"],
)
def test_thinking_counts_once_as_output(usage):
    assert reply_to(Completion("OK", usage=usage)) == Reply("OK", False, 50, 0, 510)


@pytest.mark.parametrize(
    "fields",
    [
        {"usage_metadata": {"input_tokens": 50, "output_tokens": 10, "total_tokens": 560}},
        {"response_metadata": {"token_usage": counts(50, 10, 560)}},
    ],
)
def test_thinking_counts_for_any_chat_model(fields):
    model = GenericFakeChatModel(messages=iter([AIMessage("OK", **fields)]))
    assert ask(wrap(model, ModelSettings())) == Reply("OK", False, 50, 0, 510)


def test_a_call_bears_the_tokens_of_a_reply_that_broke_off():
    broken = Completion("def half(", "aborted", counts(50, 300, 350))
    answers = in_turn(broken, error(500, "Busy"), Completion("OK", usage=counts(50, 10, 60)))
    with ModelServer(answers) as server:
        assert ask(at(server)) == Reply("OK", False, 100, 0, 310)
