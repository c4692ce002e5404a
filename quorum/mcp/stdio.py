"""Keeps the process's stdin and stdout for the protocol alone."""

import os
import sys

import anyio
import anyio.to_thread

Streams = tuple[anyio.AsyncFile[str], anyio.AsyncFile[str]]


class _Requests(anyio.AsyncFile[str]):
    """A read can be cancelled. The SDK's own would hold up SIGTERM until the next line came."""

    async def readline(self) -> str:
        return await anyio.to_thread.run_sync(self.wrapped.readline, abandon_on_cancel=True)


def claim_stdio() -> Streams:
    """From here on, all other code and every child reads an empty stdin and prints to stderr.

    The SDK does the like only while it serves, and a Python config runs before that.
    """
    requests = os.fdopen(os.dup(sys.stdin.fileno()), encoding="utf-8", errors="replace")
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8", newline="\n")
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return _Requests(requests), anyio.wrap_file(replies)
