"""Drops a preset's reply limit for a model that cannot take it."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from quorum.providers.endpoint import Endpoint
from quorum.providers.interface import ProviderError, Reply, Request

if TYPE_CHECKING:
    from quorum.providers.adapters.registry import Adapter


class DefaultLimitAdapter:
    """Sends a request again without the reply limit when the server may have refused that.

    Servers word that refusal in many ways, so the test is whether they answer without it.
    """

    def __init__(self, adapter_for: "Callable[[Endpoint], Adapter]", endpoint: Endpoint) -> None:
        self._limited = adapter_for(endpoint)
        self._unlimited = adapter_for(replace(endpoint, max_tokens=None))
        self._refuses_limit = False

    async def complete(self, request: Request) -> Reply:
        if not self._refuses_limit:
            try:
                return await self._limited.complete(request)
            except ProviderError as error:
                if not _may_be_about_the_limit(error):
                    raise
        reply = await self._unlimited.complete(request)
        self._refuses_limit = True
        return reply

    async def aclose(self) -> None:
        await self._limited.aclose()
        await self._unlimited.aclose()


def _may_be_about_the_limit(error: ProviderError) -> bool:
    """Some servers count the limit toward the window, or toward the tokens of a minute."""
    is_rejected = error.kind == "http" and error.status in (400, 422) and not error.retired
    return is_rejected or error.kind == "too-large"
