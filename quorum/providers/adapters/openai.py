"""OpenAI's chat completions, which most other servers speak too."""

import re
from functools import cached_property
from typing import Any, ClassVar

from pydantic import Field

from quorum.providers.adapters.http import HttpAdapter, Json, chat_messages
from quorum.providers.adapters.wire import Count, Endings, Items, Wire, WireReply
from quorum.providers.interface import Request, Usage

_EXPLICIT = {"mode": "explicit"}
_OWN_API = r"https://([a-z]+\.)?api\.openai\.com/"


class _Part(Wire):
    type: str = ""
    text: str = ""


class _Message(Wire):
    content: str | Items[_Part] = ""
    refusal: str = ""


class _Choice(Wire):
    message: _Message = _Message.model_construct()
    finish_reason: str = ""
    error: Any = None


class TokenDetails(Wire):
    """The breakdown of a token count, in both of OpenAI's APIs."""

    cached_tokens: Count = 0
    cache_write_tokens: Count = 0
    reasoning_tokens: Count | None = None


class _Usage(Wire):
    prompt_tokens: Count = 0
    completion_tokens: Count = 0
    total_tokens: Count = 0
    prompt_tokens_details: TokenDetails = TokenDetails.model_construct()
    completion_tokens_details: TokenDetails = TokenDetails.model_construct()


class _Completion(Wire):
    """The body of a reply. The classes above are its fields."""

    choices: Items[_Choice] = Field(default_factory=list)
    usage: _Usage = _Usage.model_construct()


class OpenAiAdapter(HttpAdapter):
    """What OpenAI's two APIs have in common."""

    def common_fields(self) -> Json:
        """Other servers may refuse the fields that only OpenAI's own API knows."""
        own = {
            "store": False,
            "safety_identifier": self.endpoint.safety_identifier,
            "prompt_cache_options": _EXPLICIT if self.cache_mark else None,
        }
        return {
            "model": self.endpoint.model,
            "temperature": self.endpoint.temperature,
            "stream": False,  # some gateways stream unless they are told not to
            **(own if self._is_own_api else {}),
        }

    @cached_property
    def cache_mark(self) -> Json | None:
        """From GPT-5.6 on, OpenAI writes every prompt to its cache, at a premium, unless told."""
        version = re.match(r"gpt-(\d{1,3})(?:\.(\d{1,3}))?", self.endpoint.model)
        if self._is_own_api and version and (int(version[1]), int(version[2] or 0)) >= (5, 6):
            return {"prompt_cache_breakpoint": _EXPLICIT}
        return None

    @cached_property
    def _is_own_api(self) -> bool:
        return bool(re.match(_OWN_API, self.endpoint.base_url))


class Adapter(OpenAiAdapter):
    """Speaks `/chat/completions`."""

    endings: ClassVar[Endings] = {
        **dict.fromkeys(("stop", "eos", "eos_token", "end_turn", "stop_sequence"), "complete"),
        **dict.fromkeys(("length", "model_length", "max_tokens"), "truncated"),
        **dict.fromkeys(("content_filter", "refusal"), "refusal"),
    }

    def path(self) -> str:
        return "/chat/completions"

    def body(self, request: Request) -> Json:
        schema = {"name": "reply", "strict": True, "schema": request.schema}
        return {
            **self.common_fields(),
            "messages": chat_messages(request, self.cache_mark),
            self.endpoint.max_tokens_field: self.endpoint.max_tokens,
            "response_format": self.reply_format(
                request,
                as_json={"type": "json_object"},
                as_schema={"type": "json_schema", "json_schema": schema},
            ),
        }

    def parse(self, data: Json) -> WireReply:
        completion = _Completion.model_validate(data)
        counts = completion.usage
        usage = Usage(
            input_tokens=counts.prompt_tokens,
            cached_tokens=counts.prompt_tokens_details.cached_tokens,
            cache_write_tokens=counts.prompt_tokens_details.cache_write_tokens,
            # xAI leaves thinking out of the completion's count, and bills it all the same.
            output_tokens=max(counts.completion_tokens, counts.total_tokens - counts.prompt_tokens),
            thinking_tokens=counts.completion_tokens_details.reasoning_tokens,
        )
        if not completion.choices:
            return WireReply("", None, usage)
        choice = completion.choices[0]
        text, refusal = choice.message.content, choice.message.refusal
        if not isinstance(text, str):
            text = "".join(part.text for part in text if part.type == "text")
        stop = "refusal" if refusal else choice.finish_reason.lower() or "stop"
        return WireReply(text, stop, usage, refusal, choice.error)
