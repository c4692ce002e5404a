"""Reads what `git add --all` would stage, into an index and an object store of our own."""

import hashlib
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from quorum.change.compare import compare
from quorum.change.content import decode
from quorum.change.diff import MAX_DIFF_FILES
from quorum.change.filetypes import holds_secrets
from quorum.change.git import Git, GitExitError
from quorum.change.history import ancestry
from quorum.change.local import LocalCommits, branch_of, commit_named, fetching, last_tree
from quorum.change.model import EXECUTABLE_MODE, SUBMODULE_MODE, Change, FileChange
from quorum.change.repository import (
    Repository,
    find_repository,
    object_format_of,
    temporary_repository,
)
from quorum.change.treatment import LFS_HEADER
from quorum.errors import ChangeTooLargeError, UsageError

_DELETED = "000000"
_REGULAR = ("100644", EXECUTABLE_MODE)
_SETTINGS = r"^(filter\..*\.(clean|process)|core\.filemode|core\.symlinks)$"
_NO_FILTER = {"clean": "", "process": "", "required": "false"}
_UNTRACKED_SECRETS = (
    "it is untracked and named like a file of secrets, so it was not read; add it to .gitignore,"
    " or stage it to have it reviewed"
)
_FILTERED = (
    "git passes it through the filter {}, which may encrypt it, so it was not read; stage it"
)
_NO_COMMIT = "it is a repository of its own, with no commit; add it to .gitignore"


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
        checkout = _Checkout(repository, self._path)
        base, before = last_tree(repository)
        if self._base is not None:
            tips = commit_named(repository, self._base), commit_named(repository, "HEAD")
            base = before = ancestry(repository, *tips).merge_base()
        empty = temporary_repository(repository.git, object_format_of(before))
        scratch = self._snapshots.enter_context(empty)
        unread = checkout.copy_into(scratch.git)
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
        )


@dataclass(frozen=True)
class _Snapshot(Repository):
    """Holds the edited files, and borrows the rest from the user's repository."""

    lender: Repository

    def fetch_objects(self, objects: Collection[str]) -> None:
        self.lender.fetch_objects(objects)


class _Checkout:
    """The user's files, seen through a git that writes nothing there and runs no filter."""

    def __init__(self, repository: Repository, path: Path) -> None:
        variables = {k: v for k, v in repository.git.variables.items() if k != "GIT_DIR"}
        git = Git(path, variables, repository.git.settings)
        try:
            self.root = Path(git.text("rev-parse", "--show-toplevel"))
        except GitExitError:
            raise UsageError(
                f"{path.absolute()} is not in a working tree. Run quorum in one, or use --base."
            ) from None
        listing = os.fsdecode(git.query("config", "-z", "--get-regexp", _SETTINGS))
        # A key with no value means true.
        found = re.findall(r"([^\0\n]+)(\n[^\0]*)?\0", listing)
        settings = {key: value[1:] if value else "true" for key, value in found}
        self._core = {key: value for key, value in settings.items() if key.startswith("core.")}
        self._filters = {key.partition(".")[2].rpartition(".")[0] for key in settings} - {""}
        # Even `diff-files` runs a filter, on a file that is no older than the index.
        off = {f"filter.{name}.{k}": v for name in self._filters for k, v in _NO_FILTER.items()}
        self._git = replace(git, directory=self.root).with_settings(off)

    def copy_into(self, scratch: Git) -> list[FileChange]:
        """Fills the index of `scratch`, and returns the changed files that may not be read."""
        edited, untracked = self._edited(), self._untracked()
        changed = edited | untracked
        filters = self._filtered(path for path, mode in changed.items() if mode in _REGULAR)
        entries = [self._git.run("ls-files", "--stage", "-z")]
        copied, deleted, unread = [], [], {}
        for path, mode in changed.items():
            if mode == _DELETED:
                deleted.append(path)
            elif mode == SUBMODULE_MODE:
                if commit := find_repository(Git(self._file(path))).resolve("HEAD"):
                    entries.append(_entry(mode, commit, path))
                else:
                    unread[path] = _NO_COMMIT
            elif filters.get(path) == "lfs":
                pointer = scratch.text("hash-object", "-w", "--stdin", stdin=self._pointer(path))
                entries.append(_entry(mode, pointer, path))
            elif path in filters:
                unread[path] = _FILTERED.format(filters[path])
            elif path in untracked and holds_secrets(decode(path)):
                unread[path] = _UNTRACKED_SECRETS
            else:
                copied.append(path)
        scratch = scratch.with_settings({"core.protectNTFS": "false", **self._core})
        scratch = replace(scratch, directory=self.root).with_variables(GIT_WORK_TREE=str(self.root))
        scratch.run("update-index", "-z", "--index-info", stdin=b"".join(entries))
        for how, paths in ((["--force-remove"], deleted), (["--add", "--remove"], copied)):
            if paths:
                scratch.run("update-index", *how, "-z", "--stdin", stdin=_terminated(paths))
        return [_unread(decode(path), path in edited, note) for path, note in unread.items()]

    def _edited(self) -> dict[bytes, str]:
        """Each tracked file that may differ from the index, with the mode that it now has."""
        listing = self._git.run("diff-files", "--raw", "-z", "--ignore-submodules=dirty")
        edited = {}
        for mode, status, path in re.findall(rb":\d+ (\d+) \w+ \w+ (\w)\0([^\0]+)", listing):
            if status == b"U":
                raise UsageError(
                    f"{decode(path)} has a merge conflict. Resolve it and stage the file."
                )
            edited[path] = mode.decode()
        return edited

    def _untracked(self) -> dict[bytes, str]:
        """With a mode that tells only a file from a repository inside this one."""
        listing = self._git.run("ls-files", "--others", "--exclude-standard", "-z")
        paths = listing.split(b"\0")[:-1]
        if len(paths) > MAX_DIFF_FILES:
            raise ChangeTooLargeError(
                f"There are over {MAX_DIFF_FILES:,} untracked files, so nothing was reviewed."
                " Add what is not yours to .gitignore."
            )
        return {
            path.removesuffix(b"/"): SUBMODULE_MODE if path.endswith(b"/") else _REGULAR[0]
            for path in paths
        }

    def _filtered(self, paths: Iterable[bytes]) -> Mapping[bytes, str]:
        """The regular files whose bytes `git add` would not store as they are."""
        if not self._filters:
            return {}
        listing = self._git.run("check-attr", "-z", "--stdin", "filter", stdin=_terminated(paths))
        fields = listing.split(b"\0")
        names = dict(zip(fields[::3], map(os.fsdecode, fields[2::3]), strict=False))
        return {
            path: name
            for path, name in names.items()
            if name in self._filters and not self._file(path).is_symlink()
        }

    def _pointer(self, path: bytes) -> bytes:
        """What Git LFS would store. A file that it has yet to download is a pointer already."""
        with self._file(path).open("rb") as file:
            if (start := file.read(1024)).startswith(LFS_HEADER.encode()) or not start:
                return start
            file.seek(0)
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            return f"{LFS_HEADER}\noid sha256:{digest}\nsize {file.tell()}\n".encode()

    def _file(self, path: bytes) -> Path:
        return self.root / os.fsdecode(path)


def _entry(mode: str, blob: str, path: bytes) -> bytes:
    return f"{mode} {blob}\t".encode() + path + b"\0"


def _terminated(paths: Iterable[bytes]) -> bytes:
    return b"".join(path + b"\0" for path in sorted(paths))


def _unread(path: str, is_tracked: bool, note: str) -> FileChange:
    status: Literal["modified", "added"] = "modified" if is_tracked else "added"
    return FileChange(path, path, status, content="hidden", note=note)
