"""Runs git: in an environment of its own, under a deadline, and never leaving a process behind."""

import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Self

from quorum.change.cancellation import killed_on_cancellation
from quorum.change.content import decode
from quorum.errors import GitError

DEADLINE_SECONDS = 900

# What git needs in order to start and to reach a server. Model keys are not among them.
_INHERITED = (
    "HOME XDG_CONFIG_HOME TMPDIR SYSTEMROOT GIT_EXEC_PATH GIT_CONFIG_NOSYSTEM GIT_CONFIG_GLOBAL"
    " GIT_ASKPASS GIT_SSH GIT_SSH_COMMAND SSH_AUTH_SOCK GIT_HTTP_LOW_SPEED_TIME GIT_SSL_CAINFO"
    " GIT_SSL_CAPATH GIT_SSL_CERT GIT_SSL_KEY SSL_CERT_FILE SSL_CERT_DIR"
    " http_proxy https_proxy all_proxy no_proxy HTTPS_PROXY ALL_PROXY NO_PROXY"
)
_VARIABLES = {
    "LC_ALL": "C",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_GRAFT_FILE": f"{os.devnull}/none",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
}
_SETTINGS = {
    "core.attributesFile": os.devnull,
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "core.useReplaceRefs": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
}


class GitExitError(GitError):
    """git ran to its end and reported a failure."""

    def __init__(self, command: str, status: int, complaint: str) -> None:
        self.status = status
        self.complaint = complaint or f"exit status {status}"
        super().__init__(f"git {command} failed: {self.complaint}")


@dataclass(frozen=True)
class Git:
    """git in one directory. Settings travel in the environment, which `ps` does not show."""

    directory: Path
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    settings: Mapping[str, str] = field(default_factory=dict, repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)
    """Kept out of errors: git prints what a server says, and a server may repeat a header."""

    def with_variables(self, **variables: str) -> Self:
        return replace(self, variables={**self.variables, **variables})

    def with_settings(self, settings: Mapping[str, str]) -> Self:
        return replace(self, settings={**self.settings, **settings})

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        with self.stream(*args, stdin=stdin) as output:
            return output.read()

    def text(self, *args: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.run(*args, stdin=stdin)).removesuffix("\n")

    def query(self, *args: str, stdin: bytes = b"") -> bytes:
        """Runs a command whose exit status 1 means that it found nothing."""
        try:
            return self.run(*args, stdin=stdin)
        except GitExitError as error:
            if error.status != 1:
                raise
            return b""

    def head(self, size: int, *args: str) -> bytes:
        """The first `size` bytes of the output. git is stopped there."""
        with suppress(_EnoughError), self.stream(*args) as output:
            data = output.read(size)
            if len(data) == size:
                raise _EnoughError
        return data

    @contextmanager
    def stream(
        self, *args: str, stdin: bytes = b"", warnings: IO[bytes] | None = None
    ) -> Iterator[IO[bytes]]:
        """The output, to be read to its end. Any exception kills git and its children."""
        # Files rather than pipes, so that git never blocks on a stream that nobody is reading.
        with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as complaints:
            source.write(stdin)
            source.seek(0)
            with (
                self._start(args, source, complaints) as process,
                killed_on_cancellation(lambda: _kill(process)),
            ):
                deadline = threading.Timer(DEADLINE_SECONDS, _kill, [process])
                try:
                    deadline.start()
                    assert process.stdout
                    yield process.stdout
                    status = process.wait()
                finally:
                    deadline.cancel()
                    _kill(process)
                    process.wait()
            if status < 0:
                raise GitError(f"git {args[0]} timed out or was killed. Run the review again.")
            complaints.seek(0)
            if status:
                raise GitExitError(args[0], status, self._redact(decode(complaints.read())))
            if warnings:
                warnings.write(complaints.read())

    def _start(
        self, args: tuple[str, ...], stdin: IO[bytes], stderr: IO[bytes]
    ) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(
                ["git", "-C", self.directory, *args],
                bufsize=1 << 16,
                env=self._environment(),
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=stderr,
                start_new_session=True,
            )
        except FileNotFoundError:
            raise GitError("git was not found. Install it, or add it to PATH.") from None

    def _environment(self) -> dict[str, str]:
        env = {name: os.environ[name] for name in _INHERITED.split() if name in os.environ}
        settings = {**_SETTINGS, **self.settings}
        for index, (key, value) in enumerate(settings.items()):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        env |= {"GIT_CONFIG_COUNT": str(len(settings)), "PATH": search_path()}
        return {**env, **_VARIABLES, **self.variables}

    def _redact(self, complaint: str) -> str:
        for secret in filter(None, self.secrets):
            complaint = complaint.replace(secret, "***")
        return " ".join(complaint.split())[-500:]


def version() -> str:
    """The installed version, such as `2.39.5`."""
    return Git(Path()).text("version").removeprefix("git version ")


def search_path(outside: Path | None = None) -> str:
    """`PATH` without the entries through which a change could supply its own git."""
    entries = [entry for entry in map(Path, os.get_exec_path()) if entry.is_absolute()]
    if outside:
        entries = [entry for entry in entries if not entry.resolve().is_relative_to(outside)]
    return os.pathsep.join(map(str, entries)) or os.defpath


class _EnoughError(Exception):
    pass


def _kill(process: subprocess.Popen[bytes]) -> None:
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
