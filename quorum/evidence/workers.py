"""Child processes for work on hostile text, which may stall or crash whatever reads it."""

import marshal
import subprocess
import sys
import threading
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from quorum.errors import QuorumError


class _Worker:
    """One process that runs `worker_loop.py`."""

    def __init__(self, script: str, library: str) -> None:
        package = find_spec(library)
        assert package and package.origin
        here, site = Path(__file__).parent, Path(package.origin).parents[1]
        # An isolated interpreter ignores PYTHONPATH, and one without `site` starts sooner.
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", here / "worker_loop.py", here / script, site],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._is_ready = False

    def ask(self, seconds: float, arguments: tuple[Any, ...]) -> bytes:
        """Raises EOFError or BrokenPipeError when the process has died."""
        assert self._process.stdin
        if not self._is_ready:
            try:
                self._is_ready = bool(self._answer())
            except EOFError:
                raise QuorumError(
                    "The source parser did not start. Install quorum again."
                ) from None
        marshal.dump((seconds, arguments), self._process.stdin)
        self._process.stdin.flush()
        return self._answer()

    def stop(self) -> None:
        self._process.kill()
        self._process.communicate()

    def _answer(self) -> bytes:
        assert self._process.stdout
        answer: bytes = marshal.load(self._process.stdout)
        return answer


class Workers:
    """Calls the `answer` of a script that imports `library`. Each thread gets its own process."""

    def __init__(self, script: str, library: str) -> None:
        self._job = script, library
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []

    def ask(self, *arguments: Any, seconds: float) -> bytes | None:
        """The answer as `marshal` packs it, which takes a tenth of the memory.

        None when the process crashed, or used more than `seconds` of CPU time.
        """
        with self._lock:
            worker = self._idle.pop() if self._idle else _Worker(*self._job)
        try:
            answer = worker.ask(seconds, arguments)
        except BaseException as error:
            worker.stop()
            if isinstance(error, EOFError | BrokenPipeError):
                return None
            raise
        with self._lock:
            self._idle.append(worker)
        return answer

    def warm_up(self) -> None:
        """Starts a worker without waiting for it, so that it loads beside other work."""
        with self._lock:
            self._idle = self._idle or [_Worker(*self._job)]

    def release(self) -> None:
        """Ends the idle workers."""
        with self._lock:
            while self._idle:
                self._idle.pop().stop()
