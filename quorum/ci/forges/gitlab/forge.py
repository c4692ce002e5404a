"""One run's dealings with GitLab. A read that fails is a warning, and takes the safe side."""

from contextlib import suppress
from dataclasses import replace

from quorum.ci.forges.gitlab.access import TOKEN_VARIABLE, GitLabAccess
from quorum.ci.forges.gitlab.api import GitLabApi
from quorum.ci.forges.gitlab.conversation import GitLabConversation
from quorum.ci.forges.gitlab.diff_notes import DiffNotes
from quorum.ci.forges.gitlab.merge_request import MergeRequest
from quorum.ci.forges.gitlab.protection import keeps_authors_out
from quorum.ci.forges.gitlab.records import Details, DiffRefs
from quorum.ci.forges.gitlab.summary_note import SummaryNote
from quorum.ci.forges.gitlab.threads import Threads
from quorum.ci.forges.interface import (
    Conversation,
    Forge,
    ForgeContext,
    ForgeError,
    SavedState,
    SealHistory,
)
from quorum.ci.forges.line_comments import LineComments, gate_key, suggestion_marker
from quorum.ci.job import Job
from quorum.ci.outcome import GateOutcome
from quorum.config.variables import value_of
from quorum.errors import QuorumError
from quorum.providers.signing import Signer

_NEEDED = f"an access token with the scope `api` and the Developer role in {TOKEN_VARIABLE}"
_JOB_TOKEN_ONLY = (
    "GitLab's job token cannot post or read roles, so there is no note and no discussion, and no "
    f"comment counts by its author's role or group. Those need {_NEEDED}."
)
_READ_ONLY = f"The access token can only read, so nothing is posted. That needs {_NEEDED}."
_REFUSED = (
    f"GitLab refused {TOKEN_VARIABLE} ({{}}). It may have expired, or belong to another project."
)


class GitLab(Forge):
    """The summary note and the discussions of a merge request."""

    name = "GitLab"
    rerun = "retry the job"
    needed_to_save = needed_to_suggest = _NEEDED
    needed_to_trust = (
        f"rules which let only maintainers push and merge to it, and {TOKEN_VARIABLE} to read them"
    )

    def __init__(self, access: GitLabAccess, context: ForgeContext) -> None:
        self.repository = value_of(context.env, "CI_MERGE_REQUEST_PROJECT_PATH")
        self._access = access
        self._context = context
        self._api = GitLabApi(access, context.retry_limits)
        self._request = MergeRequest(self._api, access)
        self._note = SummaryNote(self._request, access, context)
        self._threads = Threads(self._request, gate_key(context.check_name), context.warn)
        self._may_post = bool(access.token)
        self._head = ""
        self._details: Details | None = None
        self._refs: DiffRefs | None = None
        """Set once `publish` has found that the reviewed commit is the head of GitLab's diff."""

    def head_ref(self, job: Job) -> str | None:
        return f"refs/merge-requests/{self._access.iid}/head"

    def start(self, head: str) -> None:
        self._head = head
        if self._api.has_access_token:
            self._try_access_token()
        if self._api.has_access_token:
            return
        self._context.note(_JOB_TOKEN_ONLY)
        try:
            self._details = self._request.details()
        # This also catches an untrusted certificate: a job with no access token needs no API.
        except QuorumError as error:
            self._context.say(f"Nor can it read this merge request ({error}): no comment counts.")

    def retargeted(self, job: Job) -> Job:
        return replace(job, base_branch=self._details.target_branch) if self._details else job

    def is_protected(self, branch: str) -> bool:
        if not self._api.has_access_token:
            return False
        try:
            return keeps_authors_out(self._request.branch_rules(), branch)
        except ForgeError as error:
            self._context.warn(f"cannot tell whether `{branch}` is protected ({error}).")
            return False

    def conversation(self) -> Conversation | None:
        if self._details is None:
            return None
        return GitLabConversation(
            author=self._details.author.username,
            head=self._head,
            knows_roles=self._api.has_access_token,
            request=self._request,
        )

    def saved(self, signer: Signer) -> SavedState | None:
        if not self._access.token and self._details is None:
            return None
        try:
            return self._note.load(signer, writable=self._may_post)
        except ForgeError as error:
            self._context.warn(f"cannot read the notes of earlier runs ({error}).")
            # A token that has expired must not make the findings in its note vanish.
            is_expected = bool(self._access.token)
            return SavedState(place=self._note.place, writable=is_expected, failure=str(error))

    def showed_findings(self, head: str) -> bool:
        try:
            return self._api.has_access_token and self._threads.any_open()
        except ForgeError:
            return True

    def publish(self, outcome: GateOutcome, seal: SealHistory) -> int:
        if not self._may_post:
            return 0
        details = self._details
        with suppress(ForgeError):
            details = self._request.details()
        is_outdated = bool(details and self._head and details.sha != self._head)
        try:
            self._note.write(outcome, seal, is_outdated=is_outdated)
        except ForgeError as error:
            self._warn_of("write the summary note, which saves the findings", error)
        refs = details.diff_refs if details else None
        if outcome.result is None or is_outdated:
            return 0
        if refs is None or refs.head_sha != self._head:
            self._context.warn("GitLab has no diff of this commit yet, so no discussion changes.")
            return 0
        self._refs = refs
        try:
            self._threads.update(outcome.result, outcome.history, outcome.annotations(), refs)
        except ForgeError as error:
            self._warn_of("update the discussions", error)
        # GitLab's runner has no other way to show an annotation, so nothing reads this count.
        return 0

    def line_comments(self, *, has_suggestions: bool) -> LineComments | None:
        if has_suggestions and not self._may_post:
            raise ForgeError("the token cannot post", status=403)
        if self._refs is None:
            return None
        return DiffNotes(
            head=self._head,
            marker=suggestion_marker(self._context.check_name),
            request=self._request,
            refs=self._refs,
            discussions=self._threads.discussions,
        )

    def shorten_retries(self) -> None:
        self._api.retries.shorten_retries()

    def renew_retries(self) -> None:
        self._api.retries.renew_retries()

    def close(self) -> None:
        self._api.close()

    def _try_access_token(self) -> None:
        """If GitLab refuses the access token, the job token is used instead."""
        try:
            self._details = self._request.details()
        except ForgeError as error:
            if not error.forbidden:
                self._context.warn(f"cannot read the merge request ({error}): no comment counts.")
                return
            self._context.warn(_REFUSED.format(error))
            self._may_post = self._api.has_access_token = False
            return
        # Another kind of token has no scopes to show, and posting will tell.
        with suppress(ForgeError):
            scopes = self._request.token_scopes()
            if "read_api" in scopes and "api" not in scopes:
                self._may_post = False
                self._context.note(_READ_ONLY)

    def _warn_of(self, what: str, error: ForgeError) -> None:
        advice = f" That needs {_NEEDED}." if error.forbidden else ""
        self._context.warn(f"cannot {what} ({error}).{advice}")
