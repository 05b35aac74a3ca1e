"""What a failed call means: its cause, its cure, and whether to try again."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import Enum
from typing import Any

from ..responder import Reply
from .keys import redact

QUOTE_CHARS = 300
_SEARCHED_CHARS = 4000


class Kind(Enum):
    """The value is the cure."""

    PASSING = "Try again later, with a lower --concurrency or a longer --deadline."
    SILENT = "If the model is just slow, raise --deadline or lower --concurrency."
    UNREACHABLE = "Check the network, and that the server is running at {address}."
    MALFORMED = "Check that a chat API is at {address}; a --base-url usually ends in /v1."
    KEY = "Set a valid key in {key}."
    CREDIT = "Add credit to the account, or choose another --model."
    FORBIDDEN = "Check that the key in {key} may use this model."
    NOT_FOUND = "Check the name in --model, and {address}; a --base-url usually ends in /v1."
    CONTEXT = "Set --context-tokens to the model's context, or lower it if it is set."
    REFUSED = "Check the account, --model and its options. For long prompts, set --context-tokens."
    EMPTY = (
        "If a prompt is too long, set --context-tokens. If the server puts the answer in"
        " reasoning_content, mend its reasoning parser or switch thinking off."
    )
    FAILED = "Check --model and its options."


RETRIED = {Kind.PASSING, Kind.SILENT, Kind.UNREACHABLE, Kind.MALFORMED}

_KINDS = [  # the first that matches the status and the body
    (Kind.KEY, "^401 "),
    # Also OpenAI's 429s that no wait cures, and Anthropic's 400 for an empty account.
    (Kind.CREDIT, "^402 |insufficient_quota|credit balance is too low"),
    (Kind.CONTEXT, "^413 |request too large"),
    (Kind.NOT_FOUND, "^(3..|404|405) "),
    (Kind.PASSING, "^(408|409|425|429) "),
    (Kind.FORBIDDEN, "^403 "),
    # These also come as a 500, or within a stream, where they would be retried in vain.
    (Kind.CONTEXT, "context[ _](length|size|window)|(prompt|input) is too (long|large)"),
    (Kind.REFUSED, "invalid_request|content_(filter|policy)|data_inspection_failed|max_tokens"),
    (Kind.REFUSED, "^(4..|501) "),
]
_MASKED_KEY = re.compile(r"[\w-]*\*{3,}[\w-]*")


@dataclass(frozen=True)
class RequestFailure:
    kind: Kind
    cause: str
    """One bounded line, free of keys."""
    retry_after: float = 0.0
    discarded: Reply | None = None
    """The counts of a reply that came, and is of no use."""


def diagnose(error: Any, keys: Sequence[str], *, openai_client: bool) -> RequestFailure:
    """Read an exception from any provider's client, none of which is imported here."""
    chain: list[BaseException] = [error]
    while (link := chain[-1].__cause__) and link not in chain:
        chain.append(link)
    classes = " ".join(cls.__name__ for link in chain for cls in type(link).__mro__)
    # LangChain passes on an error from within a 200 as `ValueError(object)`.
    body = getattr(error, "body", next((a for a in error.args if isinstance(a, dict)), None))
    status = next(filter(None, (_status(link, body) for link in chain)), None)
    with suppress(AttributeError, ValueError, RuntimeError):  # the client keeps only its `error`
        body = error.response.json() if error.response.is_error else body
    said = quote(_words(body) or str(error), keys)
    if status or body:
        text = f"{status} {body or error}"[:_SEARCHED_CHARS].lower()
        kind = next((kind for kind, mark in _KINDS if re.search(mark, text)), Kind.PASSING)
        cause = f"HTTP {status}: {said}" if status else f"the server reported an error: {said}"
        return RequestFailure(kind, cause, _retry_after(error))
    if "ContextOverflowError" in classes:
        return RequestFailure(Kind.CONTEXT, said)
    if "ConnectError" in classes or "ConnectTimeout" in classes:
        detail = next(filter(None, map(str, reversed(chain))), "timed out")
        return RequestFailure(Kind.UNREACHABLE, f"cannot connect: {quote(detail, keys)}")
    if "IncompleteStreamError" in classes:
        return RequestFailure(Kind.PASSING, "the stream ended before the reply did")
    if re.search("Connection|Timeout|Transport", classes) or getattr(error, "is_retryable", False):
        return RequestFailure(Kind.PASSING, f"the call broke off: {said}")
    if openai_client and isinstance(error, ValueError | TypeError | LookupError | AttributeError):
        return RequestFailure(Kind.MALFORMED, f"the response is not a chat completion: {said}")
    return RequestFailure(Kind.FAILED, f"{type(error).__name__}: {said}")


def quote(text: str, keys: Sequence[str]) -> str:
    """A server's words as one short, printable line without keys."""
    start = _MASKED_KEY.sub("[key]", redact(text, keys)[: 3 * QUOTE_CHARS])
    line = " ".join("".join(c if c.isprintable() else " " for c in start).split())
    if len(line) > QUOTE_CHARS:
        return line[:QUOTE_CHARS] + " [cut]"
    return line.rstrip(".") or "no details"


def _status(error: BaseException, body: object) -> int | None:
    response = getattr(error, "response", None)
    codes = [getattr(holder, "status_code", None) for holder in (error, response)]
    codes += [getattr(error, "code", None), body.get("code") if isinstance(body, dict) else None]
    return next((int(str(code)) for code in codes if re.fullmatch(r"[345]\d\d", str(code))), None)


def _words(body: object) -> str:
    """The message in an error's body. OpenRouter's `raw` is that of the host behind it."""
    if isinstance(body, dict):
        parts = [body.get(key) for key in ("message", "error", "detail")]
        raw = details.get("raw") if isinstance(details := body.get("metadata"), dict) else None
        return " ".join(filter(None, map(_words, [*parts, raw]))) or str(body)
    return " ".join(map(_words, body)) if isinstance(body, list) else str(body or "")


def _retry_after(error: Exception) -> float:
    """The header holds either seconds or a date."""
    value = getattr(getattr(error, "response", None), "headers", {}).get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return 0.0
