"""Which commits a job compares, and which commit it may take its config from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from quorum.change.mirror import Mirror
from quorum.change.model import Change
from quorum.ci.forges.interface import Push
from quorum.ci.job import DEFAULT_BRANCH_VARIABLE, Job
from quorum.ci.workspace import Workspace
from quorum.errors import ConfigError, GitError, QuorumError

_NO_DEFAULT_BRANCH = (
    f"{DEFAULT_BRANCH_VARIABLE}: is required, since neither the remote nor the checkout names the "
    "default branch, which supplies the config. Set it to that branch's name, such as main."
)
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
    checkout: Workspace | None
    """Answers for a remote that cannot be reached: many jobs are given no git credentials."""
    note: Callable[[str], None]
    _tips: dict[str, str] = field(default_factory=dict, init=False)

    def with_job(self, job: Job) -> "JobCommits":
        """The commits of another job. A push gets its base here, from the default branch."""
        return replace(self, job=job.as_push(self._default_branch()) if job.pushed_ref else job)

    def head(self) -> str:
        return self.mirror.commit(self.job.head, self.head_ref)

    def with_entries_ahead(self) -> "JobCommits":
        """Moves the base back, so the change includes the entries ahead in the merge queue."""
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

    def alters_the_change(self, push: Push) -> bool:
        """False only for a push that is known to have merged the base, or rebased onto it."""
        if not (push.before and push.after):
            return True
        try:
            return not self.mirror.is_update(push.before, push.after, self._base())
        except QuorumError:
            return True

    def config_source(
        self, is_protected: Callable[[str], bool | None], needed: str
    ) -> ConfigSource:
        """The default branch stands in for a base that the author could write.

        `needed` says what it takes to be protected.
        """
        branch = self.job.trunk or self.job.base_branch
        if branch is None:
            commit = self._base()
            return ConfigSource(commit, f"the base commit {commit[:12]}")
        note = None
        if branch != self.job.default_branch and not is_protected(branch):
            default = self._default_branch(branch)
            if branch != default:
                note = (
                    f"`{branch}` is not known to be protected, so the config is `{default}`'s. "
                    f"That takes {needed}."
                )
                branch = default
        return ConfigSource(self._tip(branch), f"the branch `{branch}`", note)

    def _default_branch(self, base: str | None = None) -> str:
        """Never a guess: an author can create a `master` beside `main`, and aim at it."""
        try:
            default = self.job.default_branch or self.mirror.default_branch()
        except GitError as error:
            if self.checkout and (recorded := self.checkout.default_branch()):
                return recorded
            if not self.checkout or (base and not self.checkout.branch_tip(base)):
                raise  # Naming the default branch would not help: the base is out of reach too.
            raise ConfigError(f"{_NO_DEFAULT_BRANCH} {error}") from None
        if default is None:
            raise ConfigError(_NO_DEFAULT_BRANCH)
        return default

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
            tip = self.checkout.branch_tip(branch) if self.checkout else None
            if tip is None:
                raise
            self.note(
                f"`{branch}` is read from the checkout's origin/{branch}, {tip[:12]}. {error}"
            )
            return tip
