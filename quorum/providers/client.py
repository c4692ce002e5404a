"""Calls one provider, with the size guard, throttling, a deadline, retries and redaction."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from quorum.providers.endpoint import (
    DEFAULT_CONCURRENCY,
    DEFAULT_RETRIES,
    DEFAULT_TIMEOUT_SECONDS,
    Endpoint,
)
from quorum.providers.interface import Exchange, Provider, ProviderError, Reply, Request, Usage
from quorum.providers.limiter import AdaptiveLimiter, Slot
from quorum.providers.retries import Breaker, FixedRetries
from quorum.providers.retry_policy import Health, RetryPolicy, Waits, now
from quorum.providers.size import request_size
from quorum.providers.text import Redactor, well_formed

T = TypeVar("T")

_REMINDER = "\n\nAttempt {}: reply with the JSON object alone."
_BE_BRIEF = "\n\nYour last reply ran out of room. Think less, and keep this one short."
_OVERLOADED = (503, 529)
_SECONDS_BETWEEN_NOTICES = 10


@dataclass(slots=True)
class Call(Generic[T]):
    """One request to one provider, over all of its attempts."""

    request: Request
    read: Callable[[Reply], T]
    accept: Callable[[Reply, T], None]
    """Takes the reply that `read` could use, as soon as it is there."""
    caller: str
    subject: Hashable
    """The same for requests whose content could make them fail together."""
    retry_cut_off: bool
    exchanges: list[Exchange]
    """Each attempt is added to it."""
    was_cut_off: bool = False
    rejected: int = 0
    """The replies so far that could not be used."""
    usage: Usage = field(default_factory=Usage)
    error: ProviderError | None = None
    """Set if it ended without an answer."""


def limiter_for(endpoint: Endpoint | None) -> AdaptiveLimiter:
    return AdaptiveLimiter(endpoint.concurrency if endpoint else DEFAULT_CONCURRENCY)


class Client:
    """Sends calls to one provider until each has an answer or has failed for good.

    `endpoint` is None for a provider object, which checks the size of its own requests.
    """

    def __init__(
        self,
        name: str,
        provider: Provider,
        endpoint: Endpoint | None,
        retry_policy: RetryPolicy | None,
        limiter: AdaptiveLimiter,
    ) -> None:
        self.name = name
        self.model_id = endpoint.model if endpoint else type(provider).__name__
        self.price = endpoint.price if endpoint else None
        self.concurrency = limiter.most
        self.usage = Usage()
        self._provider = provider
        self._endpoint = endpoint
        self._limiter = limiter
        self._retries = endpoint.retries if endpoint else None
        self._has_fallback = bool(endpoint and endpoint.fallback)
        self._retry_policy = retry_policy
        self._health = Health()
        self._timeout = endpoint.timeout_seconds if endpoint else DEFAULT_TIMEOUT_SECONDS
        self._breakers: defaultdict[str, Breaker] = defaultdict(Breaker)
        self._redactor = Redactor(endpoint)
        self._next_notice = -math.inf

    def room(self, request: Request) -> int | None:
        """How much the request could grow and still pass the size guard. Negative when over."""
        if self._endpoint is None:
            return None
        return self._endpoint.context_tokens - request_size(request, self._endpoint)

    async def send_siblings(self, calls: Sequence[Call[T]]) -> None:
        """Orders requests that share a prefix so that the provider reads that prefix once."""
        for call in calls:
            call.error = self._too_large(call.request)
        fitting = [call for call in calls if call.error is None]
        # A one-slot server forgets the prefix as soon as any other request reaches it.
        ahead = len(fitting) if self._limiter.most == 1 else 1
        await self._send_in_turn(fitting[:ahead])
        if rest := fitting[ahead:]:
            async with asyncio.TaskGroup() as group:
                for call in rest:
                    group.create_task(self._send_in_turn([call]))

    def _too_large(self, request: Request) -> ProviderError | None:
        room = self.room(request)
        if room is None or room >= 0:
            return None
        return ProviderError(
            "too-large",
            f"{self.name}: the request may be up to {-room:,} tokens too large for the context "
            "window, so it was not sent. Raise contextTokens if the model has more, "
            "or lower maxTokens.",
        )

    async def _send_in_turn(self, calls: list[Call[T]]) -> None:
        with Slot(self._limiter) as slot:
            for call in calls:
                if error := await self._send(call, slot):
                    call.error = self._redacted(error)

    async def _send(self, call: Call[T], slot: Slot) -> ProviderError | None:
        breaker = self._breakers[call.caller]
        retries = FixedRetries(DEFAULT_RETRIES if self._retries is None else self._retries)
        waits = None
        if self._retry_policy and self._retries is None:
            waits = Waits(self._retry_policy, self._health, has_fallback=self._has_fallback)
        while True:
            await slot.hold()
            if paused := breaker.refusal():
                return paused
            if waits:
                waits.sending()
            error = await self._attempt(call, retries)
            if error is None:
                return None
            if error.kind == "truncated" and call.retry_cut_off and not call.was_cut_off:
                call.was_cut_off = True
                continue
            wait = (waits if waits and error.transient else retries).wait_after(error)
            if wait is None:
                breaker.failed(error, call.subject)
                if waits and waits.gives_up_on_provider(error):
                    # Each look at whether it is back could cost another timeout.
                    breaker.pause(error, math.inf)
                return error
            if error.transient:
                self._announce(error, wait)
            await asyncio.sleep(wait)

    async def _attempt(self, call: Call[T], retries: FixedRetries) -> ProviderError | None:
        exchange = Exchange(self.name, self._next_request(call))
        call.exchanges.append(exchange)
        try:
            reply = exchange.reply = await self._exchange(exchange.request, call, retries)
            value = call.read(reply)
        except ProviderError as error:
            exchange.error = str(self._redacted(error))
            call.rejected += error.kind == "invalid-response"
            return error
        call.accept(reply, value)
        return None

    async def _exchange(self, request: Request, call: Call[T], retries: FixedRetries) -> Reply:
        limit, crowded = self._limiter.limit, self._limiter.taken > 1
        try:
            reply = await self._complete(request)
        except ProviderError as error:
            self._count(call, error.usage)
            self._health.failed(error)
            if error.kind == "http" and error.status == 429:
                self._limiter.throttled(limit)
                if crowded:
                    retries.discount_attempt(at_most=self._limiter.most.bit_length())
            elif self._retry_policy and error.kind == "http" and error.status in _OVERLOADED:
                self._limiter.overloaded(limit)
            raise
        self._limiter.answered()
        self._health.answered()
        self._breakers[call.caller].answered()
        text = well_formed(self._redactor.reply(reply.text))
        model = reply.model and self._redactor.quote(reply.model)
        return Reply(text, self._count(call, reply.usage), reply.truncated, model)

    def _next_request(self, call: Call[T]) -> Request:
        """A model at temperature 0, or a server that replays, would repeat a rejected reply."""
        request = call.request
        note = _BE_BRIEF if call.was_cut_off else ""
        if call.rejected and request.schema is not None:
            note += _REMINDER.format(call.rejected + 1)
        if not note:
            return request
        *earlier, last = request.messages
        reminded = replace(request, messages=(*earlier, replace(last, content=last.content + note)))
        return request if self._too_large(reminded) else reminded

    def _announce(self, error: ProviderError, wait: float) -> None:
        """One notice stands for all the requests that wait at the time."""
        if self._retry_policy is None or now() < self._next_notice:
            return
        self._next_notice = now() + max(wait, _SECONDS_BETWEEN_NOTICES)
        if error.kind == "http":
            reason = f"it answered HTTP {error.status}"
            if error.status == 429:
                reason += ", a rate limit"
        else:
            reason = "the connection failed" if error.kind == "network" else "it timed out"
        self._retry_policy.notify(f"Waiting {math.ceil(wait)} s for {self.name}: {reason}.")

    def _redacted(self, error: ProviderError) -> ProviderError:
        server_message = self._redactor.quote(error.server_message)
        message = f"{self.name}: {error}" + (f" ({server_message})" if server_message else "")
        return ProviderError(
            error.kind, message, status=error.status, retry=error.retry, retired=error.retired
        )

    async def _complete(self, request: Request) -> Reply:
        deadline = asyncio.timeout(self._timeout)
        try:
            async with deadline:
                reply: object = await self._provider.complete(request)
        except ProviderError:
            raise
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            # A cancellation that nobody asked for would end the caller's task without an error.
            task = asyncio.current_task()
            if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
                raise
            if deadline.expired():
                message = f"no answer within {self._timeout:g} s. Raise timeoutSeconds."
                if not self._health.has_responded:
                    message += " It has not responded once, so first check that the server works."
                raise ProviderError("timeout", message) from None
            # Its message could hold anything, a key included.
            raise ProviderError("process", f"the call raised {type(error).__name__}.") from None
        if not (isinstance(reply, Reply) and isinstance(reply.text, str)):
            raise ProviderError("unsupported", "complete() must return a Reply that holds text.")
        return reply

    def _count(self, call: Call[T], usage: Usage) -> Usage:
        cached, cost = min(usage.cached_tokens, usage.input_tokens), usage.cost_usd
        cache_writes = min(usage.cache_write_tokens, usage.input_tokens - cached)
        # A reply that counts no tokens has an unknown cost, not a cost of zero.
        if self.price and (usage.input_tokens or usage.output_tokens):
            cost = self.price.cost(usage.input_tokens, cached, usage.output_tokens, cache_writes)
        usage = replace(
            usage, cached_tokens=cached, cache_write_tokens=cache_writes, cost_usd=cost, requests=1
        )
        call.usage += usage
        self.usage += usage
        return usage
