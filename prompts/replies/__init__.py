"""Reading a model's plain-text replies as a person would.

Every reader takes any text, raises nothing, and does work in proportion to the text's length.
"""

from .choices import read_count, read_ids
from .code import read_draft, read_rewrite
from .notes import read_insights
from .text import MAX_REPLY_CHARS, read_advice

__all__ = [
    "MAX_REPLY_CHARS",
    "read_advice",
    "read_count",
    "read_draft",
    "read_ids",
    "read_insights",
    "read_rewrite",
]
