"""Lists the changes that a branch has taken in, and reads each as it was merged."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from quorum.change.compare import compare
from quorum.change.content import decode
from quorum.change.git import Git
from quorum.change.local import PartialClone
from quorum.change.model import Change
from quorum.change.repository import Repository, find_repository
from quorum.errors import UsageError

_FORMAT = "--format=%H%x00%P%x00%cI%x00%s"
_LIST = ("--first-parent", "--no-commit-header", "--encoding=UTF-8", _FORMAT)


@dataclass(frozen=True, slots=True)
class Merged:
    """A commit on a branch's line of first parents."""

    commit: str
    base: str | None
    """The branch as it stood before. None for a first commit."""
    date: str
    subject: str


@dataclass(frozen=True, slots=True)
class Branch:
    """The last changes of a branch, the newest first."""

    repository: Repository
    name: str
    asked: int
    changes: Sequence[Merged]
    is_cut_short: bool
    """More were asked for, and they lie behind the edge of a shallow clone."""

    def read(self, merged: Merged, exclude: Sequence[str]) -> Change:
        """All that the commit brought into the branch, however many parents it has."""
        git = self.repository.git
        before = merged.base or git.text("hash-object", "-t", "tree", "--stdin")
        change = compare(self.repository, before, merged.commit, exclude)
        return replace(change, base=merged.base, head=merged.commit)


@contextmanager
def open_branch(path: Path, name: str, last: int) -> Iterator[Branch]:
    """Up to `last` changes of the branch `name`, in the repository holding `path`."""
    repository = find_repository(Git(path))
    tip = repository.resolve(name)
    if tip is None:
        raise UsageError(
            f"`{name}` names no commit in this repository. Fetch it, or name another with --branch."
        )
    changes = _first_parents(repository, tip, last)
    oldest = changes[-1]
    is_cut_short = oldest.base is None and _has_parents(repository, oldest.commit)
    with _untouched(repository) as readable:
        yield Branch(readable, name, last, changes[:-1] if is_cut_short else changes, is_cut_short)


def _first_parents(repository: Repository, tip: str, last: int) -> list[Merged]:
    listing = repository.git.run("rev-list", *_LIST, f"--max-count={last}", tip, "--")
    changes = []
    for record in decode(listing).split("\n")[:-1]:
        commit, parents, date, subject = record.split("\0", 3)
        changes.append(Merged(commit, parents.partition(" ")[0] or None, date, subject))
    return changes


def _has_parents(repository: Repository, commit: str) -> bool:
    """git lists none for a commit at the edge of a shallow clone, but the object still has them."""
    return repository.git.run("cat-file", "commit", commit).split(b"\n")[1].startswith(b"parent ")


@dataclass(frozen=True, kw_only=True)
class _GitStoringApart(Git):
    """Keeps new objects in a directory of ours. Temporary repositories would inherit a variable."""

    objects: Path

    def _environment(self) -> dict[str, str]:
        return {**super()._environment(), "GIT_OBJECT_DIRECTORY": str(self.objects)}


@contextmanager
def _untouched(repository: Repository) -> Iterator[Repository]:
    """What a partial clone lacks is fetched from its own remote, into a temporary directory."""
    if not repository.is_partial:
        yield repository
        return
    with tempfile.TemporaryDirectory(prefix="quorum-") as name:
        objects = Path(name).resolve() / "objects"
        (objects / "info").mkdir(parents=True)
        git = _GitStoringApart(**vars(repository.git), objects=objects)
        overlay = PartialClone(git, objects.parent)
        overlay.borrow(repository)
        yield overlay
