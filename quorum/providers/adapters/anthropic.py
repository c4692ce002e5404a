"""Anthropic's Messages API."""

from collections.abc import Mapping
from typing import ClassVar
from urllib.parse import quote

from pydantic import Field

from quorum.providers.adapters.http import HttpAdapter, Json, chat_messages
from quorum.providers.adapters.wire import Count, Endings, Items, Wire, WireReply
from quorum.providers.interface import Request, Usage


class _Block(Wire):
    type: str = ""
    text: str = ""


class _OutputDetails(Wire):
    thinking_tokens: Count | None = None


class _Usage(Wire):
    input_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    output_tokens: Count = 0
    output_tokens_details: _OutputDetails = _OutputDetails.model_construct()


class _StopDetails(Wire):
    category: str = ""
    explanation: str = ""


class _Message(Wire):
    """The body of a reply. The classes above are its fields."""

    content: Items[_Block] = Field(default_factory=list)
    stop_reason: str | None = None
    stop_details: _StopDetails = _StopDetails.model_construct()
    usage: _Usage = _Usage.model_construct()


class Adapter(HttpAdapter):
    """Speaks the Messages API, at Anthropic or on a cloud."""

    # The version that every model, cloud and gateway accepts. The later one refuses `temperature`.
    headers: ClassVar[Mapping[str, str]] = {"anthropic-version": "2023-06-01"}
    endings: ClassVar[Endings] = {
        "end_turn": "complete",
        "stop_sequence": "complete",
        "max_tokens": "truncated",
        "model_context_window_exceeded": "truncated",
        "refusal": "refusal",
        "schema_enforcement_failed": "off-schema",
    }

    def path(self) -> str:
        if self.endpoint.preset == "vertex":
            return f"/publishers/anthropic/models/{quote(self.endpoint.model, safe='@')}:rawPredict"
        return f"{self.version_path('/v1')}/messages"

    def body(self, request: Request) -> Json:
        messages = chat_messages(request, mark={"cache_control": {"type": "ephemeral"}})
        system = messages.pop(0)["content"] if request.system else None
        schema = {"format": {"type": "json_schema", "schema": request.schema}}
        on_vertex = self.endpoint.preset == "vertex"
        return {
            "model": None if on_vertex else self.endpoint.model,
            "anthropic_version": "vertex-2023-10-16" if on_vertex else None,
            "max_tokens": self.endpoint.reply_tokens,
            "system": system,
            "messages": messages,
            "temperature": self.endpoint.temperature,
            "stream": False,
            "output_config": self.reply_format(request, as_json=None, as_schema=schema),
        }

    def parse(self, data: Json) -> WireReply:
        message = _Message.model_validate(data)
        counts, stop = message.usage, message.stop_details
        cached, cache_writes = counts.cache_read_input_tokens, counts.cache_creation_input_tokens
        usage = Usage(
            input_tokens=counts.input_tokens + cached + cache_writes,
            cached_tokens=cached,
            cache_write_tokens=cache_writes,
            output_tokens=counts.output_tokens,
            thinking_tokens=counts.output_tokens_details.thinking_tokens,
        )
        text = "".join(block.text for block in message.content if block.type == "text")
        return WireReply(text, message.stop_reason, usage, f"{stop.category} {stop.explanation}")
