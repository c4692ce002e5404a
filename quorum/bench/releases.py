"""Published releases, fetched with the user's own pip and npm and read without being unpacked.

Only wheels are taken from PyPI, since pip runs the `setup.py` of a source distribution.
"""

import hashlib
import io
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Literal
from urllib.parse import quote

from quorum.batch.cache import cache_directory
from quorum.errors import QuorumError

Ecosystem = Literal["pypi", "npm"]

MAX_UNPACKED_BYTES = 256 * 2**20
_DOWNLOAD_SECONDS = 600
_PIP_DOWNLOAD = ("download", "--quiet", "--no-deps", "--only-binary=:all:", "--no-input")


class ReleaseError(QuorumError):
    """A release cannot be fetched, or is not the one that the suite names."""


@dataclass(frozen=True, slots=True)
class Release:
    ecosystem: Ecosystem
    package: str
    version: str
    sha256: str | None = None

    def __str__(self) -> str:
        return f"{self.package} {self.version}"


def read_release(release: Release) -> dict[str, bytes]:
    """The regular files of the archive, by their path in it. None of them is written to disk."""
    files = {}
    room = MAX_UNPACKED_BYTES
    try:
        for name, stream in _members(_archive(release), release.ecosystem):
            if {"", ".", "..", ".git"} & set(name.lower().split("/")):
                raise ReleaseError(f"{release} holds the unsafe path {name!r}. Drop its case.")
            if release.ecosystem == "npm":
                # npm ignores the name of the top folder, and some put their version in it.
                name = f"package/{name.split('/', 1)[-1]}"
            files[name] = stream.read(room + 1)
            room -= len(files[name]) + 512
            if room < 0:
                limit = f"{MAX_UNPACKED_BYTES >> 20} MiB"
                raise ReleaseError(f"{release} unpacks to over {limit}. Drop its case.")
    except (zipfile.BadZipFile, tarfile.TarError, EOFError):
        raise ReleaseError(f"{release} is not a readable archive. Drop its case.") from None
    return files


def _members(archive: bytes, ecosystem: Ecosystem) -> Iterator[tuple[str, IO[bytes]]]:
    if ecosystem == "pypi":
        with zipfile.ZipFile(io.BytesIO(archive)) as wheel:
            for entry in wheel.infolist():
                if not entry.is_dir():
                    yield entry.filename, wheel.open(entry)
    else:
        with tarfile.open(fileobj=io.BytesIO(archive)) as tarball:
            for member in tarball:
                if member.isfile() and (stream := tarball.extractfile(member)):
                    yield member.name, stream


def _archive(release: Release) -> bytes:
    name = quote(f"{release.ecosystem}-{release.package}-{release.version}", safe="")
    cached = cache_directory("bench") / "releases" / name
    if cached.exists() and _matches(data := cached.read_bytes(), release):
        return data
    cached.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cached.parent) as folder:
        downloaded = _download(release, Path(folder))
        data = downloaded.read_bytes()
        if not _matches(data, release):
            raise ReleaseError(
                f"{release} has SHA-256 {hashlib.sha256(data).hexdigest()}, and the suite expects "
                f"{release.sha256}. Check the suite, and the index that your client uses."
            )
        downloaded.replace(cached)
    return data


def _matches(data: bytes, release: Release) -> bool:
    return release.sha256 in (None, hashlib.sha256(data).hexdigest())


def _download(release: Release, folder: Path) -> Path:
    if release.ecosystem == "pypi":
        client = "pip"
        arguments = [*_PIP_DOWNLOAD, "--ignore-requires-python"]
        arguments.append(f"{release.package}=={release.version}")
    else:
        client = "npm"
        arguments = ["pack", "--ignore-scripts", "--loglevel=error"]
        arguments.append(f"{release.package}@{release.version}")
    try:
        done = subprocess.run(
            [*_command(client, release), *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_DOWNLOAD_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise ReleaseError(f"{client} took too long to fetch {release}. Try again.") from None
    archives = list(folder.iterdir())
    if done.returncode or len(archives) != 1:
        # The client's own message is left out, since an index URL in it may hold a password.
        raise ReleaseError(
            f"{client} could not fetch {release}. To see why, run: {client} {' '.join(arguments)}"
        )
    return archives[0]


def _command(client: str, release: Release) -> list[str]:
    if program := shutil.which(client):
        return [program]
    if client == "pip" and find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    raise ReleaseError(f"Fetching {release} needs {client}. Install it and put it on PATH.")
