"""One run's dealings with GitHub. A read that fails is a warning, and takes the safe side."""

from dataclasses import replace
from datetime import UTC, datetime

from quorum.ci.forges.github.access import GitHubAccess
from quorum.ci.forges.github.api import GitHubApi
from quorum.ci.forges.github.branch_rules import BranchRules
from quorum.ci.forges.github.check import OUTPUT_BYTES, Check
from quorum.ci.forges.github.conversation import GitHubConversation
from quorum.ci.forges.github.earlier_runs import EarlierRuns, RunSearch
from quorum.ci.forges.github.git_only import GitOnly
from quorum.ci.forges.github.queries import PullRequest, Queries
from quorum.ci.forges.github.review_comments import ReviewComments
from quorum.ci.forges.interface import (
    Conversation,
    ForgeContext,
    ForgeError,
    SavedState,
    SavedText,
    SealHistory,
)
from quorum.ci.forges.line_comments import LineComments, suggestion_marker
from quorum.ci.job import Job
from quorum.ci.outcome import GateOutcome
from quorum.ci.runners.platforms import on_actions
from quorum.errors import QuorumError
from quorum.providers.signing import Signer

_EXPIRED = (
    "This pull request is older than the {days} days for which GitHub keeps check runs here, and "
    "it has none. Any findings of earlier runs have expired, so this review starts afresh."
)
# Ends a report with patches, so that later runs know without asking that suggestions may be left.
_HAS_PATCHES = "\n<!-- quorum-patches -->"


class GitHub(GitOnly):
    """The check run, the pull request and its earlier runs."""

    name = "GitHub"
    needed_to_trust = "rules which require an approval and restrict the branch's creation"

    def __init__(self, access: GitHubAccess, context: ForgeContext) -> None:
        super().__init__(access, context)
        if on_actions(context.env):
            self.rerun = "re-run the job, unless it restarts by itself"
        self._api = GitHubApi(access, context.retry_limits)
        self._queries = Queries(self._api)
        self._organisation = self._api
        if context.org_token:
            outside = replace(access, token=context.org_token, app_id="", private_key="")
            self._organisation = GitHubApi(outside, context.retry_limits, self._api.retries)
        self._check_name = context.check_name
        self._warn = context.warn
        self._job = context.job
        self._head = context.job.head
        self._check: Check | None = None
        self._pull: PullRequest | None = None
        self._earlier = EarlierRuns()

    def start(self, head: str) -> None:
        self._check = Check(self._queries, self._check_name, head, self._warn)
        self._check.start()
        self._head, job = head, self._job
        failure = None
        if job.pull_request:
            try:
                self._pull = self._queries.pull_request(job.pull_request)
            except ForgeError as error:
                if job.replayed and (error.transient or self._may_be_authors_base(job)):
                    raise QuorumError(
                        f"cannot confirm the pull request's base for this re-run ({error}). "
                        "Check that the job has `pull-requests: read`, and run it again."
                    ) from None
                failure = error
                self._warn(
                    f"cannot read the pull request ({error}). A workflow needs "
                    "`pull-requests: read`."
                )
        search = RunSearch(self._queries, self._check_name, self._warn)
        self._earlier = search.run(job, head, self._pull or failure)

    def retargeted(self, job: Job) -> Job:
        if self._pull is None or job.queued or self._pull.base_branch == job.base_branch:
            return job
        return replace(job, base_branch=self._pull.base_branch, trunk=None)

    def is_protected(self, branch: str) -> bool:
        try:
            return BranchRules(self._api, branch).keep_authors_out()
        except ForgeError as error:
            self._warn(f"cannot tell whether `{branch}` is protected ({error}).")
            return False

    def gates_every_queue_entry(self, branch: str) -> bool:
        try:
            return BranchRules(self._api, branch).gate_every_queue_entry()
        except ForgeError as error:
            self._warn(f"cannot read the settings of the merge queue of `{branch}` ({error}).")
            return False

    def conversation(self) -> Conversation | None:
        # A queue's event names neither the author nor the head, so it needs the pull request.
        job, pull = self._job, self._pull
        author = pull.author if pull else job.author
        if author is None or job.pull_request is None:
            return None
        head = pull.head if pull and job.queued else self._head
        return GitHubConversation(
            author=author,
            head=head,
            queries=self._queries,
            teams=Queries(self._organisation),
            number=job.pull_request,
        )

    def saved(self, signer: Signer) -> SavedState:
        days = self._context.env.get("GITHUB_RETENTION_DAYS", "")
        if days.isdecimal() and self._may_have_lost_runs(int(days)):
            self._context.note(_EXPIRED.format(days=days))
        return SavedState(
            place=self._access.clone_url.lower(),
            texts=[SavedText(run.text, run.head) for run in self._earlier.runs if run.text],
            writable=self._has_check_run,
            last_passed=self._earlier.last_passed,
            failure=self._earlier.failure,
        )

    def showed_findings(self, head: str) -> bool:
        failed = (run for run in self._earlier.runs if run.conclusion != "success")
        return any(run.head == head and run.annotations for run in failed)

    def publish(self, outcome: GateOutcome, seal: SealHistory) -> int:
        if self._check is None:
            return 0
        own = seal(OUTPUT_BYTES)
        # A run that failed before it had a signing key passes on the latest history unchanged.
        text = own or next((run.text for run in self._earlier.runs if run.text), "")
        has_patches = outcome.result and any(each.patch for each in outcome.result.kept)
        ending = _HAS_PATCHES if has_patches else ""
        summary = outcome.summary(OUTPUT_BYTES - len(ending)) + ending
        verdict = outcome.conclusion, outcome.title, summary, text
        posted = self._check.finish(*verdict, outcome.annotations())
        if own and (head := self._head_left_behind(outcome)):
            Check(self._queries, self._check_name, head, self._warn).finish(*verdict, ())
        return posted

    def line_comments(self, *, has_suggestions: bool) -> LineComments | None:
        number = self._job.pull_request
        had_patches = any((run.summary or "").endswith(_HAS_PATCHES) for run in self._earlier.runs)
        if number is None or self._job.queued or not (has_suggestions or had_patches):
            return None
        # Asked again, since a push may have come during the review.
        if self._queries.pull_request(number).head != self._head:
            return None
        marker = suggestion_marker(self._check_name)
        return ReviewComments(head=self._head, marker=marker, api=self._api, number=number)

    def shorten_retries(self) -> None:
        self._api.retries.shorten_retries()

    def renew_retries(self) -> None:
        self._api.retries.renew_retries()

    def close(self) -> None:
        self._api.close()
        self._organisation.close()

    def _token(self) -> str | None:
        try:
            return self._api.token()
        except ForgeError as error:
            self._warn(
                f"cannot act as the GitHub App ({error}). Check its id and key, and that it is "
                f"installed on {self._api.access.repository}."
            )
            return None

    @property
    def _has_check_run(self) -> bool:
        return self._check is not None and not self._check.refused

    def _may_have_lost_runs(self, retention_days: int) -> bool:
        """GitHub deletes a check run with the logs, and leaves no sign that there was one."""
        opened = self._pull and self._pull.created_at
        if not opened or self._earlier.runs or not self._has_check_run:
            return False
        return (datetime.now(UTC) - opened).days >= retention_days

    def _head_left_behind(self, outcome: GateOutcome) -> str | None:
        """No later run can find a merge queue's commit, so its findings go to the pull request."""
        result = outcome.result
        has_findings = result and result.exit_code and (result.kept or result.unreviewed)
        is_queued = self._job.queued and self._has_check_run
        return self._pull.head if has_findings and is_queued and self._pull else None

    def _may_be_authors_base(self, job: Job) -> bool:
        """Whether the author could have hidden part of the change in the event's base branch."""
        if job.queued or job.default_branch in (None, job.base_branch):
            return False
        return not self.is_protected(job.base_branch or "")
