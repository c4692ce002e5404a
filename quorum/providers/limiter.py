"""How many calls a provider gets at once."""

import asyncio
from collections import deque
from typing import Self

# Without it, a server that takes one call at a time would throttle every other call.
_SHORTEST_ROUND = 8


class AdaptiveLimiter:
    """A fair semaphore that halves when the server pushes back, and grows again as it answers.

    As in TCP, it regains a slot per answer up to a threshold, and one per round of answers above.
    """

    def __init__(self, most: int) -> None:
        self.most = most
        self.limit = most
        self.taken = 0
        self._threshold = most
        self._answers = 0
        self._is_throttled = False
        self._waiting: deque[asyncio.Future[None]] = deque()

    async def take(self, *, first: bool) -> None:
        turn = asyncio.get_running_loop().create_future()
        (self._waiting.appendleft if first else self._waiting.append)(turn)
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.give_back()
            raise

    def give_back(self) -> None:
        self.taken -= 1
        self._admit()

    def overloaded(self, limit_when_sent: int) -> None:
        """Calls that were sent together halve the limit once between them."""
        self.limit = min(self.limit, max(1, limit_when_sent // 2))
        self._answers = 0

    def throttled(self, limit_when_sent: int) -> None:
        """A spell with no answers lowers the threshold once: its length tells nothing more."""
        self.overloaded(limit_when_sent)
        if not self._is_throttled:
            self._threshold = self.limit
        self._is_throttled = True

    def answered(self) -> None:
        self._is_throttled = False
        self._answers += 1
        needed = 1 if self.limit < self._threshold else max(self.limit, _SHORTEST_ROUND)
        if self._answers >= needed and self.limit < self.most:
            self.limit += 1
            self._threshold = max(self._threshold, self.limit)
            self._answers = 0
            self._admit()

    def _admit(self) -> None:
        while self._waiting and self.taken < self.limit:
            turn = self._waiting.popleft()
            if not turn.cancelled():
                self.taken += 1
                turn.set_result(None)


class Slot:
    """One caller's place. It is kept between retries, so that a struggling server gets a rest."""

    def __init__(self, limiter: AdaptiveLimiter) -> None:
        self._limiter = limiter
        self._held = False

    async def hold(self) -> None:
        """Waits for a place: at the head of the queue, if the limit fell below the one held."""
        retrying = self._held
        if retrying and self._limiter.taken <= self._limiter.limit:
            return
        self._release()
        await self._limiter.take(first=retrying)
        self._held = True

    def _release(self) -> None:
        if self._held:
            self._held = False
            self._limiter.give_back()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._release()
