"""What it means to ask a model, whatever the wire format."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

from quorum.errors import QuorumError

MAX_REPLY_BYTES = 16 * 1024 * 1024

_TIMEOUT_STATUSES = (408, 504, 524)  # the last is Cloudflare's


@dataclass(frozen=True, slots=True)
class Message:
    """One turn of a conversation."""

    role: Literal["user", "assistant"]
    content: str


@dataclass(frozen=True, slots=True)
class Request:
    """What a provider is asked: instructions, a conversation and the shape of the reply."""

    system: str
    messages: tuple[Message, ...]
    schema: Mapping[str, Any] | None = None
    """The JSON Schema of the reply, or None for free text."""
    shared_chars: int | None = None
    """Other requests repeat the system text and this many leading characters of the first message.

    None marks a one-off request, which must not pay for a cache write.
    """
    may_continue: bool = False
    """A later request may repeat all of these messages, and add to them."""


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens, counted the same way for every vendor."""

    input_tokens: int = 0
    """All input, with what was read from or written to the vendor's cache."""
    cached_tokens: int = 0
    output_tokens: int = 0
    """All output, with thinking."""
    thinking_tokens: int | None = None
    cache_write_tokens: int = 0
    cost_usd: Decimal | None = None
    requests: int = 0
    reused: int = 0
    """Requests that the answer cache made unnecessary."""

    def __add__(self, other: "Usage") -> "Usage":
        def known_sum(name: str) -> Any:
            known = [n for n in (getattr(self, name), getattr(other, name)) if n is not None]
            return sum(known) if known else None

        return Usage(*map(known_sum, self.__slots__))


@dataclass(frozen=True, slots=True)
class Reply:
    """What a provider answers."""

    text: str
    usage: Usage = Usage()
    truncated: bool = False
    """The model stopped at its reply limit."""
    model: str | None = None
    """The model that answered, where the provider chooses it."""


@dataclass(slots=True)
class Exchange:
    """One attempt at a request, for a transcript. It is filled in when the attempt ends."""

    provider: str
    request: Request
    reply: Reply | None = None
    error: str | None = None
    is_cached: bool = False


ErrorKind = Literal[
    "http",
    "network",
    "timeout",
    "refusal",
    "truncated",
    "invalid-response",
    "too-large",
    "process",
    "unsupported",
    "quota",
]


FallbackCause = Literal["refusal", "outage", "timeout", "quota", "retired", "invalid-response"]
FALLBACK_CAUSES: Mapping[FallbackCause, str] = {
    "refusal": "a refusal",
    "outage": "an outage",
    "timeout": "a timeout",
    "quota": "a spent quota",
    "retired": "the server found no such model",
    "invalid-response": "replies that could not be used",
}


class Origin(NamedTuple):
    """Who gave an answer."""

    provider: str
    model: str
    cause: FallbackCause | None = None
    """Set when `provider` is a fallback: why the one that was asked first did not answer."""


class ProviderError(QuorumError):
    """A call that gave no usable answer.

    `server_message` is the other side's own text, which is shown only once its secrets are removed.
    `retry` overrules the usual choice for this kind of failure; `retry_after` is in seconds.
    `retired` says that the server has no such model.
    """

    def __init__(
        self,
        kind: ErrorKind,
        message: str,
        *,
        status: int | None = None,
        usage: Usage | None = None,
        server_message: str = "",
        retry: bool | None = None,
        retry_after: float | None = None,
        retired: bool = False,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.status = status
        self.usage = usage or Usage()
        self.server_message = server_message
        self.retry = retry
        self.retry_after = retry_after
        self.retired = retired or status in (404, 410)

    @property
    def transient(self) -> bool:
        """The service failed to answer, and may answer the same request later."""
        if self.kind == "http" and self.status is not None:
            return self.status in (408, 409, 429) or self.status >= 500
        return self.kind in ("network", "timeout")

    @property
    def outage(self) -> bool:
        """Transient, but not out of time: the text under review can keep a model thinking."""
        return self.transient and self.kind != "timeout" and self.status not in _TIMEOUT_STATUSES

    @property
    def refused(self) -> bool:
        """By any of the providers that were asked."""
        return self.kind == "refusal"

    @property
    def fallback_cause(self) -> FallbackCause | None:
        """None for a failure that a fallback must not hide, such as a bad key."""
        if self.kind == "refusal" or self.kind == "quota":
            return self.kind
        # A refusal in words looks like any other reply that is not the object asked for.
        if self.kind == "invalid-response" and self.retry is not False:
            return self.kind
        if self.transient:
            return "outage" if self.outage else "timeout"
        return "retired" if self.retired else None


@runtime_checkable
class Provider(Protocol):
    """Anything that answers a request. Raise `ProviderError` when the call fails.

    Its answers are cached only if it has an `identity`: a string that changes whenever they may.
    """

    async def complete(self, request: Request) -> Reply: ...


class Store(Protocol):
    """Text kept between runs. It never raises: whatever cannot be read or trusted is a miss."""

    def get(self, key: str) -> str | None: ...

    def put(self, key: str, value: str, *, priority: float) -> None:
        """When room runs out, entries of higher `priority` stay: tokens saved, or infinity."""


@runtime_checkable
class Receipts(Protocol):
    """A `Store` that also wants to know what each answer cost."""

    def keep_receipt(self, key: str, provider: str, usage: Usage) -> None:
        """`provider` is the identity of the one that answered."""
