"""Finds a protocol's adapter, and imports no other."""

import importlib
from contextlib import aclosing
from typing import Protocol

from quorum.providers.adapters.default_limit import DefaultLimitAdapter
from quorum.providers.endpoint import Endpoint, WireProtocol
from quorum.providers.interface import Provider

_MODULES: dict[WireProtocol, str] = {
    "openai-compatible": "openai",
    "openai-responses": "responses",
    "ollama": "ollama",
    "anthropic": "anthropic",
    "gemini": "gemini",
    "claude-code": "claude_code",
}


class Adapter(Provider, Protocol):
    """A provider that holds connections, and so must be closed."""

    async def aclose(self) -> None: ...


def open_adapter(endpoint: Endpoint) -> "aclosing[Adapter]":
    module = importlib.import_module(f"{__package__}.{_MODULES[endpoint.protocol]}")
    if endpoint.max_tokens_is_default:
        return aclosing(DefaultLimitAdapter(module.Adapter, endpoint))
    return aclosing(module.Adapter(endpoint))
