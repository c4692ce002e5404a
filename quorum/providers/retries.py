"""When a failed call is made again, and when a provider is no longer called at all."""

import random
from collections.abc import Hashable
from time import monotonic

from quorum.providers.interface import ProviderError

MAX_WAIT_SECONDS = 120
FAILURES_WHEN_DOWN = 5
PAUSE_SECONDS = 30

_LONGEST_BACKOFF_SECONDS = 8


def backoff(failures: int, longest: float) -> float:
    """Doubles from about half a second. The jitter keeps jobs that failed together apart."""
    doubled: float = 0.5 * 2 ** min(failures - 1, 16)
    return min(doubled, longest) * random.uniform(0.8, 1)


class FixedRetries:
    """A fixed number of further attempts at one request."""

    def __init__(self, retries: int) -> None:
        self._retries = retries
        self._failures = 0
        self._discounted = 0

    def discount_attempt(self, *, at_most: int) -> None:
        """Does not count this attempt: it failed because quorum sent too many at once."""
        if self._retries:
            self._discounted = min(self._discounted + 1, at_most)

    def wait_after(self, error: ProviderError) -> float | None:
        """The seconds until the next attempt, or None if there is to be none."""
        self._failures += 1
        if self._failures > self._retries + self._discounted or not worth_retrying(error):
            return None
        if error.retry_after is not None:
            return error.retry_after if error.retry_after <= MAX_WAIT_SECONDS else None
        if error.kind == "invalid-response":
            return 0
        return backoff(self._failures, _LONGEST_BACKOFF_SECONDS)


def worth_retrying(error: ProviderError) -> bool:
    if error.kind in ("quota", "refusal", "truncated", "too-large"):
        return False
    if error.retry is not None:
        return error.retry
    return error.transient or error.kind == "invalid-response"


class Breaker:
    """Pauses a provider once several unrelated requests in a row have failed, retries and all.

    One request can make a server fail or stall, so it counts once however often it is sent.
    """

    def __init__(self) -> None:
        self._failed: set[int] = set()
        self._cause: ProviderError | None = None
        self._until = 0.0

    def refusal(self) -> ProviderError | None:
        """Why no call is to be made now."""
        if (cause := self._cause) and monotonic() < self._until:
            message = f"not called, since its last calls all failed: {cause}"
            return ProviderError(cause.kind, message, status=cause.status)
        return None

    def answered(self) -> None:
        self._failed.clear()
        self._cause, self._until = None, 0

    def failed(self, error: ProviderError, subject: Hashable) -> None:
        if not (error.transient or error.kind == "quota" or error.status == 401):
            self.answered()
            return
        if len(self._failed) < FAILURES_WHEN_DOWN:
            self._failed.add(hash(subject))
        if len(self._failed) == FAILURES_WHEN_DOWN:
            self.pause(error, PAUSE_SECONDS)

    def pause(self, cause: ProviderError, seconds: float) -> None:
        self._cause, self._until = cause, max(self._until, monotonic() + seconds)
