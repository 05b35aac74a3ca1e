"""What a failed call means: its cause, its cure, and whether to try again."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import Enum, auto

from ..responder import Reply
from .keys import redact

QUOTE_CHARS = 300
_SEARCHED_CHARS = 4000


class Kind(Enum):
    PASSING = auto()
    SILENT = auto()
    UNREACHABLE = auto()
    MALFORMED = auto()
    KEY = auto()
    CREDIT = auto()
    FORBIDDEN = auto()
    NOT_FOUND = auto()
    CONTEXT = auto()
    LIMIT_FIELD = auto()
    LIMIT_TOO_HIGH = auto()
    REFUSED = auto()


RETRIED = {Kind.PASSING, Kind.SILENT, Kind.UNREACHABLE, Kind.MALFORMED}

CURES = {
    Kind.PASSING: "Try again later, with a lower --concurrency or a longer --deadline.",
    Kind.SILENT: "If the model is just slow, raise --deadline or lower --concurrency.",
    Kind.UNREACHABLE: "Check the network, and that the server is running at {address}.",
    Kind.MALFORMED: "Check that a chat API is at {address}; a --base-url usually ends in /v1.",
    Kind.KEY: "Set a valid key in {key}.",
    Kind.CREDIT: "Add credit to the account, or choose another --model.",
    Kind.FORBIDDEN: "Check that the key in {key} may use this model.",
    Kind.NOT_FOUND: "Check the name in --model, and {address}; a --base-url usually ends in /v1.",
    Kind.CONTEXT: "Set --context-tokens to the model's context, or lower it if it is set.",
    Kind.LIMIT_FIELD: "Change or drop --max-tokens-field.",
    Kind.LIMIT_TOO_HIGH: "Set a lower --max-tokens.",
    Kind.REFUSED: "Check --model and its options.",
}

_BY_STATUS = {401: Kind.KEY, 402: Kind.CREDIT, 403: Kind.FORBIDDEN, 404: Kind.NOT_FOUND}
_CONTEXT = re.compile(
    r"context[ _](length|window|size|limit)|maximum context|(prompt|input) is too long"
    r"|input token count|input tokens exceed|max_model_len|maximum model length|` tokens \+ `"
)
_LIMIT = re.compile(r"max_?(completion_|output_?|new_)?tokens")
_UNKNOWN_FIELD = re.compile(
    r"unsupported|not supported|unrecogni[sz]ed|unknown|unexpected|not (permitted|allowed)|forbid"
)
_UNKNOWN_MODEL = re.compile(r"model.{0,80}not (exist|found)|not a valid model|invalid model")
_NETWORK = re.compile(r"Connection|Timeout|Transport")
_MASKED_KEY = re.compile(r"[\w-]*\*{3,}[\w-]*")


@dataclass(frozen=True)
class RequestFailure:
    kind: Kind
    cause: str
    """One bounded line, free of keys."""
    retry_after: float = 0.0
    discarded: Reply | None = None
    """The counts of a reply that came, and is of no use."""


def diagnose(error: Exception, keys: Sequence[str], *, openai_client: bool) -> RequestFailure:
    """Read an exception from any provider's client, none of which is imported here."""
    chain = list(_causes(error))
    classes = " ".join(cls.__name__ for link in chain for cls in type(link).__mro__)
    status = next(filter(None, map(_status, chain)), None)
    said = quote(_message(error), keys)
    if status is not None:
        kind = _kind(status, str(_error_body(error) or error)[:_SEARCHED_CHARS].lower())
        return RequestFailure(kind, f"HTTP {status}: {said}", _retry_after(error))
    if "ContextOverflowError" in classes:
        return RequestFailure(Kind.CONTEXT, said)
    if "ConnectError" in classes or "ConnectTimeout" in classes:
        detail = next(filter(None, map(str, reversed(chain))), "timed out")
        return RequestFailure(Kind.UNREACHABLE, f"cannot connect: {quote(detail, keys)}")
    if _NETWORK.search(classes) or getattr(error, "is_retryable", False):
        return RequestFailure(Kind.PASSING, f"the call broke off: {said}")
    if openai_client and _error_body(error) is not None:
        return RequestFailure(Kind.PASSING, f"the server reported an error: {said}")
    if openai_client and isinstance(error, ValueError | TypeError | LookupError | AttributeError):
        return RequestFailure(Kind.MALFORMED, f"the response is not a chat completion: {said}")
    return RequestFailure(Kind.REFUSED, f"{type(error).__name__}: {said}")


def quote(text: str, keys: Sequence[str]) -> str:
    """A server's words as one short, printable line without keys."""
    start = _MASKED_KEY.sub("[key]", redact(text, keys)[: 3 * QUOTE_CHARS])
    line = " ".join("".join(c if c.isprintable() else " " for c in start).split())
    if len(line) > QUOTE_CHARS:
        return line[:QUOTE_CHARS] + " [cut]"
    return line.rstrip(".") or "no details"


def _kind(status: int, text: str) -> Kind:
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    # OpenAI sends these two as 429, though waiting cures neither.
    if "insufficient_quota" in text:
        return Kind.CREDIT
    if "request too large" in text:
        return Kind.CONTEXT
    if status in (408, 409, 425, 429):
        return Kind.PASSING
    if status == 413 or _CONTEXT.search(text):
        return Kind.CONTEXT
    if _LIMIT.search(text):
        return Kind.LIMIT_FIELD if _UNKNOWN_FIELD.search(text) else Kind.LIMIT_TOO_HIGH
    if status < 400 or status in (405, 501) or _UNKNOWN_MODEL.search(text):
        return Kind.NOT_FOUND
    return Kind.PASSING if status >= 500 else Kind.REFUSED


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(8):
        if error is None:
            return
        yield error
        error = error.__cause__


def _error_body(error: BaseException) -> dict | None:
    """The JSON `error` object. LangChain passes on one from a 200 as `ValueError(object)`."""
    body = getattr(error, "body", error.args[0] if error.args else None)
    return body if isinstance(body, dict) else None


def _status(error: BaseException) -> int | None:
    candidates = (
        getattr(error, "status_code", None),
        getattr(getattr(error, "response", None), "status_code", None),
        getattr(error, "code", None),
        (_error_body(error) or {}).get("code"),
    )
    return next((code for code in candidates if isinstance(code, int) and 300 <= code < 600), None)


def _message(error: Exception) -> str:
    body = _error_body(error) or {}
    # OpenRouter's own message is only "Provider returned error"; the reason is in the metadata.
    details = body.get("metadata")
    raw = details.get("raw", "") if isinstance(details, dict) else ""
    return f"{body.get('message') or error} {raw}"


def _retry_after(error: Exception) -> float:
    """The header holds either seconds or a date."""
    value = getattr(getattr(error, "response", None), "headers", {}).get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return 0.0
