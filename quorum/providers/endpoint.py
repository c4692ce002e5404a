"""A provider defined as data, with its preset, defaults and key already applied."""

import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from quorum.providers.credentials.sign_in import SignIn

WireProtocol = Literal[
    "openai-compatible", "openai-responses", "anthropic", "gemini", "ollama", "claude-code"
]
VendorName = Literal["aws", "google", "entra", "anthropic", "openai"]

DEFAULT_REPLY_TOKENS = 16_000
DEFAULT_CONCURRENCY = 32
DEFAULT_TIMEOUT_SECONDS = 600
DEFAULT_RETRIES = 2


@dataclass(frozen=True, slots=True)
class KeyHeader:
    """The header that carries an API key, and what goes before the key."""

    name: str
    prefix: str = ""


@dataclass(frozen=True, slots=True)
class Price:
    """USD per million tokens."""

    input: Decimal
    cached_input: Decimal
    output: Decimal
    cache_write: Decimal

    def cost(
        self, input_tokens: int, cached: int, output_tokens: int, cache_writes: int = 0
    ) -> Decimal:
        """`cached` and `cache_writes` are the input tokens read from and written to a cache."""
        fresh = (input_tokens - cached - cache_writes) * self.input
        caching = cached * self.cached_input + cache_writes * self.cache_write
        return (fresh + caching + output_tokens * self.output) / 10**6


@dataclass(frozen=True, slots=True, kw_only=True)
class Endpoint:
    """Everything that it takes to call one model. Secrets are left out of its `repr`."""

    protocol: WireProtocol
    model: str
    context_tokens: int
    preset: str | None = None
    base_url: str = field(default="", repr=False)
    """Without a trailing slash. Empty for claude-code."""
    api_key: str | None = field(default=None, repr=False)
    key_header: KeyHeader | None = KeyHeader("authorization", "Bearer ")
    sign_in: "SignIn | None" = None
    """Takes the place of `api_key`."""
    safety_identifier: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    query: Mapping[str, str] = field(default_factory=dict, repr=False)
    extra_body: Mapping[str, Any] = field(default_factory=dict, repr=False)
    structured_output: Literal["prompt", "json", "schema"] = "json"
    temperature: float | None = None
    max_tokens: int | None = None
    max_tokens_is_default: bool = False
    """The preset chose it, so it is left out for a model that refuses it."""
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    system_prompt: Literal["native", "inline"] = "native"

    command: str = ""
    """claude-code only, like the next three: the absolute path of the CLI."""
    claude_auth: Literal["inherit", "login", "api-key"] = "inherit"
    args: tuple[str, ...] = ()
    """Each as `--flag=value`."""
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)

    concurrency: int = DEFAULT_CONCURRENCY
    timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS
    retries: int | None = None
    """None leaves it to the time that a passing failure is given."""
    fallback: str | None = None
    """The name of the provider that answers when this one cannot."""
    price: Price | None = None

    @property
    def reply_tokens(self) -> int:
        return self.max_tokens or DEFAULT_REPLY_TOKENS

    @property
    def template_tokens(self) -> int:
        """What the server, or the CLI, adds around the messages."""
        return 4096 if self.protocol == "claude-code" else 512


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
