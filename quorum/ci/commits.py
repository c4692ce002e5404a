"""Which commits a job compares, and which commit it may take its config from."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from quorum.change.mirror import Mirror
from quorum.change.model import Change
from quorum.ci.job import Job
from quorum.errors import GitError

_ENTRIES_AHEAD = (
    "The entries ahead in the merge queue are part of this review, and their dismissals do not "
    'count in it. To review each entry alone, turn on "Only merge non-failing pull requests".'
)


@dataclass(frozen=True, slots=True)
class ConfigSource:
    """The commit that supplies the config."""

    commit: str
    place: str
    """For messages, such as `the branch main`."""
    note: str | None = None
    """Why it is not the base branch."""


@dataclass(frozen=True, slots=True)
class JobCommits:
    """Finds the commits that a job names, and fetches them into the mirror."""

    job: Job
    mirror: Mirror
    head_ref: str | None
    may_be_offline: bool
    """Many CI systems keep their git credentials from the job's steps."""
    note: Callable[[str], None]
    _tips: dict[str, str] = field(default_factory=dict, init=False)

    def with_job(self, job: Job) -> "JobCommits":
        """The commits of another job. A push gets its base here, from the default branch."""
        return replace(self, job=job.as_push(self._default_branch()) if job.pushed_ref else job)

    def head(self) -> str:
        return self.mirror.commit(self.job.head, self.head_ref)

    def with_entries_ahead(self) -> "JobCommits":
        """Takes in what a merge queue would merge along with the head."""
        assert self.job.base_branch
        parent = self._base()
        start = self.mirror.merge_base(self._tip(self.job.base_branch), parent)
        if start != parent:
            self.note(_ENTRIES_AHEAD)
        return replace(self, job=replace(self.job, base_revision=start))

    def change(self, head: str, exclude: Sequence[str]) -> Change:
        base = self._base()
        start = base if self.job.replaces_base else self.mirror.merge_base(base, head)
        return self.mirror.change(start, head, exclude)

    def config_source(
        self,
        is_protected: Callable[[str], bool | None],
        needed: str,
        *,
        may_lack_default_branch: bool,
    ) -> ConfigSource:
        """The default branch stands in for one that the author could write.

        `needed` says what it takes to be protected.
        """
        branch = self.job.trunk or self.job.base_branch
        if branch is None:
            commit = self._base()
            return ConfigSource(commit, f"the base commit {commit[:12]}")
        note = None
        if branch != self.job.default_branch and not is_protected(branch):
            default = (
                self._default_branch_if_known()
                if may_lack_default_branch
                else self._default_branch()
            )
            if default is None:
                note = f"The default branch is not known, so the config is `{branch}`'s."
            elif branch != default:
                note = (
                    f"`{branch}` is not known to be protected, so the config is `{default}`'s. "
                    f"That takes {needed}."
                )
                branch = default
        return ConfigSource(self._tip(branch), f"the branch `{branch}`", note)

    def _default_branch(self) -> str:
        if default := self.job.default_branch or self.mirror.default_branch():
            return default
        raise GitError("Neither the event nor the remote names a default branch. Set one there.")

    def _default_branch_if_known(self) -> str | None:
        """A job that works from its checkout alone has no remote to ask."""
        try:
            return self.job.default_branch or self.mirror.default_branch()
        except GitError:
            if self.may_be_offline:
                return None
            raise

    def _base(self) -> str:
        if self.job.base_revision:
            return self.mirror.commit(self.job.base_revision)
        assert self.job.base_branch
        return self._tip(self.job.base_branch)

    def _tip(self, branch: str) -> str:
        if branch not in self._tips:
            self._tips[branch] = self._look_up(branch)
        return self._tips[branch]

    def _look_up(self, branch: str) -> str:
        try:
            return self.mirror.branch_tip(branch)
        except GitError as error:
            if self.may_be_offline:
                # Never the local branch of that name, which may be the pull request's own.
                with suppress(GitError):
                    tip = self.mirror.commit(f"refs/remotes/origin/{branch}")
                    self.note(f"The base is the checkout's origin/{branch}, {tip[:12]}. {error}")
                    return tip
            raise
