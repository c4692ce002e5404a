"""A vendor's module has `obtain(sign_in, session)`, which may block and gives a `Credential`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from quorum.providers.interface import ProviderError

Headers = Mapping[str, str]


class Credential(Protocol):
    """Authorises requests until it expires."""

    @property
    def expires_at(self) -> float:
        """In seconds since the epoch. Infinite when the issuer does not say."""

    @property
    def secrets(self) -> tuple[str, ...]: ...

    def authorize(self, url: str, headers: Headers, body: bytes) -> Headers:
        """All the headers of a POST, given the others, whose names are in lower case."""


@dataclass(frozen=True, slots=True)
class BearerToken:
    """A credential that goes in the `authorization` header as it is."""

    token: str = field(repr=False)
    expires_at: float

    def __post_init__(self) -> None:
        check_header_safe(self.token)

    @property
    def secrets(self) -> tuple[str, ...]:
        return (self.token,)

    def authorize(self, url: str, headers: Headers, body: bytes) -> Headers:
        return {**headers, "authorization": f"Bearer {self.token}"}


def check_header_safe(*secrets: str) -> None:
    """An HTTP library would quote any other value in its error, and in a spelling of its own."""
    if not all(re.fullmatch("[!-~]+", secret) for secret in secrets):
        raise ValueError("not a token that a header can carry")


def refused(message: str, server_message: str = "") -> ProviderError:
    """Whatever its own status, a refused sign-in counts as a bad key does: waiting cannot help."""
    return ProviderError("http", message, status=401, server_message=server_message, retry=False)
