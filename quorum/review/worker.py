"""Runs parsing and git beside the event loop, so that they hold up no call in flight."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar, TypeVarTuple

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class Worker:
    """The one thread for a review's blocking work, all of which shares the evidence's caches."""

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(1)

    async def run(self, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._executor, copy_context().run, function, *arguments)

    async def aclose(self) -> None:
        """Waits for the work in hand, without holding up the other reviews on the loop."""
        self._executor.shutdown(wait=False, cancel_futures=True)
        await asyncio.to_thread(self._executor.shutdown)
