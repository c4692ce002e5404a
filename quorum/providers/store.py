"""A `Store` in a directory that other runs, and perhaps a pull request, can write to."""

import contextlib
import hashlib
import math
import os
import re
import stat
import time
from pathlib import Path

from quorum.providers.signing import Signer

FORMAT_VERSION = 1
MAX_BYTES = 64 * 1024 * 1024
MAX_ENTRY_BYTES = 4 * 1024 * 1024

_BLOCK_BYTES = 4096
_OWN_FILE = re.compile(r"[0-9a-f]{64}\.quorum(\.[0-9a-f]{16})?")
_PRICELESS_SECONDS = 90 * 24 * 3600
_READ_FLAGS = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


class DirectoryStore:
    """One file for each entry: a signature, then the value.

    The entries unused for longest are removed first. One of infinite priority is dated in the
    future, so that it outlasts the rest.
    """

    def __init__(
        self, path: str | Path, signer: Signer | None = None, *, max_bytes: int = MAX_BYTES
    ) -> None:
        self._directory = Path(path)
        # With no secret, the signature still reveals damage.
        self._signer = signer or Signer(b"")
        self._untrusted = signer is not None
        self._max_bytes = max_bytes
        self._bytes_until_sweep = 0

    def get(self, key: str) -> str | None:
        with contextlib.suppress(OSError, ValueError):
            path = self._path(key)
            signature, _, value = _read_and_touch(path).partition(b"\n")
            if self._signer.verify(_signed_part(path, value), signature.decode()):
                return value.decode(errors="surrogatepass")
        return None

    def holds(self, key: str) -> bool:
        """Whether there is an entry, even one that `get` cannot read."""
        with contextlib.suppress(OSError):
            return os.path.lexists(self._path(key))
        return False

    def put(self, key: str, value: str, *, priority: float) -> None:
        with contextlib.suppress(OSError, ValueError):
            path = self._path(key)
            data = value.encode(errors="surrogatepass")
            entry = self._signer.sign(_signed_part(path, data)).encode() + b"\n" + data
            if len(entry) > MAX_ENTRY_BYTES:
                return
            with contextlib.suppress(FileExistsError):
                make_ignored_directory(self._directory)
            _write(path, entry, time.time() + (_PRICELESS_SECONDS if math.isinf(priority) else 0))
            self._bytes_until_sweep -= max(len(entry), _BLOCK_BYTES)
            if self._bytes_until_sweep < 0:
                self._sweep()

    def _path(self, key: str) -> Path:
        if self._untrusted and self._directory.is_symlink():
            raise NotADirectoryError
        digest = hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()
        return self._directory / f"{digest}.quorum"

    def _sweep(self) -> None:
        """Frees a tenth of the limit, which this run can then fill without looking again."""
        self._bytes_until_sweep = self._max_bytes // 10
        room = self._max_bytes - self._bytes_until_sweep
        files = []
        with os.scandir(self._directory) as entries:
            for entry in entries:
                if _OWN_FILE.fullmatch(entry.name):
                    with contextlib.suppress(OSError):
                        status = entry.stat(follow_symlinks=False)
                        files.append((status.st_mtime_ns, status.st_size, entry.name))
        for _, size, name in sorted(files, reverse=True):
            if size <= MAX_ENTRY_BYTES:
                room -= max(size, _BLOCK_BYTES)
            if room < 0 or size > MAX_ENTRY_BYTES:
                with contextlib.suppress(OSError):
                    (self._directory / name).unlink()


def make_ignored_directory(path: Path) -> None:
    """What it holds is neither committed by accident nor reviewed as an untracked file."""
    path.mkdir(parents=True)
    (path / ".gitignore").write_text("*\n")


def _signed_part(path: Path, value: bytes) -> bytes:
    """The file's name is the hash of the key, so an entry cannot pass for another."""
    return f"entry {FORMAT_VERSION} {path.name}\n".encode() + value


def _read_and_touch(path: Path) -> bytes:
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | _READ_FLAGS)) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_ENTRY_BYTES:
            return b""
        if status.st_mtime < (now := time.time()) and os.utime in os.supports_fd:
            with contextlib.suppress(OSError):  # A read-only cache still answers.
                os.utime(file.fileno(), (now, now))
        return file.read(status.st_size)


def _write(path: Path, entry: bytes, date: float) -> None:
    draft = path.with_name(f"{path.name}.{os.urandom(8).hex()}")
    try:
        with draft.open("xb") as file:
            file.write(entry)
        os.utime(draft, (date, date))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
