"""Token counts for when no tokenizer or server says."""

import math

CHARS_PER_TOKEN = 3.0
"""On the low side for prose and about right for code, so that a prompt said to fit does."""


def estimate_tokens(text: str) -> int:
    return math.ceil(len(text) / CHARS_PER_TOKEN)
