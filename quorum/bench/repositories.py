"""The commits that cases name by repository: fetched into the cache, or read from local clones.

Only git objects are read. Nothing is checked out, and a clone is never written to.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Protocol

from quorum.batch.cache import cache_directory
from quorum.change.compare import compare
from quorum.change.git import Git, GitExitError
from quorum.change.model import SUBMODULE_MODE, Change
from quorum.change.remote import Connection, FetchError, Remote
from quorum.change.repository import Repository, find_repository, temporary_repository
from quorum.errors import GitError, UsageError


class TreeEntry(NamedTuple):
    """What a tree says of one file, link or submodule."""

    mode: str
    object_id: str


class Repositories(Protocol):
    """A place that holds repositories by their names on GitHub."""

    def obtain(self, name: str, revisions: Sequence[str]) -> Repository:
        """A repository with every file of `revisions`: a commit's id, and perhaps its parent."""


@dataclass(frozen=True, slots=True)
class _Clones:
    """A folder of the user's own clones, from which nothing is fetched."""

    folder: Path

    def obtain(self, name: str, revisions: Sequence[str]) -> Repository:
        path = self.folder / name
        if not path.is_dir():
            raise UsageError(f"There is no clone of {name} at {path}. Clone it there.")
        clone = find_repository(Git(path))
        with borrowing(clone) as reader:
            if not _is_whole(reader, revisions):
                raise UsageError(
                    f"The clone at {path} lacks all or part of {' or '.join(revisions)}. "
                    "Fetch it, or clone again without --depth or --filter."
                )
        return clone


@dataclass(frozen=True, slots=True)
class _Server:
    """A git server, which is asked only for what the cache lacks."""

    url: str

    def obtain(self, name: str, revisions: Sequence[str]) -> Repository:
        directory = cache_directory("bench").absolute() / "repositories" / name
        (directory / "objects").mkdir(parents=True, exist_ok=True)
        cache = Repository(Git(directory), directory)
        with borrowing(cache) as reader:
            if not all(map(reader.resolve, revisions)):
                with self._connect(name, cache) as connection:
                    connection.fetch_history(revisions[:1], depth=2)
            if not all(map(reader.resolve, revisions)):
                raise UsageError(f"{revisions[-1]} names no commit in {name}. Correct `commit`.")
            if missing := _missing_files(reader, revisions):
                with self._connect(name, cache) as connection:
                    connection.fetch_objects(missing)
            if _missing_files(reader, revisions):
                raise GitError(f"The server left out files of {name}. Run the command again.")
        return cache

    @contextmanager
    def _connect(self, name: str, cache: Repository) -> Iterator[Connection]:
        # Only objects are kept, so an interrupted fetch leaves no lock to stop the next one.
        with temporary_repository(cache.git, "sha1") as scratch:
            git = scratch.git.with_variables(GIT_OBJECT_DIRECTORY=str(cache.directory / "objects"))
            try:
                yield Connection(git, Remote(f"{self.url}/{name}"))
            except FetchError as error:
                raise GitError(
                    f"{error.cause} Run the command again, or give --repositories a folder of"
                    " clones."
                ) from None


def repositories_at(place: str) -> Repositories:
    """`place` is the URL of a git server, or a folder. Either holds each one as `OWNER/NAME`."""
    if "://" in place:
        return _Server(place.rstrip("/"))
    if not Path(place).is_dir():
        raise UsageError("--repositories is neither a folder nor a URL. Give a folder of clones.")
    return _Clones(Path(place))


@contextmanager
def borrowing(lender: Repository) -> Iterator[Repository]:
    """The lender's objects without its config, under which git might fetch or run something."""
    with temporary_repository(Git(lender.directory), "sha1") as reader:
        reader.borrow(lender)
        yield reader


def change_between(repository: Repository, base: str, head: str) -> Change:
    """`base` and `head` are the ids of commits or of trees, whose files are all present."""
    return replace(compare(repository, base, head, ()), base=base, head=head)


def entries_of(repository: Repository, revision: str) -> dict[str, TreeEntry]:
    entries = {}
    for row in repository.git.text("ls-tree", "-r", "-z", revision).split("\0")[:-1]:
        description, _, path = row.partition("\t")
        mode, _, object_id = description.split()
        entries[path] = TreeEntry(mode, object_id)
    return entries


def _is_whole(repository: Repository, revisions: Sequence[str]) -> bool:
    try:
        return not _missing_files(repository, revisions)
    except GitExitError:  # A commit or a directory is missing.
        return False


def _missing_files(repository: Repository, revisions: Sequence[str]) -> set[str]:
    blobs = {
        entry.object_id
        for revision in revisions
        for entry in entries_of(repository, revision).values()
        if entry.mode != SUBMODULE_MODE
    }
    return blobs - repository.sizes(blobs).keys()
