"""Gemini's generateContent."""

from typing import ClassVar
from urllib.parse import quote

from pydantic import Field

from quorum.providers.adapters.http import HttpAdapter, Json, present
from quorum.providers.adapters.wire import CamelWire, Count, Endings, Items, WireReply
from quorum.providers.interface import Request, Usage

_ROLES = {"user": "user", "assistant": "model"}
_BLOCKED_PROMPT = "blocked prompt"
_REFUSALS = (
    _BLOCKED_PROMPT,
    "SAFETY",
    "RECITATION",
    "LANGUAGE",
    "BLOCKLIST",
    "PROHIBITED_CONTENT",
    "SPII",
    "ESCALATION",
    "MODEL_ARMOR",
    "PUP_LIMITED_DISABLED",
)


class _Part(CamelWire):
    text: str = ""
    thought: bool = False


class _Content(CamelWire):
    parts: Items[_Part] = Field(default_factory=list)


class _Candidate(CamelWire):
    content: _Content = _Content.model_construct()
    finish_reason: str | None = None
    finish_message: str = ""


class _Feedback(CamelWire):
    block_reason: str = ""


class _Usage(CamelWire):
    prompt_token_count: Count = 0
    cached_content_token_count: Count = 0
    candidates_token_count: Count = 0
    thoughts_token_count: Count | None = None


class _Response(CamelWire):
    """The body of a reply. The classes above are its fields."""

    candidates: Items[_Candidate] = Field(default_factory=list)
    prompt_feedback: _Feedback = _Feedback.model_construct()
    usage_metadata: _Usage = _Usage.model_construct()


class Adapter(HttpAdapter):
    """Speaks generateContent, at Google or on Vertex."""

    endings: ClassVar[Endings] = {
        "STOP": "complete",
        "MAX_TOKENS": "truncated",
        "CONTINUATION": "truncated",
        **dict.fromkeys(_REFUSALS, "refusal"),
    }

    def path(self) -> str:
        model = self.endpoint.model.removeprefix("models/")
        version = self.version_path("/v1beta" if model.endswith("-latest") else "/v1")
        parent = "/publishers/google" if self.endpoint.preset == "vertex" else version
        return f"{parent}/models/{quote(model, safe='')}:generateContent"

    def body(self, request: Request) -> Json:
        as_json = {"responseMimeType": "application/json"}
        as_schema = {**as_json, "responseJsonSchema": request.schema}
        generation: Json = {
            "maxOutputTokens": self.endpoint.max_tokens,
            "temperature": self.endpoint.temperature,
            **(self.reply_format(request, as_json=as_json, as_schema=as_schema) or {}),
        }
        return {
            "systemInstruction": {"parts": [{"text": request.system}]} if request.system else None,
            "contents": [
                {"role": _ROLES[message.role], "parts": [{"text": message.content}]}
                for message in request.messages
            ],
            "generationConfig": present(generation),
        }

    def parse(self, data: Json) -> WireReply:
        response = _Response.model_validate(data)
        counts = response.usage_metadata
        usage = Usage(
            input_tokens=counts.prompt_token_count,
            cached_tokens=counts.cached_content_token_count,
            output_tokens=counts.candidates_token_count + (counts.thoughts_token_count or 0),
            thinking_tokens=counts.thoughts_token_count,
        )
        if reason := response.prompt_feedback.block_reason:
            return WireReply("", _BLOCKED_PROMPT, usage, reason)
        if not response.candidates:
            return WireReply("", None, usage)
        candidate = response.candidates[0]
        text = "".join(part.text for part in candidate.content.parts if not part.thought)
        return WireReply(text, candidate.finish_reason, usage, candidate.finish_message)
