"""API keys: where they come from, and keeping them from where they do not belong."""

import os
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ...core.errors import UsageError
from .env_file import read_env_file

_ENVIRONMENT = threading.Lock()


def read_key(variable: str) -> str | None:
    """From the environment, or else from `.env` in the working folder, which is not exported."""
    with _ENVIRONMENT:
        key = os.environ.get(variable, "").strip()
    key = key or (read_env_file().get(variable) or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{variable} holds a line break or a non-ASCII character. Copy it again.")
    return key or None


def require_key(variable: str, provider: str) -> str:
    key = read_key(variable)
    if key is None:
        raise UsageError(
            f"No key for {provider}. Set {variable} in the environment, "
            "or in a .env file in the working folder."
        )
    return key


@contextmanager
def openai_variables_hidden() -> Iterator[None]:
    """For building a client, which would take its address and extra headers from OPENAI_*.

    The OpenAI library has no switch for that, and other providers' integrations are built on it.
    """
    with _ENVIRONMENT:
        names = [name for name in os.environ if name.startswith("OPENAI_")]
        # Azure's integration needs the version, which is neither a secret nor an address.
        hidden = {name: os.environ.pop(name) for name in names if name != "OPENAI_API_VERSION"}
        try:
            yield
        finally:
            os.environ.update(hidden)


def redact(text: str, keys: Iterable[str]) -> str:
    for key in keys:
        # A stand-in such as "x" is no secret, and must not be cut out of every word.
        pattern = re.escape(key) if len(key) >= 8 else rf"(?<!\w){re.escape(key)}(?!\w)"
        text = re.sub(pattern, "[key]", text)
    return text
