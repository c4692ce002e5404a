"""One tiny call that shows whether a provider gives the structured replies that a review needs."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

from pydantic import BaseModel

from quorum.providers.credentials.vendors import VENDORS
from quorum.providers.endpoint import Endpoint
from quorum.providers.interface import Message, Provider, ProviderError, Request
from quorum.providers.model import Model, open_models
from quorum.providers.replies import closed_object, read_object

_REQUEST = Request(
    system='Reply with one JSON object and nothing else: {"ready": true}',
    messages=(Message("user", "Are you ready?"),),
    schema=closed_object(ready={"type": "boolean"}),
)


class _Ready(BaseModel):
    """The reply that the probe asks for."""

    ready: bool


async def probe(providers: Mapping[str, Endpoint | Provider]) -> list[str | ProviderError]:
    """For each provider, a line that says what answered, or what went wrong."""
    unretried = {
        name: replace(provider, retries=0) if isinstance(provider, Endpoint) else provider
        for name, provider in providers.items()
    }
    async with open_models(unretried) as models:
        return await asyncio.gather(*(_probe(models[name], providers[name]) for name in models))


async def _probe(model: Model, provider: Endpoint | Provider) -> str | ProviderError:
    try:
        await model.ask(_REQUEST, lambda reply: read_object(reply, _Ready))
    except ProviderError as error:
        return error
    line = f"{model.name}: {model.model_id} answers over {model.protocol}"
    if isinstance(provider, Endpoint) and (sign_in := provider.sign_in):
        line += f", signed in to {VENDORS[sign_in.vendor].title} ({sign_in.method})"
    return line
