"""Length-prefixed messages over a pair of pipes."""

import json
import os
import select
from collections.abc import Callable
from typing import Any

_HEADER = 8
_CHUNK = 1 << 16
_TAIL = 2000
_TICK_MS = 50


class Closed(Exception):
    """The other side has gone."""


class Oversized(Exception):
    """The other side announced a message that is too long."""


class Channel:
    def __init__(self, incoming: int, outgoing: int) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self._buffer = bytearray()

    def send(self, message: bytes) -> None:
        """A reader that has gone is found by the next `receive`, after its last words."""
        rest = memoryview(len(message).to_bytes(_HEADER) + message)
        while rest:
            try:
                rest = rest[os.write(self._outgoing, rest) :]
            except BlockingIOError:
                self._wait(self._outgoing, select.POLLOUT)
            except ConnectionError:
                return

    def receive(self, limit: int | None = None) -> bytes:
        size = int.from_bytes(self._read(_HEADER))
        if limit is not None and size > limit:
            raise Oversized
        return self._read(size)

    def send_json(self, value: Any) -> None:
        self.send(json.dumps(value).encode())

    def receive_json(self) -> Any:
        """For a trusted peer only."""
        return json.loads(self.receive())

    def close(self) -> None:
        os.close(self._incoming)
        os.close(self._outgoing)

    def _read(self, size: int) -> bytes:
        while len(self._buffer) < size:
            self._wait(self._incoming, select.POLLIN)
            try:
                chunk = os.read(self._incoming, _CHUNK)
            except ConnectionError:
                raise Closed from None
            if not chunk:
                raise Closed
            self._buffer += chunk
        data = bytes(memoryview(self._buffer)[:size])
        del self._buffer[:size]
        return data

    def _wait(self, fd: int, event: int) -> None:
        """Blocking pipes wait by themselves."""


class WatchedChannel(Channel):
    """While it waits, it takes in what the peer prints, and calls `watch`, which may raise."""

    def __init__(
        self, incoming: int, outgoing: int, output: int, watch: Callable[[], None] = lambda: None
    ) -> None:
        super().__init__(incoming, outgoing)
        os.set_blocking(outgoing, False)
        os.set_blocking(output, False)
        self._output = output
        self._printing = True
        self._watch = watch
        self.printed = 0
        """How many bytes the peer has printed."""
        self.tail = b""
        """The last of them."""

    def drain(self) -> None:
        try:
            chunk = os.read(self._output, _CHUNK)
        except BlockingIOError:
            return
        self._printing = bool(chunk)
        self.printed += len(chunk)
        self.tail = (self.tail + chunk)[-_TAIL:]

    def close(self) -> None:
        super().close()
        os.close(self._output)

    def _wait(self, fd: int, event: int) -> None:
        ready: dict[int, int] = {}
        while fd not in ready:
            poll = select.poll()
            poll.register(fd, event)
            if self._printing:
                poll.register(self._output, select.POLLIN)
            ready = dict(poll.poll(_TICK_MS))
            if self._output in ready:
                self.drain()
            self._watch()
