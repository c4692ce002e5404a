"""Holds a review to its limits on tokens, money and time."""

import asyncio
from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import asynccontextmanager
from decimal import Decimal

from quorum.config.model import Limits
from quorum.providers.interface import Usage
from quorum.providers.model import Model
from quorum.providers.retry_policy import now
from quorum.review import result

# Generous on purpose: a plan is refused only when it cannot fit, and spending is checked anyway.
BYTES_PER_TOKEN = 4


class Budget:
    """Counts what the whole review spends, and cancels it when a limit is passed."""

    def __init__(self, models: Collection[Model], limits: Limits) -> None:
        self.stopped: str | None = None
        """Why the review was cut short."""
        self.lookups = 0
        self._limits = limits
        self._requests_open = 0
        self._models = models
        self._deadline: asyncio.Timeout | None = None
        self._ends_at: float | None = None

    def refusal(self, requests: Iterable[tuple[Model, int]], most_parts: int) -> str | None:
        """Why finder requests of these sizes, in bytes, are not worth starting."""
        tokens, cost = 0, Decimal(0)
        for model, size in requests:
            tokens += size // BYTES_PER_TOKEN
            cost += model.price.cost(size // BYTES_PER_TOKEN, 0, 0) if model.price else 0
        excess = self._excess(tokens, cost)
        if self._limits.parts is not None and most_parts > self._limits.parts:
            excess = f"{most_parts} parts, and limits.parts is {self._limits.parts}"
        return excess and (
            f"The review was not started: it needs at least {excess}. "
            "Raise the limit, exclude generated files or split the change."
        )

    @asynccontextmanager
    async def enforcing(self) -> AsyncIterator[None]:
        """Cancels the work inside when time or money runs out, and records why."""
        minutes = self._limits.review_minutes
        if minutes and self._ends_at is None:
            self._ends_at = now() + minutes * 60
        try:
            async with asyncio.timeout_at(self._ends_at) as self._deadline:
                yield
        except TimeoutError:
            self.stopped = self.stopped or (
                f"The review was stopped after {minutes:g} minutes. Raise limits.reviewMinutes."
            )

    @asynccontextmanager
    async def spending(self) -> AsyncIterator[None]:
        """Goes around every request. A review whose last answer passes a limit is still whole."""
        self._stop_if_spent()
        await asyncio.sleep(0)  # A stop takes effect here, before the request is paid for.
        self._requests_open += 1
        try:
            yield
        finally:
            self._requests_open -= 1
        if self._requests_open:
            self._stop_if_spent()

    def _stop_if_spent(self) -> None:
        usage = self.usage()
        excess = self._excess(usage.input_tokens + usage.output_tokens, usage.cost_usd or 0)
        if excess and not self.stopped and self._deadline and not self._deadline.expired():
            self.stopped = f"The review was stopped: it used {excess}. Raise the limit."
            self._deadline.reschedule(0)

    def usage(self) -> result.Usage:
        total = sum((model.usage for model in self._models), Usage())
        return result.Usage(
            requests=total.requests,
            reused=total.reused,
            lookups=self.lookups,
            input_tokens=total.input_tokens,
            cached_tokens=total.cached_tokens,
            output_tokens=total.output_tokens,
            cost_usd=None if total.cost_usd is None else float(total.cost_usd),
        )

    def _excess(self, tokens: int, cost: Decimal | float) -> str | None:
        most_tokens, most_usd = self._limits.review_tokens, self._limits.review_usd
        if most_tokens is not None and tokens > most_tokens:
            return f"{tokens:,} tokens, and limits.reviewTokens is {most_tokens:,}"
        if most_usd is not None and cost > most_usd:
            return f"${cost:.4f}, and limits.reviewUsd is ${most_usd}"
        return None
