"""Posts with a short-lived credential in place of an API key."""

from collections.abc import Mapping

import httpx

from quorum.providers.adapters.failures import http_failure
from quorum.providers.adapters.transport import Response, Transport
from quorum.providers.credentials.interface import Credential
from quorum.providers.credentials.keeper import keeper_of
from quorum.providers.credentials.sign_in import SignIn
from quorum.providers.interface import ProviderError
from quorum.providers.text import without_secrets

_UNEXPIRED = "its credentials last as long as the review, and that this machine's clock is right"


class SignedInTransport:
    """A `Transport` that adds the current credential, and renews one that is turned down."""

    def __init__(self, url: httpx.URL, headers: Mapping[str, str], sign_in: SignIn) -> None:
        self._url = url
        self._headers = headers
        self._transport = Transport(url, headers)
        self._keeper = keeper_of(sign_in)

    async def post(self, body: bytes) -> Response:
        credential = await self._keeper.credential()
        response = await self._post(body, credential)
        if _turns_down_credential(response):
            renewed = await self._keeper.credential(rejected=credential)
            if renewed.secrets != credential.secrets:
                response = await self._post(body, renewed)
        if response.status in (401, 403):
            self._refuse_identity(response)
        return response

    async def aclose(self) -> None:
        await self._transport.aclose()

    async def _post(self, body: bytes, credential: Credential) -> Response:
        headers = credential.authorize(str(self._url), self._headers, body)
        try:
            response = await self._transport.post(body, headers)
        except ProviderError as error:
            error.server_message = without_secrets(error.server_message, credential.secrets)
            raise
        # When AWS refuses a signature, it quotes the request with its session token.
        text = without_secrets(response.body.decode(errors="replace"), credential.secrets)
        return response._replace(body=text.encode())

    def _refuse_identity(self, response: Response) -> None:
        """The usual advice for these statuses is to check a key, and there is none."""
        failure = http_failure(response.status, response.body.decode(), response.headers)
        if failure.kind == "http":
            needed = _UNEXPIRED if _says_expired(response) else self._keeper.vendor.access
            answered = f"the server answered HTTP {response.status} to the signed-in identity."
            message = f"{answered} Check that {needed}."
            raise ProviderError(
                "http", message, status=response.status, server_message=failure.server_message
            )


def _turns_down_credential(response: Response) -> bool:
    """AWS answers an expired token with 403."""
    return response.status == 401 or (response.status == 403 and _says_expired(response))


def _says_expired(response: Response) -> bool:
    return b"expired" in response.body.lower()
