"""Calls GitHub through PyGithub, with bounded retries and with errors that hold no secret."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, TypeVar

from github import Auth, Github, GithubException, RateLimitExceededException
from pydantic import TypeAdapter

from quorum.certificates import ADVICE, bundle_file, distrust_in
from quorum.ci.forges.github.access import GitHubAccess
from quorum.ci.forges.interface import ForgeError, RetryLimits
from quorum.ci.forges.retries import Retries
from quorum.errors import QuorumError

T = TypeVar("T")

PAGE_SIZE = 100
_SECONDS_AFTER_RATE_LIMIT = 60


class CertificateError(QuorumError):
    """Unlike a ForgeError it ends the run, since every other call would fail in the same way."""


class GitHubApi:
    """The API of one repository.

    It builds every URL itself and validates every reply. PyGithub's objects would follow URLs
    that a reply names, and fetch again when a field is missing.
    """

    def __init__(
        self, access: GitHubAccess, retry_limits: RetryLimits, retries: Retries | None = None
    ) -> None:
        self.access = access
        self._retry_limits = retry_limits
        self.retries = retries or Retries(retry_limits)
        self._auth: Auth.Auth | None = Auth.Token(access.token) if access.token else None
        self._clients: dict[Auth.Auth, Github] = {}
        self._authorities = _authorities() if access.api_url.startswith("https://") else None

    def close(self) -> None:
        for client in self._clients.values():
            client.close()

    def token(self) -> str:
        return self.retries.write(lambda: _translated(lambda: self._authenticated().token))

    def get(self, path: str, shape: type[T], **parameters: object) -> T:
        return self.retries.read(lambda: self.send("GET", path, shape, parameters=parameters))

    def get_outside(self, url: str, shape: type[T], **parameters: object) -> T:
        """For what is not the repository's own. `url` is a whole path."""

        def ask() -> T:
            return self._send(self._authenticated(), "GET", url, shape, parameters=parameters)

        return self.retries.read(lambda: _translated(ask))

    def pages(self, path: str, shape: type[list[T]], most: int) -> Iterator[T]:
        """Raises rather than return a part of a list that has over `most` pages."""
        for page in range(1, most + 1):
            items = self.get(path, shape, per_page=PAGE_SIZE, page=page)
            yield from items
            if len(items) < PAGE_SIZE:
                return
        raise ForgeError(f"the list has over {most * PAGE_SIZE:,} items")

    def query(self, query: str, read: Callable[[Any], T], **variables: object) -> T:
        """Asks the GraphQL API. `read` is given the reply's data, and may fail on it."""

        def ask() -> T:
            requester = self._client(self._authenticated()).requester
            return read(requester.graphql_query(query, variables)[1]["data"])

        return self.retries.read(lambda: _translated(ask))

    def query_repository(self, query: str, read: Callable[[Any], T], **variables: object) -> T:
        """For a query of `repository(owner: $owner, name: $name)`, which `read` is given."""
        owner, name = self.access.repository.split("/")
        variables |= {"owner": owner, "name": name}
        return self.query(query, lambda data: read(data["repository"]), **variables)

    def send(self, verb: str, path: str, shape: type[T], **request: Any) -> T:
        """One attempt. `path` continues the repository's own."""
        url = f"/repos/{self.access.repository}{path}"
        return _translated(lambda: self._send(self._authenticated(), verb, url, shape, **request))

    def _send(self, auth: Auth.Auth, verb: str, url: str, shape: type[T], **request: Any) -> T:
        _, reply = self._client(auth).requester.requestJsonAndCheck(verb, url, **request)
        value: T = _adapter(shape).validate_python(reply)  # type: ignore[arg-type]
        return value

    def _authenticated(self) -> Auth.Auth:
        if self._auth is None:
            app = Auth.AppAuth(self.access.app_id, self.access.private_key)
            try:
                app.create_jwt()
            except Exception:
                raise ForgeError("QUORUM_GITHUB_APP_PRIVATE_KEY is not a PEM private key") from None
            url = f"/repos/{self.access.repository}/installation"
            installation = self._send(app, "GET", url, dict[str, Any])
            self._auth = app.get_installation_auth(
                installation["id"], requester=self._client(app).requester
            )
        return self._auth

    def _client(self, auth: Auth.Auth) -> Github:
        if auth not in self._clients:
            # PyGithub would repeat a POST ten times at once. A run makes a handful of writes, far
            # under the secondary rate limit, so nothing is gained by pausing between them.
            self._clients[auth] = Github(
                auth=auth,
                base_url=self.access.api_url,
                timeout=self._retry_limits.timeout_seconds,
                user_agent="quorum",
                verify=self._authorities or True,
                retry=None,
                seconds_between_requests=None,
                seconds_between_writes=None,
            )
        return self._clients[auth]


def _authorities() -> str | None:
    """A file of those that the job names and those that requests would trust without them."""
    own = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    return bundle_file(own)


@cache
def _adapter(shape: type[Any]) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


def _translated(call: Callable[[], T]) -> T:
    """Keeps nothing of the original error, whose text can repeat a header or the reply."""
    try:
        return call()
    except ForgeError:
        raise
    except GithubException as error:
        retry_after = _rate_limit_wait(error)
        raise ForgeError(
            f"HTTP {error.status}" + ("" if retry_after is None else ", rate limited"),
            status=error.status,
            transient=retry_after is not None or error.status >= 500,
            retry_after=retry_after,
        ) from None
    except Exception as error:
        if reason := distrust_in(error):
            raise CertificateError(
                f"The certificate of GitHub's API is not trusted ({reason}). {ADVICE}"
            ) from None
        raise ForgeError(f"no usable reply: {type(error).__name__}", transient=True) from None


def _rate_limit_wait(error: GithubException) -> float | None:
    if error.status not in (403, 429):
        return None
    headers: Mapping[str, str] = error.headers or {}
    retry_after, reset = headers.get("retry-after", ""), headers.get("x-ratelimit-reset", "")
    if retry_after.isdecimal():
        return int(retry_after)
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 1)
    limited = error.status == 429 or isinstance(error, RateLimitExceededException)
    return _SECONDS_AFTER_RATE_LIMIT if limited else None
