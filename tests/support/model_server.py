"""A real OpenAI-compatible server on loopback, whose replies and faults a test scripts.

    with ModelServer(lambda prompt: "Hello") as server:
        settings = ModelSettings(model="scripted", base_url=server.url)

`reply(prompt)` returns text, a `Completion`, a `Status`, `Reset()` or `KeepAlive()`. The first two
are streamed if the request asks for that. It runs on the request's own thread, where
`server.current` is the request. If it raises, the client gets a 401, and the exception is raised
again on leaving the `with` block.
"""

import json
import socket
import struct
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Request:
    headers: dict
    """With lower-case names."""
    body: dict

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]


@dataclass(frozen=True)
class Completion:
    """A well-formed 200."""

    content: str | list | None
    finish_reason: str = "stop"
    usage: dict | None = field(default_factory=dict)
    """Laid over counts of four characters a token. None leaves usage out."""


@dataclass(frozen=True)
class Status:
    """Any status, headers and body. A body that is not text is sent as JSON."""

    code: int
    body: object = ""
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Reset:
    """A TCP reset instead of a response."""


@dataclass(frozen=True)
class KeepAlive:
    """A 200 whose body is blank lines until the client leaves."""


def error(status, message, headers=None, **fields):
    return Status(status, {"error": {"message": message, **fields}}, headers or {})


def events(*items, done=True, headers=None):
    """A stream. An item is an event's JSON."""
    lines = [json.dumps(item) for item in items] + ["[DONE]"] * done
    body = ": keep-alive\n\n" + "".join(f"data: {line}\n\n" for line in lines)
    return Status(200, body, {"Content-Type": "text/event-stream"} | (headers or {}))


def piece(content=None, finish_reason=None, usage=None, **fields):
    """One event of a stream."""
    delta = {"role": "assistant", "content": content, **fields}
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return {"id": "1", "object": "chat.completion.chunk", "choices": [choice], "usage": usage}


def cut_off(text):
    return Completion(text, finish_reason="length")


def no_usage(text):
    return Completion(text, usage=None)


def cached(text, tokens):
    return Completion(text, usage={"prompt_tokens_details": {"cached_tokens": tokens}})


ERROR_BODY = error(200, "The upstream provider failed", type="server_error")
NO_CHOICES = Status(200, {"object": "chat.completion", "choices": []})
NULL_CHOICES = Status(200, {"object": "chat.completion", "choices": None})
HTML = Status(200, "<html>\n<h1>Welcome</h1>\n</html>", {"Content-Type": "text/html"})
BLANK = Status(200, "\n\n")

PASSING_FAULTS = {
    "429": error(429, "Rate limit reached", {"Retry-After": "0"}),
    "500": error(500, "Internal error"),
    "503": Status(503, "<html>Service unavailable</html>", {"Content-Type": "text/html"}),
    "reset": Reset(),
    "error body": ERROR_BODY,
    "no choices": NO_CHOICES,
    "null choices": NULL_CHOICES,
    "html": HTML,
    "blank": BLANK,
    "stream that ends early": events(piece("def half("), done=False),
    "stream that says done too early": events(piece("def half(")),
    "stream whose connection drops": events(
        piece("def half("), done=False, headers={"Content-Length": 10_000}
    ),
    "error within a stream": events(piece("def half("), {"error": {"message": "Overloaded"}}),
    "aborted": Completion("def half(", finish_reason="insufficient_system_resource"),
}
"""Faults that a retry cures at once. `KeepAlive()` costs half of the call's deadline."""


def in_turn(*replies):
    """A `reply` function that gives these in order, and then the last one for ever."""
    remaining = iter(replies)
    return lambda prompt: next(remaining, replies[-1])


class ModelServer:
    def __init__(self, reply, pages=None):
        """`pages` maps a path to the JSON that a GET of it returns."""
        self.reply = reply
        self.pages = pages or {}
        self.requests = []
        self._local = threading.local()
        self._errors = []
        self._closing = threading.Event()

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()
        if self._errors:
            raise self._errors[0]

    @property
    def prompts(self):
        return [request.prompt for request in self.requests]

    @property
    def current(self):
        return self._local.request

    def _answer(self, request):
        self.requests.append(request)
        self._local.request = request
        try:
            answer = self.reply(request.prompt)
            if isinstance(answer, str):
                answer = Completion(answer)
            if isinstance(answer, Completion):
                whole = completion_body(answer, request)
                streams = request.body.get("stream")
                answer = _streamed(whole, request) if streams else Status(200, whole)
            assert isinstance(answer, Status | Reset | KeepAlive), f"Not a reply: {answer!r}"
        except Exception as failure:
            self._errors.append(failure)
            return error(401, f"The test's reply function raised {failure!r}")
        return answer


def _streamed(whole, request):
    """As OpenAI does it: the counts come last, with no choice, and only if they are asked for."""
    [choice] = whole["choices"]
    content = choice["message"]["content"]
    parts = [content[:5], content[5:]] if isinstance(content, str) else [content]
    items = [*map(piece, parts), piece(finish_reason=choice["finish_reason"])]
    if "usage" in whole and request.body.get("stream_options", {}).get("include_usage"):
        items.append({"id": "1", "choices": [], "usage": whole["usage"]})
    return events(*items)


def completion_body(completion, request):
    message = {"role": "assistant", "content": completion.content}
    body = {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": request.body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": completion.finish_reason}],
    }
    if completion.usage is not None:
        read, written = len(request.prompt) // 4 + 1, len(completion.content or "") // 4 + 1
        counts = {"prompt_tokens": read, "completion_tokens": written}
        body["usage"] = counts | {"total_tokens": read + written} | completion.usage
    return body


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        page = self.server.owner.pages.get(self.path)
        self._send(Status(404, "404 page not found") if page is None else Status(200, page))

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        data = self.rfile.read(length)
        if len(data) < length:
            return
        if self.path != "/v1/chat/completions":
            return self._send(Status(404, "404 page not found"))
        headers = {name.lower(): value for name, value in self.headers.items()}
        match self.server.owner._answer(Request(headers, json.loads(data))):
            case Reset():
                self._reset()
            case KeepAlive():
                self._keep_alive()
            case status:
                self._send(status)

    def _send(self, status):
        data = (status.body if isinstance(status.body, str) else json.dumps(status.body)).encode()
        self._start(status.code, {"Content-Length": len(data)} | status.headers)
        self.wfile.write(data)

    def _start(self, code, headers):
        self.send_response(code)
        for name, value in ({"Content-Type": "application/json"} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()

    def _reset(self):
        # Closing with a linger time of zero sends RST instead of FIN.
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.rfile.close()
        self.connection.close()

    def _keep_alive(self):
        self._start(200, {})
        while not self.server.owner._closing.wait(0.02):
            self.wfile.write(b"\n")
