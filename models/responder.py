"""The seam between a prompt and whatever replies to it."""

from dataclasses import dataclass
from typing import Protocol

MAX_REPLY_BYTES = 1_000_000
CHECK_PROMPT = "Reply with the one word OK."
NO_REPLY = "[No reply] "
"""Begins the text, and is followed by the cause, where one prompt alone went unanswered."""


@dataclass(frozen=True)
class Reply:
    text: str
    cut_off: bool = False
    """The reply stopped at the token limit."""
    input_tokens: int = 0
    """Cached ones included."""
    cached_tokens: int = 0
    output_tokens: int = 0
    estimated: bool = False
    """The server gave no counts, so they come from the texts' lengths."""

    @property
    def absence(self) -> str | None:
        """Why there is no reply. It lies in the text, so that the run's record shows it."""
        return self.text.removeprefix(NO_REPLY) if self.text.startswith(NO_REPLY) else None


class Responder(Protocol):
    @property
    def name(self) -> str:
        """What the run's record calls it. Never holds a key."""
        ...

    @property
    def prompt_tokens(self) -> int | None:
        """The longest prompt that leaves room for a reply, if the context is limited."""
        ...

    async def check(self) -> None:
        """Make one small call, and raise `ProviderError` soon if the model cannot be used."""
        ...

    async def respond(self, prompt: str, *, label: str, roomier: bool = False) -> Reply:
        """Reply, or raise `ProviderError` once retries are of no use.

        `label` names the call's place in its run, such as `A17-mutate-1`, and is the same after
        a restart. `roomier` asks for a higher token limit, after a reply was cut off.
        """
        ...

    async def close(self) -> None: ...
