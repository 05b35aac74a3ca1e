"""The tokens that a reply is billed for."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.messages.ai import add_usage

from ..core.amounts import estimate_tokens
from .responder import Reply


def reported(parts: Sequence[AIMessage], *, running_totals: bool) -> Reply:
    """With no text, and with zeros where the server gave no count.

    The counts of a stream's parts add up, unless each is a total so far, as in OpenAI's API.
    """
    counts = [part.usage_metadata for part in parts if part.usage_metadata]
    usage: dict[str, Any] = dict(
        reduce(add_usage, counts[-1:] if running_totals else counts, None) or {}
    )
    raw = dict(parts[-1].response_metadata.get("token_usage") or {})
    read = usage.get("input_tokens") or raw.get("prompt_tokens") or 0
    written = usage.get("output_tokens") or raw.get("completion_tokens") or 0
    # OpenAI counts thinking within the completion. xAI and Gemini count it only in the total.
    total = max(usage.get("total_tokens") or 0, raw.get("total_tokens") or 0)
    thought = usage.get("output_token_details", {}).get("reasoning") or 0
    cached = usage.get("input_token_details", {}).get("cache_read")
    return Reply(
        "",
        input_tokens=read,
        cached_tokens=min(cached or raw.get("prompt_cache_hit_tokens") or 0, read),
        output_tokens=max(written, thought, total - read if read else 0),
    )


def with_estimates(reply: Reply, prompt: str) -> Reply:
    """Missing counts come from the texts' lengths."""
    return replace(
        reply,
        input_tokens=reply.input_tokens or estimate_tokens(prompt),
        output_tokens=reply.output_tokens or estimate_tokens(reply.text),
        estimated=not reply.input_tokens or bool(reply.text and not reply.output_tokens),
    )


def with_discarded(reply: Reply, discarded: Sequence[Reply]) -> Reply:
    """A call bears the tokens of its other requests."""
    tries = [reply, *discarded]
    return replace(
        reply,
        input_tokens=sum(each.input_tokens for each in tries),
        cached_tokens=sum(each.cached_tokens for each in tries),
        output_tokens=sum(each.output_tokens for each in tries),
        estimated=any(each.estimated for each in tries),
    )
