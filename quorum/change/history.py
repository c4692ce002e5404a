"""Finds the merge base, and knows when a shallow history leaves it in doubt."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product

from quorum.change.git import GitExitError
from quorum.change.model import SUBMODULE_MODE
from quorum.change.repository import Repository
from quorum.errors import GitError

_COMMITTER = {"NAME": "quorum", "EMAIL": "quorum", "DATE": "@0 +0000"}


@dataclass(frozen=True)
class Ancestry:
    """What the commits at hand show about where two lines of history part."""

    bases: list[str]
    edges: dict[str, set[str]]
    """For each tip, the shallow commits behind which a better merge base could lie."""

    @property
    def is_certain(self) -> bool:
        return not any(self.edges.values())

    def merge_base(self) -> str:
        names = " and ".join(tip[:12] for tip in self.edges)
        if not self.is_certain:
            raise GitError(
                f"The history is too shallow to find the merge base of {names}."
                " Fetch more of it, with `git fetch --unshallow`."
            )
        if not self.bases:
            raise GitError(
                f"There is no merge base: {names} share no history."
                " Check the base, or rebase the branch onto it."
            )
        # The diff from one of them hides a revert of the other's commits, which the merge applies.
        if len(self.bases) > 1:
            raise GitError(
                f"{names} have more than one merge base, so no single diff shows what merging"
                " would change. Merge the base into the branch, or rebase the branch onto it."
            )
        return self.bases[0]


def with_bases_joined(repository: Repository, known: Ancestry) -> Ancestry:
    """Merges two merge bases into one, as git does when it merges the tips.

    This writes objects, so `repository` must be our own. Bases that conflict stay as they are.
    """
    if len(known.bases) != 2 or not known.is_certain:
        return known
    bases = sorted(known.bases)
    if not (tree := merged_tree(repository, *bases)):
        return known
    identity = {f"GIT_{r}_{k}": v for r in ("AUTHOR", "COMMITTER") for k, v in _COMMITTER.items()}
    git = repository.git.with_variables(**identity)
    return replace(known, bases=[git.text("commit-tree", tree, "-p", bases[0], "-p", bases[1])])


def merged_tree(repository: Repository, *tips: str) -> str | None:
    """What git makes of two commits, or None if they conflict. `repository` must be our own."""
    if below := repository.git.query("merge-base", "--all", *tips).decode().split():
        # git reads the files that changed on either side, and cannot fetch them itself.
        pairs = "".join(f"{a} {b}\n" for a, b in product(tips, below)).encode()
        changed = repository.git.text("diff-tree", "-r", "--raw", "--stdin", stdin=pairs)
        repository.obtain(set(_files_in(changed)))
    merger = repository.git.with_settings({"merge.directoryRenames": "false"})
    with suppress(GitExitError):
        return merger.text("merge-tree", "--write-tree", *tips)
    return None


def _files_in(raw_diff: str) -> Iterator[str]:
    for old_mode, new_mode, old, new in re.findall(r"(?m)^:(\d+) (\d+) (\w+) (\w+) ", raw_diff):
        sides = ((old_mode, old), (new_mode, new))
        yield from (blob for mode, blob in sides if mode not in ("000000", SUBMODULE_MODE))


def ancestry(repository: Repository, *tips: str) -> Ancestry:
    bases = repository.git.query("merge-base", "--all", *tips).decode().split()
    shallow = repository.shallow_commits()
    # Whatever lies behind the one base is older than it. Of several, one may lie behind another.
    settled = bases if len(bases) == 1 else []

    def edges(tip: str) -> set[str]:
        walked = repository.git.text("rev-list", tip, "--not", *settled, "--")
        return shallow.intersection(walked.split())

    return Ancestry(bases, {tip: edges(tip) if shallow else set() for tip in tips})
