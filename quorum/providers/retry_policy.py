"""How long a review waits for a provider that is failing."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from quorum.providers.endpoint import DEFAULT_RETRIES
from quorum.providers.interface import ProviderError
from quorum.providers.retries import backoff, worth_retrying

_OUTAGE_SECONDS = 120

_LONGEST_BACKOFF_SECONDS = 30
# Jobs that share a rate limit take turns, and one can lose several minutes in a row.
_RATE_LIMIT_SECONDS = 600
_SILENCE_WITHOUT_DEADLINE_SECONDS = 1800


def now() -> float:
    return asyncio.get_running_loop().time()


class RetryPolicy(NamedTuple):
    """How long to wait out a failure. Without one, a call gets a few retries and no fallback."""

    deadline: float | None = None
    """On the clock of `now`. A wait that a server asks for is obeyed if it ends by then."""
    notify: Callable[[str], None] = lambda notice: None
    """Hears of waits and fallbacks, in words that hold nothing from the server or the request."""


@dataclass(slots=True)
class Silence:
    """The time since a provider's last answer, which all requests to it share."""

    began: float | None = None
    spent: float = 0
    """The seconds of waiting that it has used. Waits that run side by side count once."""


class Health:
    """Whether one provider has responded at all, and how long it has gone without answering."""

    def __init__(self) -> None:
        self.has_responded = False
        """If only with an error."""
        self.silence = Silence()

    def answered(self) -> None:
        self.has_responded = True
        self.silence = Silence()

    def failed(self, error: ProviderError) -> None:
        self.has_responded |= error.kind not in ("network", "timeout")
        if self.silence.began is None:
            self.silence.began = now()


class Waits:
    """The waits of one request, which end when it or the provider's silence has had enough."""

    def __init__(self, retry_policy: RetryPolicy, health: Health, *, has_fallback: bool) -> None:
        self._deadline = retry_policy.deadline
        self._health = health
        self._has_fallback = has_fallback
        self._failures = 0
        self._timeouts = 0
        self._spent = 0.0
        self._silence = health.silence
        self._silence_spent = 0.0
        self._sent_at = 0.0

    def gives_up_on_provider(self, error: ProviderError) -> bool:
        """Whether, after this request's last failure, no other is to be sent to it."""
        is_down = error.transient and self._health.silence.spent >= _OUTAGE_SECONDS
        return self._is_mute(error) or (is_down and self._has_fallback)

    def sending(self) -> None:
        self._share()  # A wait counts for the other requests only once it is over.
        self._silence = self._health.silence
        self._silence_spent = self._silence.spent
        self._sent_at = now()

    def wait_after(self, error: ProviderError) -> float | None:
        """The seconds until the next attempt after a transient failure, or None to give up."""
        self._failures += 1
        self._timeouts += error.kind == "timeout"
        wait = backoff(self._failures, _LONGEST_BACKOFF_SECONDS)
        if not worth_retrying(error) or self._is_mute(error) or self._would_hang_to_the_end():
            return None
        if asked := error.retry_after:
            # However little a server asks for, the waits keep growing.
            wait = max(asked, wait)
            if not self._has_fallback:
                return wait if now() + wait <= self._last_moment() else None

        self._charge(error, self._time_lost(error))
        self._share()
        left = _OUTAGE_SECONDS - max(self._spent, self._health.silence.spent)
        if self._has_fallback and left <= (asked or 0):
            return None
        if (left <= 0 or not self._health.has_responded) and self._failures > DEFAULT_RETRIES:
            return None
        self._charge(error, wait)
        return wait

    def _is_mute(self, error: ProviderError) -> bool:
        return error.kind == "timeout" and not self._health.has_responded

    def _would_hang_to_the_end(self) -> bool:
        """A review that runs out of time cannot say which provider was to blame."""
        took = now() - self._sent_at
        return self._timeouts > 1 and now() + took > self._last_moment()

    def _last_moment(self) -> float:
        if self._deadline is not None:
            return self._deadline
        return (self._health.silence.began or now()) + _SILENCE_WITHOUT_DEADLINE_SECONDS

    def _time_lost(self, error: ProviderError) -> float:
        """A call that failed after long thought says little about how long the fault will last."""
        took = now() - self._sent_at
        return min(took, _LONGEST_BACKOFF_SECONDS) if error.outage else took

    def _charge(self, error: ProviderError, seconds: float) -> None:
        if error.status == 429 and not self._has_fallback:
            seconds *= _OUTAGE_SECONDS / _RATE_LIMIT_SECONDS
        else:
            self._spent += seconds
        self._silence_spent += seconds

    def _share(self) -> None:
        self._silence.spent = max(self._silence.spent, self._silence_spent)
