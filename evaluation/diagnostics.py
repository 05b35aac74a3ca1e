"""What a model may learn of one instance: its size, the task's remarks, and what was printed."""

import math
import numbers
from collections.abc import Mapping, Sized
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..core.algorithm import Diagnostics
from ..sandbox.candidate.failures import cut, without_private
from ..tasks.task import Score

MOST_METRICS = 30
FEEDBACK_CHARS = 2000
PRINTED_CHARS = 600
_SHORT_CHARS = 80
_SIZE_CHARS = 240
_MOST_FIELDS = 12
_FULL_INSTANCES = 50
"""With more instances than this, each gets less room for its texts."""


def diagnose(
    shown: Any, score: Score, printed: str, private: Mapping[str, str], instances: int
) -> Diagnostics:
    """`shown` is what `solve` got. `private` is as for `without_private`."""

    def clean(text: str, limit: int) -> str:
        return cut(without_private(text[: 2 * limit].replace("\r\n", "\n"), private).strip(), limit)

    def metric(value: Any) -> float | str:
        if isinstance(value, numbers.Real | np.bool_):
            with suppress(OverflowError):
                return float(value) if math.isfinite(value) else str(value)
            return "vast"
        return " ".join(clean(str(value), _SHORT_CHARS).split())

    room = max(0.1, min(1, _FULL_INSTANCES / instances))
    metrics = list(score.metrics.items())[:MOST_METRICS]
    return Diagnostics(
        size=clean(size_of(shown), _SIZE_CHARS),
        metrics={clean(str(name), _SHORT_CHARS): metric(value) for name, value in metrics},
        feedback=clean(score.feedback, int(room * FEEDBACK_CHARS)),
        printed=last_printed(printed, private, int(room * PRINTED_CHARS)),
    )


def last_printed(printed: str, private: Mapping[str, str], limit: int = PRINTED_CHARS) -> str:
    text = without_private(printed.replace("\r\n", "\n"), private).strip()
    return text if len(text) <= limit else "..." + text[3 - limit :]


def size_of(instance: Any) -> str:
    """Its shapes, lengths and whole numbers. It gives none of its other data."""
    with suppress(Exception):  # a user's `__len__` or `shape` may raise anything
        fields = instance if isinstance(instance, Mapping) else getattr(instance, "__dict__", None)
        if isinstance(instance, tuple):
            names = getattr(instance, "_fields", (f"item {n}" for n in range(len(instance))))
            fields = dict(zip(names, instance, strict=True))
        if (
            hasattr(instance, "shape")
            or isinstance(instance, Path)
            or not fields
            or len(fields) > _MOST_FIELDS
        ):
            return _size(instance)
        sizes = ((name, _size(value)) for name, value in fields.items())
        return ", ".join(f"{name}: {size}" for name, size in sizes if size)
    return ""


def _size(value: Any) -> str:
    if isinstance(value, numbers.Integral):
        return str(value)
    if isinstance(value, Path):
        return f"a file of {value.stat().st_size:,} bytes" if value.is_file() else ""
    if isinstance(shape := getattr(value, "shape", None), tuple):
        return f"shape {tuple(shape)}" if shape else ""
    if isinstance(value, str) or not isinstance(value, Sized):
        return ""
    if isinstance(value, list | tuple) and value and isinstance(value[0], list | tuple):
        widths = {len(row) if isinstance(row, Sized) else None for row in value}
        if len(widths) == 1:
            return f"{len(value)} rows of {widths.pop()}"
    return f"length {len(value)}"
