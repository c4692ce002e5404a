"""Answers a request: from the answer cache, from a provider, or from that provider's fallbacks."""

from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Generic, NamedTuple, TypeVar

from quorum.providers.adapters.registry import open_adapter
from quorum.providers.cache import AnswerCache
from quorum.providers.client import Call, Client, limiter_for
from quorum.providers.endpoint import Endpoint
from quorum.providers.identity import declared_identity, provider_identity
from quorum.providers.interface import (
    FALLBACK_CAUSES,
    Exchange,
    FallbackCause,
    Origin,
    Provider,
    ProviderError,
    Reply,
    Request,
    Store,
    Usage,
)
from quorum.providers.limiter import AdaptiveLimiter
from quorum.providers.retry_policy import RetryPolicy

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Answer(Generic[T]):
    """A reply that could be read, and who gave it."""

    value: T
    usage: Usage
    """With the attempts that failed."""
    origin: Origin


class _Link(NamedTuple):
    """A provider at its place in a chain of fallbacks."""

    client: Client
    cache: AnswerCache

    def origin(self, reply: Reply, cause: FallbackCause | None) -> Origin:
        return Origin(self.client.name, reply.model or self.client.model_id, cause)


@dataclass(slots=True)
class _Question(Generic[T]):
    """One request on its way along the chain."""

    request: Request
    read: Callable[[Reply], T]
    is_sound: Callable[[T], bool]
    cause: FallbackCause | None
    """Why the first provider is not the one to answer."""
    exchanges: list[Exchange]
    answer: Answer[T] | None = None
    errors: list[ProviderError] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)

    @property
    def is_open(self) -> bool:
        return self.answer is None and all(error.fallback_cause for error in self.errors)

    def failed(self, error: ProviderError) -> None:
        self.errors.append(error)
        self.cause = self.cause or error.fallback_cause

    def outcome(self) -> Answer[T] | ProviderError:
        return replace(self.answer, usage=self.usage) if self.answer else _UnansweredError(self)


class _UnansweredError(ProviderError):
    """The last provider's failure, told together with those before it."""

    def __init__(self, question: _Question[T]) -> None:
        last = question.errors[-1]
        message = " Then its fallback, ".join(map(str, question.errors))
        super().__init__(last.kind, message, status=last.status, usage=question.usage)
        # The text under review can cause a refusal, which a fallback's outage must not excuse.
        self._outage = question.cause == "outage" and all(each.outage for each in question.errors)
        self._refused = question.cause == "refusal" or any(e.refused for e in question.errors)

    @property
    def outage(self) -> bool:
        return self._outage

    @property
    def refused(self) -> bool:
        return self._refused


class Model:
    """A provider as the rest of quorum asks it. `endpoint` is None for a provider object."""

    def __init__(
        self,
        name: str,
        provider: Provider,
        endpoint: Endpoint | None,
        store: Store | None,
        retry_policy: RetryPolicy | None = None,
        fallback: "Model | None" = None,
        limiter: AdaptiveLimiter | None = None,
    ) -> None:
        client = Client(name, provider, endpoint, retry_policy, limiter or limiter_for(endpoint))
        self._client = client
        self.name = name
        self.protocol: str = endpoint.protocol if endpoint else "custom"
        self.model_id = client.model_id
        self.identity = provider_identity(endpoint or provider)
        self.price = client.price
        self.concurrency = client.concurrency
        self.answers: Counter[Origin] = Counter()
        """Who answered what was asked of this provider, the answer cache included."""
        self._retry_policy = retry_policy
        own_store = store if endpoint or declared_identity(provider) else None
        self._chain: list[_Link] = [_Link(client, AnswerCache(own_store, self.identity))]
        for link in fallback._chain if fallback else ():
            identity = f"{self.identity} {link.cache.identity}"
            self._chain.append(_Link(link.client, replace(link.cache, identity=identity)))
        self._announced: set[tuple[str, FallbackCause]] = set()

    @property
    def usage(self) -> Usage:
        """Of this provider alone, whoever asked it."""
        return self._client.usage

    @property
    def has_cache(self) -> bool:
        return any(link.cache.store is not None for link in self._chain)

    def count_reuse(self, origin: Origin) -> None:
        """Of an answer that `recall` gave."""
        self.answers[origin] += 1
        self._chain_from(origin)[0].client.usage += Usage(reused=1)

    def room(self, request: Request) -> int | None:
        """How much the request could grow and still fit every fallback too. Negative when over."""
        rooms = (link.client.room(request) for link in self._chain)
        return min((room for room in rooms if room is not None), default=None)

    async def ask(
        self, request: Request, read: Callable[[Reply], T], *, caller: str = ""
    ) -> Answer[T]:
        """`read` turns the reply into a value, or raises `ProviderError` to reject it.

        Failures pause the provider for the same `caller` only, since prompts can cause them.
        """
        [outcome] = await self.ask_siblings([request], read, caller=caller)
        if isinstance(outcome, ProviderError):
            raise outcome
        return outcome

    async def ask_siblings(
        self,
        requests: Sequence[Request],
        read: Callable[[Reply], T],
        *,
        caller: str = "",
        is_sound: Callable[[T], bool] = lambda value: True,
        after: Origin | None = None,
        retry_cut_off: bool = False,
        logs: Sequence[list[Exchange]] = (),
    ) -> list[Answer[T] | ProviderError]:
        """Asks requests that share a prefix.

        A value that is not sound is returned, and stays out of the answer cache. `after` gave the
        conversation's last answer: what a provider refused once is not sent to it again.
        The exchanges of each request are added to its list in `logs`.
        """
        chain = self._chain_from(after)
        cause = after.cause if after else None
        questions = [
            _Question(request, read, is_sound, cause, log)
            for request, log in zip(requests, logs or [[] for _ in requests], strict=True)
        ]
        for question in questions:
            self._recall(question, chain)
        # A finding's votes and their later rounds all open with the same evidence.
        subject = requests[0].messages[0].content[: requests[0].shared_chars or None]
        for link in chain:
            asked = [question for question in questions if question.is_open]
            calls = []
            for question in asked:
                self._announce(link, question.cause)
                accept = partial(self._accept, question, link)
                request, log = question.request, question.exchanges
                calls.append(Call(request, read, accept, caller, subject, retry_cut_off, log))
            await link.client.send_siblings(calls)
            for question, call in zip(asked, calls, strict=True):
                question.usage += call.usage
                if call.error:
                    question.failed(call.error)
        return [question.outcome() for question in questions]

    def remember(self, request: Request, reply: Reply, origin: Origin) -> None:
        """Puts `reply` in the answer cache, as the answer that `origin` gave to `request`."""
        link = self._chain_from(origin)[0]
        model = None if origin.model == link.client.model_id else origin.model
        link.cache.put(request, replace(reply, model=model), origin.cause)

    def recall(self, request: Request) -> tuple[Reply, Origin] | None:
        """What `remember` has put in the answer cache."""
        for link in self._chain:
            if saved := link.cache.get(request):
                return saved[0], link.origin(*saved)
        return None

    def _chain_from(self, origin: Origin | None) -> list[_Link]:
        names = [link.client.name for link in self._chain]
        return self._chain[names.index(origin.provider) if origin else 0 :]

    def _recall(self, question: _Question[T], chain: Sequence[_Link]) -> None:
        """A fallback's saved answer comes before any call, so that a re-run has one verdict."""
        for link in chain:
            if not (saved := link.cache.get(question.request)):
                continue
            reply, cause = saved
            try:
                value = question.read(reply)
            except ProviderError:
                continue
            if question.is_sound(value):
                exchange = Exchange(link.client.name, question.request, reply, is_cached=True)
                question.exchanges.append(exchange)
                question.usage = Usage(reused=1)
                link.client.usage += question.usage
                self._settle(question, value, link.origin(reply, cause))
                return

    def _accept(self, question: _Question[T], link: _Link, reply: Reply, value: T) -> None:
        origin = link.origin(reply, question.cause)
        if question.is_sound(value):
            self.remember(question.request, reply, origin)
        self._settle(question, value, origin)

    def _settle(self, question: _Question[T], value: T, origin: Origin) -> None:
        question.answer = Answer(value, question.usage, origin)
        self.answers[origin] += 1

    def _announce(self, link: _Link, cause: FallbackCause | None) -> None:
        name = link.client.name
        if self._retry_policy and cause and (name, cause) not in self._announced:
            self._announced.add((name, cause))
            self._retry_policy.notify(
                f"Asking {name} in place of {self.name}, after {FALLBACK_CAUSES[cause]}."
            )


class Connections:
    """Open providers. The models that are made from them share each provider's concurrency."""

    def __init__(
        self, providers: Mapping[str, Provider], endpoints: Mapping[str, Endpoint]
    ) -> None:
        self._providers = providers
        self._endpoints = endpoints
        self._limiters = {name: limiter_for(endpoints.get(name)) for name in providers}

    def models(
        self, store: Store | None = None, retry_policy: RetryPolicy | None = None
    ) -> dict[str, Model]:
        """Without `retry_policy`, a failure gets a few quick retries, and no fallback is asked."""

        @cache
        def model(name: str) -> Model:
            provider, endpoint = self._providers[name], self._endpoints.get(name)
            spare = endpoint.fallback if endpoint and retry_policy else None
            fallback = model(spare) if spare else None
            return Model(
                name, provider, endpoint, store, retry_policy, fallback, self._limiters[name]
            )

        return {name: model(name) for name in self._providers}


@asynccontextmanager
async def open_connections(
    providers: Mapping[str, Endpoint | Provider],
) -> AsyncIterator[Connections]:
    """Nothing connects or starts until a request is sent."""
    async with AsyncExitStack() as stack:
        opened: dict[str, Provider] = {}
        endpoints = {}
        for name, provider in providers.items():
            if isinstance(provider, Endpoint):
                endpoints[name] = provider
                opened[name] = await stack.enter_async_context(open_adapter(provider))
            else:
                opened[name] = provider
        yield Connections(opened, endpoints)


@asynccontextmanager
async def open_models(
    providers: Mapping[str, Endpoint | Provider],
    store: Store | None = None,
    retry_policy: RetryPolicy | None = None,
) -> AsyncIterator[dict[str, Model]]:
    async with open_connections(providers) as connections:
        yield connections.models(store, retry_policy)
