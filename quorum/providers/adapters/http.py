"""What the adapters that post JSON have in common."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar
from urllib.parse import urlsplit

import httpx
from pydantic import ValidationError
from pydantic_core import from_json

from quorum._version import __version__
from quorum.providers.adapters.failures import http_failure, status_in
from quorum.providers.adapters.transport import Transport
from quorum.providers.adapters.wire import Endings, WireReply
from quorum.providers.endpoint import Endpoint
from quorum.providers.interface import Message, ProviderError, Reply, Request
from quorum.providers.text import well_formed

if TYPE_CHECKING:
    from quorum.providers.adapters.signed_in import SignedInTransport

T = TypeVar("T")
Json = dict[str, Any]

_HEADERS = {
    "accept": "application/json",
    "accept-encoding": "gzip",
    "content-type": "application/json",
    "user-agent": f"quorum/{__version__}",
}


class HttpAdapter(ABC):
    """Posts a request and checks the reply. A subclass gives the path and the two formats."""

    endings: ClassVar[Endings]
    headers: ClassVar[Mapping[str, str]] = {}

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        headers = {**_HEADERS, **self.headers}
        headers |= {name.lower(): value for name, value in endpoint.headers.items()}
        if endpoint.api_key and (header := endpoint.key_header):
            headers[header.name.lower()] = header.prefix + endpoint.api_key
        url = httpx.URL(endpoint.base_url + self.path(), params=dict(endpoint.query) or None)
        self._transport = _transport(url, headers, endpoint)

    @abstractmethod
    def path(self) -> str:
        """What follows the base URL."""

    @abstractmethod
    def body(self, request: Request) -> Json:
        """The request in this format. Fields that are None are left out."""

    @abstractmethod
    def parse(self, data: Json) -> WireReply:
        """Raises `ValidationError` when `data` is in some other format."""

    def payload(self, request: Request) -> Json:
        if self.endpoint.system_prompt == "inline":
            request = _with_system_inline(request)
        return _merged(present(self.body(request)), self.endpoint.extra_body)

    async def complete(self, request: Request) -> Reply:
        payload = json.dumps(self.payload(request), ensure_ascii=False, default=dict)
        response = await self._transport.post(well_formed(payload).encode())
        data = _object_in(response.body)
        if not 200 <= response.status < 300:
            error = data.get("error") or data or response.body.decode(errors="replace")
            raise http_failure(response.status, error, response.headers)
        try:
            parsed = self.parse(data)
        except ValidationError:
            message = f"the reply is not in the {self.endpoint.protocol} format. Check baseUrl."
            raise ProviderError("invalid-response", message) from None
        if error := data.get("error") or parsed.error:
            failure = http_failure(status_in(error), error, response.headers)
            failure.usage = parsed.usage
            raise failure
        return parsed.reply(self.endings)

    async def aclose(self) -> None:
        await self._transport.aclose()

    def version_path(self, version: str) -> str:
        """Nothing when the base URL names a version itself, as a cloud's or a gateway's may."""
        return "" if re.search(r"/v\d\w*$", urlsplit(self.endpoint.base_url).path) else version

    def reply_format(self, request: Request, *, as_json: T, as_schema: T) -> T | None:
        mode = "prompt" if request.schema is None else self.endpoint.structured_output
        return {"json": as_json, "schema": as_schema}.get(mode)


def _transport(
    url: httpx.URL, headers: Mapping[str, str], endpoint: Endpoint
) -> "Transport | SignedInTransport":
    if endpoint.sign_in is None:
        return Transport(url, headers)
    from quorum.providers.adapters.signed_in import SignedInTransport

    return SignedInTransport(url, headers, endpoint.sign_in)


def present(fields: Json) -> Json:
    """Servers may reject a null where they accept an absent field."""
    return {name: value for name, value in fields.items() if value is not None}


def chat_messages(
    request: Request, mark: Json | None = None, text_type: str = "text"
) -> list[Json]:
    """The system text, then the turns. `mark` goes on each text block that ends a shared prefix."""
    system: list[Json] = [{"role": "system", "content": request.system}] if request.system else []
    turns: list[Json] = [{"role": m.role, "content": m.content} for m in request.messages]
    if mark is None:
        return system + turns
    if request.shared_chars is not None:
        text = turns[0]["content"]
        shared, rest = text[: request.shared_chars], text[request.shared_chars :]
        # A block of nothing but white space is refused.
        if shared.strip() and rest.strip():
            turns[0]["content"] = [_block(shared, text_type) | mark, _block(rest, text_type)]
        elif shared.strip():
            _mark_end(turns[0], mark, text_type)
        elif system:
            _mark_end(system[0], mark, text_type)
    if request.may_continue:
        _mark_end(turns[-1], mark, text_type)
    return system + turns


def _mark_end(message: Json, mark: Json, text_type: str) -> None:
    if isinstance(message["content"], str):
        message["content"] = [_block(message["content"], text_type)]
    message["content"][-1] |= mark


def _block(text: str, text_type: str) -> Json:
    return {"type": text_type, "text": text}


def _with_system_inline(request: Request) -> Request:
    if not request.system:
        return request
    first, *later = request.messages
    lead = f"{request.system}\n\n"
    shared = request.shared_chars
    if shared is not None:
        shared += len(lead)
    messages = (Message(first.role, lead + first.content), *later)
    return replace(request, system="", messages=messages, shared_chars=shared)


def _merged(base: Mapping[str, Any], extra: Mapping[str, Any]) -> Json:
    merged = dict(base)
    for name, value in extra.items():
        nested = isinstance(value, Mapping) and isinstance(merged.get(name), Mapping)
        merged[name] = _merged(merged[name], value) if nested else value
    return merged


def _object_in(body: bytes) -> Json:
    try:
        data = from_json(body)
    except ValueError:
        return {}
    return data if isinstance(data, dict) else {}
