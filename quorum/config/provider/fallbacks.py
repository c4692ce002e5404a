"""Checks the chains of providers that `fallback` makes."""

from collections.abc import Iterable, Mapping

from quorum.config.problems import Problems
from quorum.config.provider.partial import PartialProvider
from quorum.config.provider.table import ProviderTable
from quorum.providers.endpoint import Endpoint
from quorum.providers.interface import Provider

# A window of this size holds a whole part, its surroundings and a round of look-ups.
_ROOMY_TOKENS = 100_000


def check_fallbacks(table: ProviderTable, problems: Problems) -> None:
    for name, provider in table.providers.items():
        if not isinstance(provider, PartialProvider):
            continue
        where, fallback = provider.where("fallback"), provider.settings.fallback
        table.check_name(where, fallback, problems)
        chain = _chain(name, table)
        if fallback == name:
            problems.add(where, "must name another provider")
        elif _fallback_of(chain[-1], table) == name:
            circle = ", ".join([*chain, name])
            problems.add(where, f"leads in a circle ({circle}): take one fallback out")


def with_fallbacks(names: Iterable[str | None], table: ProviderTable) -> set[str | None]:
    return {each for name in names if name for each in _chain(name, table)}


def warn_of_small_fallbacks(
    providers: Mapping[str, Endpoint | Provider], problems: Problems
) -> None:
    endpoints = {name: each for name, each in providers.items() if isinstance(each, Endpoint)}
    for name, endpoint in endpoints.items():
        fallback = endpoints.get(endpoint.fallback or "")
        if fallback and 0 < fallback.context_tokens < min(endpoint.context_tokens, _ROOMY_TOKENS):
            problems.warn(
                f"providers.{endpoint.fallback}.contextTokens",
                f"is small, and every request to {name} is cut to fit this fallback too,"
                " so both are shown less code at a time",
            )


def _chain(name: str, table: ProviderTable) -> list[str]:
    """The provider and its fallbacks, each once."""
    chain = [name]
    while (fallback := _fallback_of(chain[-1], table)) and fallback not in chain:
        chain.append(fallback)
    return chain


def _fallback_of(name: str, table: ProviderTable) -> str | None:
    provider = table.providers.get(name)
    return provider.settings.fallback if isinstance(provider, PartialProvider) else None
