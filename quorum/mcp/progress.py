"""Turns a review's progress into notifications."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count

from quorum.reports.escape import line
from quorum.reports.verdict import usage
from quorum.review.options import Progress

_FEWEST_SECONDS_BETWEEN = 0.2
# Some clients give up on a call that stays silent, and one answer can take minutes.
_MOST_SECONDS_BETWEEN = 15


class ProgressRelay:
    """Numbers the notifications themselves, with no total.

    The protocol wants a number that always rises, but a wait finishes nothing, and how many votes
    there will be is known only at the end.
    """

    def __init__(self) -> None:
        self._state = "Reading the change"
        self._notice: str | None = None
        self._changed = asyncio.Event()

    def update(self, progress: Progress) -> None:
        done = [
            f"Parts {progress.parts_done}/{progress.parts}",
            f"votes {progress.votes_done}/{progress.votes}",
        ]
        if progress.patches:
            done.append(f"patches {progress.patches_done}/{progress.patches}")
        self._state = f"{', '.join(done)}; {usage(progress.usage)}"
        self._notice = progress.notice or self._notice
        self._changed.set()

    async def run(self, send: Callable[[float, None, str], Awaitable[None]]) -> None:
        """Sends the latest state until it is cancelled."""
        for number in count(1):
            message = f"{self._state}. {line(self._notice)}" if self._notice else self._state
            self._notice = None
            self._changed.clear()
            await send(number, None, message)
            await asyncio.sleep(_FEWEST_SECONDS_BETWEEN)
            with suppress(TimeoutError):
                async with asyncio.timeout(_MOST_SECONDS_BETWEEN):
                    await self._changed.wait()
