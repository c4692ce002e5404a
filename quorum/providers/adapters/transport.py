"""Posts to one URL. It uses httpx below its client: no redirect, cookie or netrc exists there."""

import socket
import ssl
import zlib
from collections.abc import Mapping
from contextlib import aclosing
from functools import cache
from typing import NamedTuple
from urllib.request import getproxies, proxy_bypass

import httpx

from quorum.certificates import ADVICE, AuthorityFileError, distrust_in, ssl_context
from quorum.providers.adapters.failures import web_page_failure
from quorum.providers.endpoint import is_loopback
from quorum.providers.interface import MAX_REPLY_BYTES, ProviderError

_CONNECT_TIMEOUT = {"timeout": {"connect": 30}}
# A model can think in silence for minutes, and NAT gateways drop connections that look idle.
_KEEP_ALIVE = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)]
if hasattr(socket, "TCP_KEEPIDLE"):
    _KEEP_ALIVE.append((socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60))


class Response(NamedTuple):
    """An HTTP response, read whole."""

    status: int
    headers: Mapping[str, str]
    body: bytes


class Transport:
    """Keeps a pool of one connection for each call in flight.

    One shared pool would scan all of its connections at every request.
    """

    def __init__(self, url: httpx.URL, headers: Mapping[str, str]) -> None:
        self._url = url
        self._headers = httpx.Headers(headers)
        self._proxy = proxy_for(url)
        self._idle: list[httpx.AsyncHTTPTransport] = []

    async def post(self, body: bytes, headers: Mapping[str, str] | None = None) -> Response:
        """`headers` replace the usual ones."""
        request = httpx.Request(
            "POST",
            self._url,
            headers=headers or self._headers,
            content=body,
            extensions=_CONNECT_TIMEOUT,
        )
        pool = self._idle.pop() if self._idle else self._new_pool()
        try:
            async with aclosing(await pool.handle_async_request(request)) as response:
                content = await _read(response)
        except BaseException as error:
            await pool.aclose()
            if isinstance(error, httpx.TransportError | OSError):
                raise self._unreachable(error) from None
            raise
        self._idle.append(pool)
        if failure := web_page_failure(response.status_code, content):
            raise failure
        return Response(response.status_code, response.headers, content)

    async def aclose(self) -> None:
        while self._idle:
            await self._idle.pop().aclose()

    def _new_pool(self) -> httpx.AsyncHTTPTransport:
        try:
            return httpx.AsyncHTTPTransport(
                verify=ssl_context() if self._url.scheme == "https" else _no_trust(),
                proxy=self._proxy,
                socket_options=_KEEP_ALIVE,
            )
        except AuthorityFileError as error:
            message = str(error)
        except (ValueError, ImportError, httpx.InvalidURL):
            message = "HTTPS_PROXY must be an http:// or https:// URL."
        raise ProviderError("unsupported", message)

    def _unreachable(self, error: Exception) -> ProviderError:
        origin = f"{self._url.scheme}://{self._url.netloc.decode()}"
        if distrust := distrust_in(error):
            message = f"the certificate of {origin} is not trusted. {ADVICE}"
            return ProviderError("unsupported", message, server_message=distrust)
        message = f"the connection to {origin} failed. Check baseUrl, and that the server is up."
        return ProviderError("network", message, server_message=str(error) or type(error).__name__)


def proxy_for(url: httpx.URL) -> str | None:
    """Only https goes through a proxy, since its tunnel hides the key and the code."""
    if url.scheme != "https" or is_loopback(url.host) or proxy_bypass(url.netloc.decode()):
        return None
    proxies = getproxies()
    proxy = proxies.get("https") or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


@cache
def _no_trust() -> ssl.SSLContext:
    """Loading certificates is slow, so plain http gets an empty context that it never uses."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


async def _read(response: httpx.Response) -> bytes:
    received = bytearray()
    async for chunk in response.aiter_raw():
        received += chunk
        if len(received) > MAX_REPLY_BYTES:
            break
    body = bytes(received)
    if response.headers.get("content-encoding", "").lower() == "gzip":
        # httpx would inflate without a limit.
        try:
            body = zlib.decompressobj(wbits=31).decompress(body, MAX_REPLY_BYTES + 1)
        except zlib.error:
            body = b""
    if max(len(received), len(body)) > MAX_REPLY_BYTES:
        message = "the reply is over 16 MiB. Check baseUrl, or set maxTokens."
        raise ProviderError("invalid-response", message, retry=False)
    return body
