"""Ollama's own API, which unlike its /v1 can be told the context size and to refuse an overflow."""

from typing import ClassVar

from quorum.providers.adapters.http import HttpAdapter, Json, chat_messages, present
from quorum.providers.adapters.wire import Count, Endings, Wire, WireReply
from quorum.providers.interface import Request, Usage


class _Message(Wire):
    content: str = ""


class _Chat(Wire):
    """The body of a reply."""

    message: _Message = _Message.model_construct()
    done: bool = False
    done_reason: str = "stop"
    prompt_eval_count: Count = 0
    eval_count: Count = 0


class Adapter(HttpAdapter):
    """Speaks `/api/chat`."""

    endings: ClassVar[Endings] = {"stop": "complete", "length": "truncated"}

    def path(self) -> str:
        return "/api/chat"

    def body(self, request: Request) -> Json:
        options = {
            "num_ctx": self.endpoint.context_tokens,
            "num_predict": self.endpoint.max_tokens,
            "temperature": self.endpoint.temperature,
        }
        return {
            "model": self.endpoint.model,
            "messages": chat_messages(request),
            "stream": False,
            # By default Ollama drops what does not fit, and answers as if it had read it.
            "truncate": False,
            "shift": False,
            "format": self.reply_format(request, as_json="json", as_schema=request.schema),
            "options": present(options),
        }

    def parse(self, data: Json) -> WireReply:
        chat = _Chat.model_validate(data)
        usage = Usage(input_tokens=chat.prompt_eval_count, output_tokens=chat.eval_count)
        return WireReply(chat.message.content, chat.done_reason if chat.done else None, usage)
