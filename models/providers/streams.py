"""What OpenAI-compatible servers send when asked for a stream, made into what OpenAI sends."""

import json
import warnings
from contextlib import suppress
from typing import Any

import openai
from langchain_openai import ChatOpenAI

# Mistral streams thinking as a list of parts, and each of them would bring a warning.
warnings.filterwarnings("ignore", "(?s)Pydantic serializer warnings.*field_name='content'")


class StreamingClient(openai.DefaultAsyncHttpxClient):
    async def send(self, request: Any, *, stream: bool = False, **options: Any) -> Any:
        """A whole completion, or an error, in place of a stream becomes its one event."""
        response = await super().send(request, stream=stream, **options)
        if stream and response.is_success and "json" in response.headers.get("content-type", ""):
            with suppress(ValueError):
                whole = json.loads(await response.aread())
                for choice in (c for c in whole.get("choices") or [] if "message" in c):
                    choice["finish_reason"] = choice.get("finish_reason") or "stop"
                return type(response)(200, text=f"data: {json.dumps(whole)}\n\n", request=request)
        return response


class StreamingChat(ChatOpenAI):
    def _convert_chunk_to_generation_chunk(self, chunk: dict, *rest: Any, **named: Any) -> Any:
        chunk["choices"] = chunk.get("choices") or []
        for choice in chunk["choices"]:
            choice["delta"] = choice.get("delta") or choice.get("message") or {}
        if cached := (chunk.get("usage") or {}).get("prompt_cache_hit_tokens"):  # DeepSeek
            chunk["usage"]["prompt_tokens_details"] = {"cached_tokens": cached}
        return super()._convert_chunk_to_generation_chunk(chunk, *rest, **named)
