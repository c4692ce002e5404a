"""Calls GitLab, with bounded retries and with errors that hold no secret."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, TypeVar

import httpx
from pydantic import TypeAdapter, ValidationError

from quorum.certificates import ADVICE, distrust_in, ssl_context
from quorum.ci.forges.gitlab.access import GitLabAccess
from quorum.ci.forges.interface import ForgeError, RetryLimits
from quorum.ci.forges.retries import Retries
from quorum.errors import QuorumError

T = TypeVar("T")

_MOST_PAGES = 100
_SECONDS_AFTER_RATE_LIMIT = 60


class GitLabApi:
    """It builds every URL itself, follows no redirect and no link, and validates every reply."""

    def __init__(self, access: GitLabAccess, retry_limits: RetryLimits) -> None:
        self.retries = Retries(retry_limits)
        self.has_access_token = bool(access.token)
        self._access = access
        self._client = httpx.Client(
            headers={"User-Agent": "quorum"},
            timeout=retry_limits.timeout_seconds,
            follow_redirects=False,
            verify=ssl_context(),
        )

    def close(self) -> None:
        self._client.close()

    def get(self, path: str, shape: type[T]) -> T:
        return self.retries.read(lambda: _read(self._send("GET", path), shape))

    def pages(self, path: str, shape: type[list[T]], **parameters: str | int) -> Iterator[T]:
        """Raises rather than give a part of a list.

        A short page is not the last: GitLab leaves out what the token may not read after paging.
        """

        def read(page: int) -> tuple[list[T], bool]:
            reply = self._send("GET", path, params={"per_page": 100, **parameters, "page": page})
            items = _read(reply, shape)
            return items, bool(reply.headers.get("x-next-page", items))

        for page in range(1, _MOST_PAGES + 1):
            items, has_more = self.retries.read(partial(read, page))
            yield from items
            if not has_more:
                return
        raise ForgeError(f"the list has over {_MOST_PAGES} pages")

    def query(self, query: str, shape: type[T], **variables: str) -> T:
        """Asks the GraphQL API, which takes no job token."""
        url = f"{self._access.server_url}/api/graphql"
        headers = {"Authorization": f"Bearer {self._access.token}"}
        body = {"query": query, "variables": variables}
        reply = self.retries.read(lambda: self._request("POST", url, headers, json=body))
        return _read(reply, shape)

    def create(self, path: str, shape: type[T], find: Callable[[], T | None], **fields: Any) -> T:
        return self.retries.create(
            lambda: _read(self._send("POST", path, json=fields), shape), find
        )

    def update(self, path: str, **fields: Any) -> None:
        self.retries.write(lambda: self._send("PUT", path, json=fields))

    def delete(self, path: str) -> None:
        try:
            self.retries.write(lambda: self._send("DELETE", path))
        except ForgeError as error:
            if error.status != 404:
                raise

    def _send(self, verb: str, path: str, **request: Any) -> httpx.Response:
        access = self._access
        if self.has_access_token:
            headers = {"PRIVATE-TOKEN": access.token or ""}
        else:
            headers = {"JOB-TOKEN": access.job_token or ""}
        return self._request(verb, f"{access.server_url}/api/v4{path}", headers, **request)

    def _request(
        self, verb: str, url: str, headers: dict[str, str], **request: Any
    ) -> httpx.Response:
        """Keeps nothing of the original error, whose text can repeat a header."""
        try:
            reply = self._client.request(verb, url, headers=headers, **request)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            if reason := distrust_in(error):
                raise QuorumError(
                    f"The certificate of GitLab's API is not trusted ({reason}). {ADVICE}"
                ) from None
            raise ForgeError(f"no usable reply: {type(error).__name__}", transient=True) from None
        if not reply.is_success:
            raise _error_of(reply)
        return reply


def _error_of(reply: httpx.Response) -> ForgeError:
    status = reply.status_code
    if status == 429:
        asked = reply.headers.get("retry-after", "")
        wait = int(asked) if asked.isdecimal() else _SECONDS_AFTER_RATE_LIMIT
        return ForgeError("HTTP 429, rate limited", status=429, transient=True, retry_after=wait)
    redirect = ", a redirect, which is never followed" if reply.is_redirect else ""
    return ForgeError(f"HTTP {status}{redirect}", status=status, transient=status >= 500)


def _read(reply: httpx.Response, shape: type[T]) -> T:
    try:
        value: T = _adapter(shape).validate_json(reply.content)  # type: ignore[arg-type]
    except ValidationError:
        raise ForgeError("a reply that is not GitLab's", transient=True) from None
    return value


@cache
def _adapter(shape: type[Any]) -> TypeAdapter[Any]:
    return TypeAdapter(shape)
