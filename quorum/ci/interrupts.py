"""Turns SIGINT and SIGTERM into one KeyboardInterrupt, at a point where the gate can report it."""

import asyncio
import signal
import sys
import threading
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any, Self, TypeVar

T = TypeVar("T")

# A runner kills the job about ten seconds after its first signal.
_SECONDS_TO_STOP = 3
_SECONDS_BETWEEN_TRIES = 0.05


class Interrupts:
    """Handles signals inside a `with` block. Outside the main thread it does nothing."""

    def __init__(self, on_signal: Callable[[], None]) -> None:
        self._on_signal = on_signal
        self._deadline: float | None = None
        """Set by the first signal: when to stop waiting for a safe point."""
        self._allowed = self._cancelled = False
        self._over = threading.Event()
        self._repeater = threading.Thread(target=self._repeat, daemon=True)
        self._review: asyncio.Task[Any] | None = None
        self._undo = ExitStack()

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                self._undo.callback(signal.signal, number, signal.signal(number, self._handle))
        return self

    def __exit__(self, *error: object) -> None:
        if self._repeater.is_alive():
            self._repeater.join()
        self._undo.close()

    @contextmanager
    def allowed(self) -> Iterator[None]:
        """Outside this block a signal interrupts nothing, so reporting and cleaning up finish."""
        try:
            self._allowed = True
            self.check()
            yield
        finally:
            self._allowed = False
            self._over.set()
            self.check()

    def run(self, review: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """`asyncio.run`, where a signal cancels the review so that it can end its children."""

        async def cancellable() -> T:
            self._review = asyncio.current_task()
            try:
                return await review()
            finally:
                self._review = None

        self.check()
        try:
            return asyncio.run(cancellable())
        finally:
            self.check()

    def check(self) -> None:
        """Raises again after a signal: a finalizer or a library may have swallowed the first."""
        if self._deadline is not None:
            raise KeyboardInterrupt

    def _handle(self, number: int, frame: FrameType | None) -> None:
        first = self._deadline is None
        self._deadline = self._deadline or time.monotonic() + _SECONDS_TO_STOP
        self._on_signal()
        if not self._allowed:
            return
        if first:
            # Whatever is cut short would be logged with a traceback as it is collected.
            sys.unraisablehook = lambda failure: None
            self._repeater.start()
        if self._review and not self._cancelled:
            self._cancelled = True
            loop = self._review.get_loop()
            loop.set_exception_handler(lambda loop, context: None)
            loop.call_soon_threadsafe(self._review.cancel)
        # Library code that is interrupted can lose a child process or a temporary directory.
        in_own_code = bool(frame and frame.f_globals.get("__name__", "").startswith("quorum."))
        if (in_own_code and not self._review) or time.monotonic() > self._deadline:
            self._allowed = False
            raise KeyboardInterrupt

    def _repeat(self) -> None:
        """Repeats the signal until `_handle` gets one at a point where it is safe to raise."""
        while not self._over.wait(_SECONDS_BETWEEN_TRIES):
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
