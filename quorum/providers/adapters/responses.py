"""OpenAI's Responses API, the only one that some of its models are served by."""

from typing import ClassVar

from pydantic import Field

from quorum.providers.adapters.http import Json, chat_messages
from quorum.providers.adapters.openai import OpenAiAdapter, TokenDetails
from quorum.providers.adapters.wire import Count, Endings, Items, Wire, WireReply
from quorum.providers.interface import Request, Usage


class _Part(Wire):
    type: str = ""
    text: str = ""
    refusal: str = ""


class _Item(Wire):
    type: str = ""
    phase: str = ""
    content: Items[_Part] = Field(default_factory=list)


class _Incomplete(Wire):
    reason: str | None = None


class _Usage(Wire):
    input_tokens: Count = 0
    output_tokens: Count = 0
    input_tokens_details: TokenDetails = TokenDetails.model_construct()
    output_tokens_details: TokenDetails = TokenDetails.model_construct()


class _Response(Wire):
    """The body of a reply. The classes above are its fields."""

    status: str | None = None
    incomplete_details: _Incomplete = _Incomplete.model_construct()
    output: Items[_Item] = Field(default_factory=list)
    usage: _Usage = _Usage.model_construct()


class Adapter(OpenAiAdapter):
    """Speaks `/responses`."""

    endings: ClassVar[Endings] = {
        "completed": "complete",
        **dict.fromkeys(("max_output_tokens", "reasoning_deadline_exceeded"), "truncated"),
        **dict.fromkeys(("content_filter", "refusal"), "refusal"),
    }

    def path(self) -> str:
        return "/responses"

    def body(self, request: Request) -> Json:
        schema = {"type": "json_schema", "name": "reply", "strict": True, "schema": request.schema}
        return {
            **self.common_fields(),
            "input": chat_messages(request, self.cache_mark, text_type="input_text"),
            "max_output_tokens": self.endpoint.max_tokens,
            "text": self.reply_format(
                request, as_json={"format": {"type": "json_object"}}, as_schema={"format": schema}
            ),
            "store": False,  # every server of this API keeps the code unless it is told not to
        }

    def parse(self, data: Json) -> WireReply:
        response = _Response.model_validate(data)
        counts = response.usage
        usage = Usage(
            input_tokens=counts.input_tokens,
            cached_tokens=counts.input_tokens_details.cached_tokens,
            cache_write_tokens=counts.input_tokens_details.cache_write_tokens,
            output_tokens=counts.output_tokens,
            thinking_tokens=counts.output_tokens_details.reasoning_tokens,
        )
        parts = [
            part
            for item in response.output
            if item.type == "message" and item.phase != "commentary"
            for part in item.content
        ]
        text = "".join(part.text for part in parts if part.type == "output_text")
        refusal = "".join(part.refusal for part in parts)
        stop = "refusal" if refusal else response.incomplete_details.reason or response.status
        return WireReply(text, stop, usage, refusal)
