"""What the gate asks of the place where a pull request lives.

A forge reports facts and posts what it is given. What a comment means, who may overrule, and how
the history is signed and merged are decided outside it. `tests/forges/` holds the contract.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from quorum.change.remote import Remote
from quorum.ci.forges.line_comments import LineComments
from quorum.ci.job import Job
from quorum.ci.outcome import GateOutcome
from quorum.errors import QuorumError
from quorum.providers.signing import Signer
from quorum.review.history.model import Loss

SERVER_URL = re.compile(r"https?://[^\s/@?#]+(/[^\s?#]*)?")
"""The form of a forge's address, to which credentials are sent."""

SealHistory = Callable[[int], str | None]
"""Gives this run's signed history in at most so many bytes, or None if it has none to save."""


class ForgeError(QuorumError):
    """A call that failed. The message is a short cause, in our own words."""

    def __init__(
        self,
        cause: str,
        *,
        status: int | None = None,
        transient: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(cause)
        self.status = status
        self.transient = transient
        self.retry_after = retry_after

    @property
    def forbidden(self) -> bool:
        return self.status in (401, 403, 404) and not self.transient


@dataclass(frozen=True, slots=True)
class RetryLimits:
    """How long the gate waits for a forge."""

    timeout_seconds: int = 15
    backoff_seconds: float = 1
    """The first wait after a failure. It doubles."""
    retry_seconds: float = 90
    """The time that all reads together may spend on retries. The verdict gets as much again."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ForgeContext:
    """What a forge is told about the job."""

    env: Mapping[str, str] = field(repr=False)
    job: Job
    origin: Remote | None = field(repr=False)
    """Where the base branch is, as far as the checkout and the runner tell."""
    github_token: str | None = field(repr=False)
    org_token: str | None = field(repr=False)
    """Reads what lies outside the repository: teams, and the policy's repository."""
    check_name: str
    """Tells this gate's report from that of another gate on the same pull request."""
    retry_limits: RetryLimits
    say: Callable[[str], None]
    """Writes to the log."""
    note: Callable[[str], None]
    """Writes to the log and to the report."""

    def warn(self, text: str) -> None:
        self.say(f"warning: {text}")


@dataclass(frozen=True, slots=True)
class Comment:
    """What someone wrote on the pull request."""

    id: int
    """A later comment has a higher one."""
    author: str | None
    """None once the account is deleted."""
    body: str


@dataclass(frozen=True, slots=True)
class Push:
    """One update of the pull request's branch. A commit that the forge does not name is None."""

    before: str | None = None
    after: str | None = None


@dataclass(kw_only=True)
class Conversation(ABC):
    """The comments on a pull request, and who wrote them. Each method may raise ForgeError."""

    author: str
    """Of the pull request."""
    head: str
    """The commit that a comment can accept."""
    knows_roles: bool = True
    """False when the credentials are known to be refused by `can_write` and `is_member`."""

    @abstractmethod
    def comments(self) -> Sequence[Comment]:
        """All that people wrote, oldest first, and none of the gate's reports. Asks anew."""

    @abstractmethod
    def was_edited(self, comment: Comment) -> bool: ...

    def is_token_user(self, login: str) -> bool:
        """Whether a job's token can write as this user, so that a comment proves nothing."""
        return False

    @abstractmethod
    def pushes_by(self, login: str) -> Sequence[Push]:
        """Since the pull request was opened. Call it after `comments`."""

    @abstractmethod
    def can_write(self, login: str) -> bool: ...

    @abstractmethod
    def is_member(self, login: str, team: str) -> bool:
        """If the credentials cannot tell, the error names the permission that they lack."""

    @abstractmethod
    def check_team(self, team: str) -> None:
        """Raises if the team's members cannot be read, so that no report points people to it."""


@dataclass(frozen=True, slots=True)
class SavedText:
    """Text that holds what a `SealHistory` gave. Nothing in it is trusted yet."""

    text: str
    head: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class SavedState:
    """What earlier runs left on the pull request."""

    place: str
    """Part of the signed data, so a history copied from elsewhere fails its signature here."""
    texts: Sequence[SavedText] = ()
    """The newest first."""
    writable: bool
    """Whether `publish` can save this run's history."""
    last_passed: bool = False
    """The newest run is known to have passed, so an unreadable text hides no finding."""
    failure: str | None = None
    """Why texts may have been missed. It is a gap until a later search succeeds."""
    losses: Sequence[Loss] = ()
    """Signs that a history was removed or replaced. Each is a gap until someone accepts it."""


class Forge:
    """Where a pull request lives. This base class is for no forge: only the exit code reports.

    A forge overrides what its credentials allow. A read that fails warns and takes the safe side,
    and a failure to post never changes the verdict.
    """

    name = "the forge"
    repository: str | None = None
    """Its path on the forge, such as `org/app`."""
    rerun = "re-run the job"
    """The forge's own words for it."""
    needed_to_save = "a check run (`checks: write`)"
    """Completes "The findings need ..." for credentials that cannot save them."""
    needed_to_trust = "a GitHub or GitLab token, and rules there which keep authors from writing it"
    """Completes "That takes ..." for a base branch that may not supply the config."""
    needed_to_suggest = "`pull-requests: write`"
    """Completes "That needs ..." for credentials that cannot post a suggestion."""

    def remote(self, origin: Remote | None) -> Remote | None:
        """Where to fetch from. This and the next three may be called before `start`."""
        return origin

    def remote_of(self, repository: str) -> Remote | None:
        """Another repository on this forge. None where the `policy` input cannot be used."""
        return None

    def head_ref(self, job: Job) -> str | None:
        """The ref that holds the head, for a server that gives out no commit by its id."""
        return f"refs/pull/{job.pull_request}/head" if job.pull_request and not job.queued else None

    def is_own_checkout(self, origin: Remote | None) -> bool:
        """False for a fork's, whose copy of the base branch is the author's to write."""
        return True

    def start(self, head: str) -> None:
        """Reads the pull request, and may show that the review of `head` has begun."""

    def retargeted(self, job: Job) -> Job:
        """The job with the pull request's present base, since a re-run replays the old one."""
        return job

    def is_protected(self, branch: str) -> bool | None:
        """Whether an author cannot write the branch alone. None if there is no forge to ask."""
        return None

    def gates_every_queue_entry(self, branch: str) -> bool:
        return False

    def conversation(self) -> Conversation | None:
        """None if there is no pull request, or its author is not known."""
        return None

    def saved(self, signer: Signer) -> SavedState | None:
        """`signer` is the one that signs the history, for any record of the forge's own."""
        return None

    def showed_findings(self, head: str) -> bool:
        """Whether a run on this commit failed with findings. Asked when there is no history."""
        return False

    def publish(self, outcome: GateOutcome, seal: SealHistory) -> int:
        """Posts the report, and returns how many of its annotations are now shown.

        Where `seal` gives None, what earlier runs saved must be passed on as it is. It is called
        after any error too, even if `start` was not.
        """
        return 0

    def line_comments(self, *, has_suggestions: bool) -> LineComments | None:
        """Called after `publish`. Raises ForgeError if `has_suggestions` and none can be posted.

        None unless the reviewed commit is still the pull request's head. Also None, with no
        request made, if neither this run nor an earlier one had anything to suggest.
        """
        return None

    def shorten_retries(self) -> None:
        """Called from a signal handler: the job will be killed within seconds."""

    def renew_retries(self) -> None:
        """Resets the time for retries, so that failed reads leave the verdict its share."""

    def close(self) -> None:
        """Releases its connections."""
