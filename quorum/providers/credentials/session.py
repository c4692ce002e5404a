"""The HTTP client of every token exchange, which the vendors' libraries are handed too.

It follows no redirect, and turns each failure into a `ProviderError` before a library can retry
it in its own way or quote a token in its message.
"""

import re
from typing import Any

import httpx
import requests

from quorum.certificates import ADVICE, bundle_file, distrust_in
from quorum.providers.adapters.failures import http_failure
from quorum.providers.adapters.transport import proxy_for
from quorum.providers.credentials.interface import refused
from quorum.providers.endpoint import is_loopback
from quorum.providers.interface import ProviderError
from quorum.providers.text import without_secrets

_TIMEOUT_SECONDS = 30
# AWS and OAuth servers report these with status 400.
_PASSING = re.compile("IDPCommunicationError|<Code>Throttling|temporarily_unavailable")
# A library may sign an assertion of its own, which is as good as a token.
_JWT = re.compile(r"eyJ[\w-]+\.[\w-]+\.[\w-]+")


class TokenSession(requests.Session):
    """For one sign-in. `advice` is the next step after a refusal."""

    def __init__(self, advice: str) -> None:
        super().__init__()
        self.trust_env = False  # or .netrc could replace a request's token
        self.advice = advice
        self.secrets: list[str] = []

    def send(self, request: requests.PreparedRequest, **_: Any) -> requests.Response:
        url = httpx.URL(str(request.url))
        host = url.netloc.decode()
        if url.scheme != "https" and not is_loopback(url.host):
            raise refused(f"signing in needs https, and {host} is given without it.")
        self.secrets += str(request.headers.get("authorization", "")).split()[1:]
        proxy = proxy_for(url)
        try:
            response = self.get_adapter(str(url)).send(
                request,
                timeout=_TIMEOUT_SECONDS,
                verify=bundle_file() or True,
                proxies={"https": proxy} if proxy else {},
            )
            text = response.text
        except requests.RequestException as error:
            raise _unreachable(host, error) from None
        if not 200 <= response.status_code < 300:
            text = _JWT.sub("[redacted]", without_secrets(text, self.secrets))
            raise self._failure(host, response, text)
        return response

    def _failure(self, host: str, response: requests.Response, text: str) -> ProviderError:
        answered = f"signing in failed: {host} answered HTTP {response.status_code}."
        status = 503 if _PASSING.search(text) else response.status_code
        if status < 500 and status not in (408, 429):
            return refused(f"{answered} {self.advice}", _without_markup(text))
        return ProviderError(
            "http",
            f"{answered} Try again later.",
            status=status if status == 429 else 503,  # a slow token service is no slow model
            server_message=_without_markup(text),
            retry_after=http_failure(status, text, response.headers).retry_after,
        )


def _unreachable(host: str, error: Exception) -> ProviderError:
    """Without the error's text, which holds the URL."""
    if reason := distrust_in(error):
        message = f"signing in failed: the certificate of {host} is not trusted."
        return refused(f"{message} {ADVICE}", reason)
    message = f"signing in failed: no answer from {host}. Check that the job can reach it."
    return ProviderError("network", message, server_message=type(error).__name__)


def _without_markup(text: str) -> str:
    """AWS answers in XML."""
    return re.sub(r"<[^<>]*>", " ", text)
