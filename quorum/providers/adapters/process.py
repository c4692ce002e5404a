"""Runs a command that must not outlive its caller."""

import asyncio
import contextlib
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from quorum.providers.interface import MAX_REPLY_BYTES, ProviderError

GRACE_SECONDS = 2


@dataclass(frozen=True, slots=True)
class Finished:
    """The exit code and output of a command."""

    code: int
    stdout: bytes
    stderr: bytes


class _Output(asyncio.SubprocessProtocol):
    """Reads without pause: an unread pipe would keep asyncio from reporting the exit."""

    def __init__(self) -> None:
        self.streams = {1: bytearray(), 2: bytearray()}
        self.overflowed = False
        self.ending = asyncio.Event()
        self.exited = asyncio.Event()
        self.drained = asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if len(self.streams[fd]) + len(data) > MAX_REPLY_BYTES:
            self.overflowed = True
            self.ending.set()
        else:
            self.streams[fd] += data

    def process_exited(self) -> None:
        self.ending.set()
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()


async def run(
    command: Sequence[str], stdin: bytes, cwd: Path, environment: Mapping[str, str]
) -> Finished:
    """No shell. The command leads a process group, and all of it ends however this call does."""
    try:
        process, output = await asyncio.get_running_loop().subprocess_exec(
            _Output, *command, cwd=cwd, env=environment, start_new_session=True
        )
    except OSError as error:
        raise ProviderError("process", f"the command cannot be run: {error.strerror}.") from None
    with contextlib.closing(process):
        try:
            pipe = process.get_pipe_transport(0)
            pipe.write(stdin)  # type: ignore[union-attr]
            pipe.close()  # type: ignore[union-attr]
            await output.ending.wait()
        finally:
            await _end(process, output)
        await _briefly(output.drained)
    if output.overflowed:
        raise ProviderError("invalid-response", "the command printed over 16 MiB.", retry=False)
    code = process.get_returncode()
    return Finished(-1 if code is None else code, *map(bytes, output.streams.values()))


async def _end(process: asyncio.SubprocessTransport, output: _Output) -> None:
    if sys.platform == "win32":
        return  # It has no process groups, and closing the transport kills the command.
    try:
        _signal_group(process, signal.SIGTERM)
        await _briefly(output.exited)
    finally:
        _signal_group(process, signal.SIGKILL)
    await _briefly(output.exited)


def _signal_group(process: asyncio.SubprocessTransport, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.get_pid(), number)


async def _briefly(event: asyncio.Event) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(GRACE_SECONDS):
            await event.wait()
