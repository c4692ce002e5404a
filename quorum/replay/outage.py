"""Tells a provider that fails on one change from a provider that would fail on them all."""

import asyncio
from collections.abc import Iterable

from quorum.batch.job import FinishedReview
from quorum.config.model import Config
from quorum.errors import QuorumError
from quorum.providers.endpoint import Endpoint
from quorum.providers.interface import ProviderError
from quorum.providers.probe import probe

_FEWEST_FAILURES = 5
_SECONDS_BETWEEN_PROBES = 2
# The provider was reached, took the key, and replied.
_SIGNS_OF_LIFE = ("invalid-response", "truncated", "refusal")


class OutageError(QuorumError):
    """No further change could be reviewed."""


class OutageWatch:
    """Sees each review end, and raises `OutageError` when there is no point in going on."""

    def __init__(self, config: Config, earlier: Iterable[FinishedReview], at_once: int) -> None:
        self._config = config
        self._has_worked = any(review.cost.requests for review in earlier)
        self._failures = 0
        # Failures come back sooner than answers, so all of the first few may be failures.
        self._most_failures = max(_FEWEST_FAILURES, at_once + 1)
        self._probing = asyncio.Lock()

    async def check(self, review: FinishedReview) -> None:
        if not review.failed_calls:
            self._has_worked |= bool(review.cost.requests)
            return
        async with self._probing:
            error = await self._outage()
            if error and error.transient:
                await asyncio.sleep(_SECONDS_BETWEEN_PROBES)
                error = await self._outage()
        if error:
            raise OutageError(f"The replay was stopped, because a test call failed too. {error}")
        self._failures += 1
        if not self._has_worked and self._failures >= self._most_failures:
            raise OutageError(
                f"The replay was stopped, because the models failed on all of the first "
                f"{self._failures} changes. {review.failed_calls[0].detail}"
            )

    async def _outage(self) -> ProviderError | None:
        """The failure of a provider that is needed, and that no fallback can stand in for."""
        providers = self._config.providers
        answers = dict(zip(providers, await probe(providers), strict=True))

        def failure(name: str) -> ProviderError | None:
            error, provider = answers[name], providers[name]
            if isinstance(error, str) or error.kind in _SIGNS_OF_LIFE:
                return None
            fallback = isinstance(provider, Endpoint) and error.fallback_cause and provider.fallback
            return failure(fallback) if fallback else error

        needed = [
            name
            for profile in self._config.profiles
            for name in (profile.finder, *(lens.provider for lens in profile.lenses))
        ]
        return next(filter(None, map(failure, needed)), None)
