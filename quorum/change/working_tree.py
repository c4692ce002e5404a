"""The change that the user's files make, committed or not."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from quorum.change.compare import compare
from quorum.change.git import Git
from quorum.change.history import ancestry
from quorum.change.local import (
    LocalCommits,
    branch_of,
    commit_named,
    fetching,
    last_tree,
)
from quorum.change.model import (
    Change,
    ChangeFlag,
)
from quorum.change.repository import (
    Repository,
    find_repository,
    object_format_of,
    temporary_repository,
)
from quorum.change.unstaged import Checkout

_STAGE_IT = "What is staged is not the file on disk, and was not reviewed. Stage it again."


class WorkingTree:
    """Staged, unstaged and untracked files, against HEAD or the merge base with `base`.

    `read` takes a snapshot, which later edits do not change. It lasts until the `with` block ends.
    """

    def __init__(self, path: Path, base: str | None = None, exclude: Sequence[str] = ()) -> None:
        self._path = path
        self._base = base
        self._exclude = exclude
        self._snapshots = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._snapshots.close()

    def read(self) -> Change:
        repository = fetching(find_repository(Git(self._path)))
        checkout = Checkout(repository, self._path)
        base, before = last_tree(repository)
        partly_staged = checkout.partly_staged(before)
        if self._base is not None:
            base = before = _merge_base(repository, self._base)
        empty = temporary_repository(repository.git, object_format_of(before))
        scratch = self._snapshots.enter_context(empty)
        unread = checkout.copy_into(scratch)
        # Only now: writing an object that the user has would touch their copy.
        scratch.borrow(repository)
        snapshot = _Snapshot(scratch.git, scratch.directory, repository)
        change = compare(snapshot, before, None, self._exclude)
        files = {file.path: file for file in (*change.files, *unread)}
        return replace(
            change,
            files=tuple(files[path] for path in sorted(files)),
            base=base,
            commits=LocalCommits(repository),
            name=f"{checkout.root} working tree {branch_of(repository, 'HEAD')} {self._base}",
            flags=tuple(ChangeFlag("partly-staged", path, _STAGE_IT) for path in partly_staged),
        )


def _merge_base(repository: Repository, name: str) -> str:
    """That of the next commit: during a merge, what the base brings is not the user's change."""
    tip = commit_named(repository, name)
    base = ancestry(repository, tip, commit_named(repository, "HEAD")).merge_base()
    if merging := repository.resolve("MERGE_HEAD"):
        for other in ancestry(repository, tip, merging).bases:
            if LocalCommits(repository).is_ancestor(base, other):
                return other
    return base


@dataclass(frozen=True)
class _Snapshot(Repository):
    """Holds the edited files, and borrows the rest from the user's repository."""

    lender: Repository

    def fetch_objects(self, objects: Collection[str]) -> None:
        self.lender.fetch_objects(objects)
