"""Reads a change from the user's own repository."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from quorum.change.compare import compare
from quorum.change.git import Git, GitExitError
from quorum.change.history import ancestry
from quorum.change.model import Change, Tree
from quorum.change.remote import FETCH, NO_NEGOTIATION
from quorum.change.repository import (
    Repository,
    as_lines,
    find_repository,
    object_format_of,
    temporary_repository,
)
from quorum.change.tree import GitTree
from quorum.errors import UsageError


class PartialClone(Repository):
    """Fetches what it lacks in batches, where git would fetch each blob as it is asked for."""

    def sizes(self, blobs: Collection[str]) -> dict[str, int]:
        if not blobs:
            return {}
        with temporary_repository(self.git, object_format_of(min(blobs))) as offline:
            offline.borrow(self)
            return offline.sizes(blobs)

    def fetch_objects(self, objects: Collection[str]) -> None:
        promisors = self.git.query("config", "--get-regexp", r"^remote\..*\.promisor$", "true")
        if remote := re.match(r"remote\.(.+)\.promisor ", os.fsdecode(promisors)):
            options = ("--filter=blob:none", "--stdin", "--", remote[1])
            self.git.with_settings(NO_NEGOTIATION).run(*FETCH, *options, stdin=as_lines(objects))


@dataclass(frozen=True, slots=True)
class LocalCommits:
    """The commits that the user's repository holds."""

    repository: Repository

    def tree(self, commit: str) -> Tree | None:
        return GitTree(self.repository, commit) if self.repository.resolve(commit) else None

    def is_ancestor(self, commit: str, head: str) -> bool:
        if not (self.repository.resolve(commit) and self.repository.resolve(head)):
            return False
        return self.repository.git.query("merge-base", commit, head).decode().strip() == commit


def read_range(path: Path, base: str, head: str = "HEAD", exclude: Sequence[str] = ()) -> Change:
    """What `head` changed since its merge base with `base`, in the repository holding `path`."""
    repository = find_repository(Git(path))
    base_tip, head_name, head = commit_named(repository, base), head, commit_named(repository, head)
    base = ancestry(repository, base_tip, head).merge_base()
    branch = branch_of(repository, head_name)
    name = branch and f"{repository.directory} {branch}"
    return replace(_read(repository, base, head, exclude), base=base, head=head, name=name)


def read_staged(path: Path, exclude: Sequence[str] = ()) -> Change:
    """What the next commit would change, in the repository holding `path`."""
    repository = find_repository(Git(path))
    # `git commit --all` shows its hooks what it will commit in an index of its own.
    if index := os.environ.get("GIT_INDEX_FILE"):
        repository = _with_index(repository, path, Path(index))
    base, before = last_tree(repository)
    name = f"{repository.directory} index"
    return replace(_read(repository, before, None, exclude), base=base, name=name)


def _with_index(repository: Repository, path: Path, index: Path) -> Repository:
    def from_the_top(name: Path) -> Path:
        """git gives a hook paths from the top of the working tree, wherever it has gone since."""
        return name if name.is_absolute() else working_tree_root(repository, path) / name

    owner = os.environ.get("GIT_DIR")
    if owner and from_the_top(Path(owner)).resolve() != repository.git.directory.resolve():
        raise UsageError(
            f"GIT_DIR names {owner}, which is not the repository that holds {path.absolute()}."
            " Run `git diff --cached | quorum`, or unset GIT_DIR and GIT_INDEX_FILE."
        )
    index = from_the_top(index)
    # git would take a missing index for an empty one, in which every file is deleted.
    if not index.is_file() and repository.resolve("HEAD"):
        raise UsageError(f"GIT_INDEX_FILE names {index}, which does not exist. Unset it.")
    return replace(repository, git=repository.git.with_variables(GIT_INDEX_FILE=str(index)))


def working_tree_root(repository: Repository, path: Path) -> Path:
    try:
        return Path(git_at(repository, path).text("rev-parse", "--show-toplevel"))
    except GitExitError:
        raise UsageError(
            f"{path.absolute()} is not in a working tree. Run quorum in one, or use --base."
        ) from None


def git_at(repository: Repository, path: Path) -> Git:
    """A git that finds the repository from `path`, and so knows its working tree."""
    variables = {k: v for k, v in repository.git.variables.items() if k != "GIT_DIR"}
    return Git(path, variables, repository.git.settings)


def _read(repository: Repository, before: str, after: str | None, exclude: Sequence[str]) -> Change:
    repository = fetching(repository)
    return replace(compare(repository, before, after, exclude), commits=LocalCommits(repository))


def fetching(repository: Repository) -> Repository:
    """The same repository, able to fetch what a partial clone has left out."""
    is_partial = repository.is_partial
    return PartialClone(repository.git, repository.directory) if is_partial else repository


def last_tree(repository: Repository) -> tuple[str | None, str]:
    """The commit at HEAD, and what to compare with: before the first commit, an empty tree."""
    commit = repository.resolve("HEAD")
    return commit, commit or repository.git.text("hash-object", "-t", "tree", "--stdin")


def branch_of(repository: Repository, rev: str) -> str | None:
    """The full name of the branch that `rev` stands for, if it is one."""
    options = ("--verify", "--quiet", "--symbolic-full-name", "--end-of-options")
    name = os.fsdecode(repository.git.query("rev-parse", *options, rev)).strip()
    return name if name.startswith("refs/") else None


def commit_named(repository: Repository, rev: str) -> str:
    if commit := repository.resolve(rev):
        return commit
    raise UsageError(f"`{rev}` names no commit in this repository. Check the name, or fetch it.")
