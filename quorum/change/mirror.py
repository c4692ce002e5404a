"""A temporary repository for `quorum ci`, which borrows from the workspace and fetches the rest.

The workspace is only ever read, and no command that its config or hooks name is run.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from quorum.change.compare import compare
from quorum.change.git import Git, GitExitError, search_path
from quorum.change.history import Ancestry, ancestry, merged_tree, with_bases_joined
from quorum.change.model import Change, Tree
from quorum.change.remote import ALL_HISTORY, Connection, Remote, origin_of
from quorum.change.repository import Repository, as_lines, find_repository, temporary_repository
from quorum.change.tree import GitTree
from quorum.change.worktree import Worktree, open_worktree
from quorum.errors import GitError, UsageError

__all__ = ["Mirror", "Remote", "Worktree", "open_mirror"]

_FIRST_DEPTH = 8
_DEEPER = (32, 256, 2048, 16384, ALL_HISTORY)
_COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_FULL_REF = re.compile(r"refs/[^\s:*^]+")


@dataclass(frozen=True)
class _Clone(Repository):
    remote: Connection | None

    def fetch_objects(self, objects: Collection[str]) -> None:
        if self.remote:
            self.remote.fetch_objects(objects)


class Mirror:
    def __init__(self, clone: _Clone, workspace: Repository | None) -> None:
        self._clone = clone
        self._remote = clone.remote
        self._workspace = workspace
        # The commits known to be on the remote, and the name that fetches each.
        self._sources: dict[str, str] = {}

    def default_branch(self) -> str | None:
        """The remote's default branch or, with no remote, the one that the workspace recorded."""
        if self._remote:
            return self._remote.default_branch()
        assert self._workspace
        ref = self._workspace.git.query("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
        return ref.decode().strip().removeprefix("refs/remotes/origin/") or None

    def branch_tip(self, name: str) -> str:
        """The commit that the branch is at now: on the remote, if there is one."""
        if self._remote:
            tip = self._remote.branch_tip(name)
        else:
            tip = self._ref(f"refs/remotes/origin/{name}") or self._ref(f"refs/heads/{name}")
        if not tip:
            raise GitError(f"There is no branch `{name}`. Check the name of the base branch.")
        self._sources[tip] = tip
        return self.commit(tip)

    def commit(self, rev: str, ref: str | None = None) -> str:
        """The id of the commit that `rev` names, fetched if need be.

        `rev` is a full id, or any name in the workspace, or else a branch or full ref on the
        remote. `ref`, such as `refs/pull/7/head`, is tried when the remote refuses the id, and
        counts only if it brings that very commit.
        """
        if _COMMIT_ID.fullmatch(rev):
            return self._clone.resolve(rev) or self._fetch_commit(rev, ref)
        if commit := self._local(rev):
            return commit
        if rev == "HEAD" or not self._remote:
            raise UsageError(f"`{rev}` names no commit in the checkout. Give a full commit id.")
        if not _FULL_REF.fullmatch(rev):
            return self.branch_tip(rev.removeprefix("origin/"))
        self._fetch(rev)
        return self._found(f"refs/fetched/{rev}", rev)

    def merge_base(self, a: str, b: str) -> str:
        """Fetches history in growing steps, until no shallow edge can hide a better answer."""
        tips = self.commit(a), self.commit(b)
        known = ancestry(self._clone, *tips)
        for depth in _DEEPER:
            if known.is_certain or not self._remote:
                break
            self._remote.fetch_history(self._to_deepen(known), depth)
            known = ancestry(self._clone, *tips)
        return with_bases_joined(self._clone, known).merge_base()

    def change(self, base_sha: str, head_sha: str, exclude: Sequence[str] = ()) -> Change:
        """The difference between the two commits. Pass a merge base to get a pull request's."""
        base, head = self._with_trees(base_sha), self._with_trees(head_sha)
        change = compare(self._clone, base, head, exclude)
        return replace(change, base=base, head=head, commits=self)

    def tree(self, commit: str) -> Tree | None:
        """None when the remote no longer has the commit, as after a force-push."""
        try:
            return GitTree(self._clone, self._with_trees(commit))
        except GitError:
            return None

    def is_ancestor(self, commit: str, head: str) -> bool:
        with suppress(GitError):
            return self.merge_base(commit, head) == commit
        return False

    def is_update(self, before: str, after: str, base: str) -> bool:
        """Whether `after` holds just what git makes of `before` and some commit of `base`."""
        had, taken = self.merge_base(base, before), self.merge_base(base, after)
        # On an older base, the same tree would bring back what the base has since reverted.
        if self.merge_base(taken, before) != had:
            return False
        self._with_trees(had)
        merged = merged_tree(self._clone, self._with_trees(before), self._with_trees(taken))
        return merged == self._clone.git.text("rev-parse", f"{self._with_trees(after)}^{{tree}}")

    @contextmanager
    def worktree(self, commit: str, directory: str) -> Iterator[Worktree]:
        """A checkout of `directory` at `commit`. `Worktree.checkout` says how much of it."""
        with open_worktree(self._clone, self._with_trees(commit)) as worktree:
            worktree.checkout(Path(directory))
            yield worktree

    def _local(self, rev: str) -> str | None:
        return self._workspace.resolve(rev) if self._workspace else None

    def _ref(self, name: str) -> str | None:
        """Only that very ref. If it is missing, git would take a tag of the same name."""
        with suppress(GitExitError):
            if self._workspace:
                return self._workspace.git.text("show-ref", "--verify", "--hash", "--", name)
        return None

    @cached_property
    def _checked_out(self) -> str | None:
        return self._local("HEAD")

    def _fetch_commit(self, commit: str, ref: str | None) -> str:
        try:
            self._fetch(commit)
            return self._found(commit, commit)
        except GitError:
            if not ref or not _FULL_REF.fullmatch(ref):
                raise
            self._fetch(ref)
            return self._found(commit, ref)

    def _fetch(self, source: str) -> None:
        if not self._remote:
            return
        if self._checked_out:
            # A ref tells the server what we have, so that it sends only the rest.
            (self._clone.directory / "refs" / "workspace").write_text(f"{self._checked_out}\n")
        has_history = self._checked_out and not self._clone.shallow_commits()
        self._remote.fetch_history([source], None if has_history else _FIRST_DEPTH)

    def _found(self, rev: str, source: str) -> str:
        commit = self._clone.resolve(rev)
        if not commit:
            raise GitError(
                f"The commit {rev} is not in the checkout and could not be fetched. If a later"
                " push replaced it, see the run for that push."
            )
        self._sources[commit] = source
        return commit

    def _to_deepen(self, known: Ancestry) -> set[str]:
        sources = set()
        for tip, edges in known.edges.items():
            # A tip may be a merge that only the CI job has. A shallow edge came from the remote.
            if tip in edges:
                self._sources.setdefault(tip, tip)
            sources |= {self._sources[tip]} if tip in self._sources else edges
        return sources

    def _with_trees(self, rev: str) -> str:
        """The commit, with the directories that a `--filter=tree:0` workspace lacks."""
        commit = self.commit(rev)
        if self._workspace and self._workspace.is_partial:
            options = ("--objects", "--no-walk", "--quiet", "--filter=blob:none", "--missing=print")
            if missing := self._clone.git.text("rev-list", *options, commit, "--").split():
                self._clone.fetch_objects([tree.removeprefix("?") for tree in missing])
        return commit


@contextmanager
def open_mirror(workspace: Path | None, remote: Remote | None) -> Iterator[Mirror]:
    """`workspace` need not exist or be a repository. With no `remote`, its `origin` is used."""
    workspace = workspace.resolve() if workspace else None
    git = Git(workspace or Path(), {"PATH": search_path(outside=workspace)})
    lender = _find_checkout(git) if workspace else None
    if lender and not remote:
        remote = origin_of(lender, git.directory)
    if not lender and not remote:
        raise UsageError(
            "There is no git checkout here and no remote to fetch from. Check the repository out"
            " before running `quorum ci`."
        )
    object_format = lender.git.text("rev-parse", "--show-object-format") if lender else "sha1"
    with temporary_repository(git, object_format) as own:
        if lender:
            own.borrow(lender)
            if shallow := lender.shallow_commits():
                (own.directory / "shallow").write_bytes(as_lines(shallow))
        connection = Connection(own.git, remote) if remote else None
        yield Mirror(_Clone(own.git, own.directory, connection), lender)


def _find_checkout(git: Git) -> Repository | None:
    offline = git.with_variables(GIT_ALLOW_PROTOCOL="", GIT_NO_LAZY_FETCH="1")
    with suppress(UsageError):
        # A pull request can add files that pass for a bare repository, with a config of its own.
        return find_repository(offline.with_settings({"safe.bareRepository": "explicit"}))
    return None
