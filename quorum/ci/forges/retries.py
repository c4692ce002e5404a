"""Repeats a forge's calls after a passing failure, within the time that the job has."""

import time
from collections.abc import Callable
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception

from quorum.ci.forges.interface import ForgeError, RetryLimits

T = TypeVar("T")

_ATTEMPTS = 5
# Counted from a job's first signal. The runner kills it after ten, and the verdict comes last.
_LAST_SECONDS_TO_READ = 3
_LAST_SECONDS_TO_WRITE = 9
_LONGEST_WAIT_WHEN_HURRIED = 0.5


class Retries:
    """An attempt is repeated when it raises a ForgeError that is `transient`."""

    def __init__(self, retry_limits: RetryLimits) -> None:
        self._retry_limits = retry_limits
        self._seconds_left = retry_limits.retry_seconds
        self._hurried_at: float | None = None

    def renew_retries(self) -> None:
        self._seconds_left = self._retry_limits.retry_seconds

    def shorten_retries(self) -> None:
        self._hurried_at = self._hurried_at or time.monotonic()

    def read(self, attempt: Callable[[], T]) -> T:
        return self._run(attempt, _LAST_SECONDS_TO_READ)

    def write(self, attempt: Callable[[], T]) -> T:
        """A failed attempt may have taken effect, so `attempt` must be safe to repeat."""
        return self._run(attempt, _LAST_SECONDS_TO_WRITE)

    def create(self, send: Callable[[], T], find: Callable[[], T | None]) -> T:
        """A request that got no answer may have been carried out, so `find` precedes a repeat."""
        is_repeat = False

        def attempt() -> T:
            nonlocal is_repeat
            if is_repeat and (found := find()):
                return found
            is_repeat = True
            return send()

        return self.write(attempt)

    def _run(self, attempt: Callable[[], T], last_seconds: int) -> T:
        retry = Retrying(
            retry=retry_if_exception(lambda e: isinstance(e, ForgeError) and e.transient),
            wait=self._wait,
            stop=lambda state: self._is_time_to_stop(state, last_seconds),
            sleep=self._sleep,
            reraise=True,
        )
        try:
            return retry(attempt)
        finally:
            self._seconds_left -= retry.statistics.get("delay_since_first_attempt", 0)

    def _wait(self, state: RetryCallState) -> float:
        error = state.outcome and state.outcome.exception()
        if isinstance(error, ForgeError) and error.retry_after is not None:
            return error.retry_after
        wait = self._retry_limits.backoff_seconds * 2.0 ** (state.attempt_number - 1)
        return min(wait, _LONGEST_WAIT_WHEN_HURRIED) if self._hurried_at else wait

    def _is_time_to_stop(self, state: RetryCallState, last_seconds: int) -> bool:
        if self._hurried_at:
            left = self._hurried_at + last_seconds - time.monotonic()
        else:
            left = self._seconds_left - (state.seconds_since_start or 0)
        return state.attempt_number >= _ATTEMPTS or state.upcoming_sleep > left

    def _sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            if self._hurried_at and left > _LAST_SECONDS_TO_READ:
                return
            time.sleep(min(left, 0.2))
