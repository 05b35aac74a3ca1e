"""Counts of tokens and their cost: estimated, and written with no exponent."""

import math
from decimal import Decimal

CHARS_PER_TOKEN = 3.0
"""On the low side for prose and about right for code, so that a prompt said to fit does."""


def significant(value: float, digits: int) -> str:
    """To so many digits, or to the unit if that takes more."""
    digits = max(digits, len(f"{value:.0f}"))
    return f"{Decimal(f'{value:.{digits}g}'):,f}"


def count(value: float) -> str:
    """Such as 950, 12.3k or 1.2M."""
    rounded = float(f"{value:.3g}")
    for size, unit in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if rounded >= size:
            return significant(rounded / size, 3) + unit
    return f"{value:.0f}"


def money(cost: float) -> str:
    return significant(cost, 4)


def estimate_tokens(text: str) -> int:
    """For when no tokenizer or server says."""
    return math.ceil(len(text) / CHARS_PER_TOKEN)
