"""Ends the git processes of a cancelled review. They run in threads, which nothing can cancel."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import Context, ContextVar, copy_context

_CURRENT: ContextVar["Cancellation"] = ContextVar("cancellation")


class Cancellation:
    """Reaches each process that is started in its `context`, or in a copy such as a thread's."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kills: set[Callable[[], None]] = set()
        self._is_cancelled = False
        self.context: Context = copy_context()
        self.context.run(_CURRENT.set, self)

    def cancel(self) -> None:
        """Kills those that run, and any that start later."""
        with self._lock:
            self._is_cancelled = True
            for kill in self._kills:
                kill()

    @contextmanager
    def watching(self, kill: Callable[[], None]) -> Iterator[None]:
        with self._lock:
            self._kills.add(kill)
            if self._is_cancelled:
                kill()
        try:
            yield
        finally:
            with self._lock:
                self._kills.remove(kill)


@contextmanager
def killed_on_cancellation(kill: Callable[[], None]) -> Iterator[None]:
    """Wraps the life of one process. Outside a `Cancellation`'s context it does nothing."""
    if cancellation := _CURRENT.get(None):
        with cancellation.watching(kill):
            yield
    else:
        yield
