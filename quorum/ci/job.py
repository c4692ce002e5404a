"""What a CI system asks the gate to review."""

import re
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from quorum.errors import UsageError

FULL_SHA = re.compile("[0-9a-f]{40}(?:[0-9a-f]{24})?")
DEFAULT_BRANCH_VARIABLE = "QUORUM_DEFAULT_BRANCH"


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    """At least one of `base_branch`, `base_revision` and `pushed_ref` is set."""

    head: str
    base_branch: str | None = None
    """The branch that the change is aimed at. Its tip holds the config."""
    base_revision: str | None = None
    """Where the diff starts, if not at the tip of `base_branch`. Without one, it has the config."""
    replaces_base: bool = False
    """The head took the place of `base_revision`, so what it dropped is part of the change."""
    trunk: str | None = None
    """For a stacked pull request, the branch that the whole stack is aimed at."""
    pushed_ref: str | None = None
    """What a push is compared with depends on the default branch: see `as_push`."""
    default_branch: str | None = None
    pull_request: int | None = None
    """Its number on GitHub."""
    request_id: str | None = None
    """What another CI system calls it."""
    author: str | None = None
    queued: bool = False
    """The head is a merge queue's commit for `pull_request`."""
    previous_head: str | None = None
    without_secrets: Literal["fork", "dependabot"] | None = None
    replayed: bool = False
    """A re-run, whose event may be long out of date."""
    clone_url: str | None = field(default=None, repr=False)
    """Where to fetch from when nothing is checked out. It may hold credentials."""
    upstream_url: str | None = field(default=None, repr=False)
    """The repository of the base branch, when the job runs in a fork of it."""

    @property
    def number(self) -> int | None:
        """The pull request's, wherever it lives."""
        own = self.request_id or ""
        return self.pull_request or (int(own) if own.isdecimal() else None)

    def as_push(self, default_branch: str) -> Self:
        job = replace(self, pushed_ref=None, default_branch=default_branch)
        if self.pushed_ref != f"refs/heads/{default_branch}":
            return replace(job, base_branch=default_branch)
        if self.previous_head is None:
            raise UsageError(
                "This push created the default branch, so nothing came before it to compare with. "
                "Later pushes and pull requests will be reviewed."
            )
        return replace(
            job, base_revision=self.previous_head, replaces_base=True, previous_head=None
        )


def branch_name(ref: str) -> str:
    return ref.removeprefix("refs/heads/")
