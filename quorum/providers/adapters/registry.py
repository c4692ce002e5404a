"""Finds a protocol's adapter, and imports no other."""

import importlib
import sys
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
    # httpx imports its own optional command line, and with it rich and pygments, which is more
    # than half of its import time. None marks the module as absent, which httpx expects.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    module = importlib.import_module(f"{__package__}.{_MODULES[endpoint.protocol]}")
    if endpoint.max_tokens_is_default:
        return aclosing(DefaultLimitAdapter(module.Adapter, endpoint))
    return aclosing(module.Adapter(endpoint))
