"""Adds up what reviews cost, with the answers that were paid for earlier."""

from collections.abc import Iterable
from dataclasses import replace

from pydantic import TypeAdapter

from quorum.config.model import Config
from quorum.providers import interface
from quorum.providers.endpoint import Endpoint
from quorum.providers.identity import provider_identity
from quorum.review.result import Usage

_COUNTS = ("requests", "reused", "lookups", "input_tokens", "cached_tokens", "output_tokens")
_RECEIPT = TypeAdapter(tuple[str, interface.Usage])


def total(usages: Iterable[Usage]) -> Usage:
    parts = list(usages)
    costs = [usage.cost_usd for usage in parts if usage.cost_usd is not None]
    sums = {name: sum(getattr(usage, name) for usage in parts) for name in _COUNTS}
    return Usage(**sums, cost_usd=sum(costs) if costs else None)


class PricedAnswers:
    """The answer cache as one review uses it. It counts what the reused answers once cost."""

    def __init__(self, store: interface.Store, config: Config) -> None:
        self._store = store
        endpoints = (each for each in config.providers.values() if isinstance(each, Endpoint))
        self._prices = {provider_identity(each): each.price for each in endpoints if each.price}
        self._reused: dict[str, interface.Usage] = {}

    def get(self, key: str) -> str | None:
        answer = self._store.get(key)
        if answer is not None and (receipt := self._store.get(f"receipt {key}")):
            self._reused[key] = self._at_todays_price(*_RECEIPT.validate_json(receipt))
        return answer

    def put(self, key: str, value: str, *, priority: float) -> None:
        self._store.put(key, value, priority=priority)

    def keep_receipt(self, key: str, provider: str, usage: interface.Usage) -> None:
        self._store.put(
            f"receipt {key}", _RECEIPT.dump_json((provider, usage)).decode(), priority=1
        )

    def whole_cost(self, spent: Usage) -> Usage:
        """What a review that `spent` this much would have cost with an empty cache."""
        saved = sum(self._reused.values(), interface.Usage())
        earlier = Usage(
            requests=spent.reused,
            input_tokens=saved.input_tokens,
            cached_tokens=saved.cached_tokens,
            output_tokens=saved.output_tokens,
            cost_usd=None if saved.cost_usd is None else float(saved.cost_usd),
        )
        return total([spent, earlier]).model_copy(update={"reused": 0})

    def _at_todays_price(self, provider: str, used: interface.Usage) -> interface.Usage:
        """A price is often set only once a first run has shown that there is none."""
        price = self._prices.get(provider)
        if price is None or not (used.input_tokens or used.output_tokens):
            return used
        tokens = used.input_tokens, used.cached_tokens, used.output_tokens, used.cache_write_tokens
        return replace(used, cost_usd=price.cost(*tokens))
