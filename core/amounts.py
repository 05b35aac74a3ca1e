"""Counts and costs as people read them, never with an exponent."""

from decimal import Decimal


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
