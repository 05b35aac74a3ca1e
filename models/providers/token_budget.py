"""How a context is shared between a prompt and its reply."""

from dataclasses import dataclass

from ...core.amounts import estimate_tokens
from ...core.errors import ProviderError, UsageError

REPLY_TOKENS = 16_384
THINKING_REPLY_TOKENS = 32_768
ROOMIER = 4
"""A bound on the second try, since a model that repeats itself fills any limit."""
LOWEST_LIMIT = 1024
"""How far a default limit is lowered for a server that refuses it."""
TEMPLATE_TOKENS = 64
"""What a chat template wraps around the prompt."""
SMALLEST = 256
"""No prompt or reply of ours is of use in fewer tokens."""


@dataclass(frozen=True)
class TokenBudget:
    context: int | None
    chosen: int | None
    """The user's limit for a reply."""
    default: int = REPLY_TOKENS

    def __post_init__(self) -> None:
        if self.prompt_tokens is not None and self.prompt_tokens < SMALLEST:
            cure = "Lower --max-tokens or raise" if self.chosen else "Raise"
            raise UsageError(
                f"A context of {self.context:,} tokens leaves no room for a prompt beside a reply "
                f"of {self.reply_tokens:,}. {cure} --context-tokens."
            )

    @property
    def reply_tokens(self) -> int:
        if self.chosen or self.context is None:
            return self.chosen or self.default
        # A crossover shows two algorithms and asks for one.
        return min(self.default, self.context // 3)

    @property
    def prompt_tokens(self) -> int | None:
        return None if self.context is None else self.context - self.reply_tokens - TEMPLATE_TOKENS

    def limits(self, prompt: str, *, roomier: bool, highest: int | None = None) -> list[int]:
        """The limit for a reply to this prompt, then the lower ones to try if it is refused."""
        usual, length = self.reply_tokens, estimate_tokens(prompt)
        limit = usual * (ROOMIER if roomier else 1)
        left = limit if self.context is None else self.context - length - TEMPLATE_TOKENS
        if left < min(usual, SMALLEST):
            raise ProviderError(
                f"A prompt of about {length:,} tokens leaves no room for a reply in a context of "
                f"{self.context:,}. Give the model a larger one, and set --context-tokens to it."
            )
        limits, lowest = [min(limit, left, highest or limit)], self.chosen or LOWEST_LIMIT
        while limits[-1] > lowest:
            limits.append(max(limits[-1] // 2, lowest))
        return limits
