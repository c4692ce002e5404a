"""Reads the comments that dismiss a finding, ask for a recheck, or accept a gap."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial

from quorum.ci.comments import Command, commands_in, mentions_a_command
from quorum.ci.forges.interface import Comment, Conversation, ForgeError
from quorum.ci.job import FULL_SHA
from quorum.ci.permissions import Permissions
from quorum.reports.escape import cut
from quorum.review.finding import Dismissal
from quorum.review.history.model import History
from quorum.review.options import DismissingComment, Recheck

_REASON_BYTES = 500
_USAGE = (
    "write `/quorum dismiss <id> <reason>`, `/quorum recheck <id> <path>:<line>` or "
    "`/quorum accept <head sha> <reason>`"
)


@dataclass(slots=True)
class MaintainerOverrides:
    """What the comments that count ask for."""

    dismissals: list[DismissingComment] = field(default_factory=list)
    rechecks: list[Recheck] = field(default_factory=list)
    acceptance: Dismissal | None = None
    accepting_comment: int = 0

    def add(self, command: Command, comment: Comment) -> None:
        ruling = Dismissal(by=comment.author or "", reason=cut(command.rest, _REASON_BYTES))
        if command.verb == "accept":
            self.acceptance, self.accepting_comment = ruling, comment.id
            return
        assert command.finding
        finding_id, line = command.finding
        if command.verb == "dismiss":
            self.dismissals.append(DismissingComment(comment.id, finding_id, ruling, line))
        else:
            is_mistyped = command.is_mistyped(comment.body)
            self.rechecks.append(Recheck(comment.id, finding_id, command.places, line, is_mistyped))


def read_overrides(
    conversation: Conversation, permissions: Permissions, say: Callable[[str], None]
) -> MaintainerOverrides:
    """`say` hears why a comment did not count. Raises ForgeError if none can be read."""
    found = MaintainerOverrides()
    for comment in conversation.comments():
        if not mentions_a_command(comment.body):
            continue
        commands = list(commands_in(comment.body))
        about = f"Comment {comment.id} by {comment.author or 'a deleted user'} does not count"
        if not commands:
            say(f"{about}: a command must start a line, outside quotes, lists, code and HTML.")
        edit = cache(partial(_against_the_text, comment, conversation))
        for command in commands:
            objection = _against_the_author(comment, command, permissions) or edit()
            if problem := objection or _problem(command, conversation.head):
                say(f"{about}: {problem}.")
            else:
                found.add(command, comment)
    return found


def unmatched_dismissals(overrides: MaintainerOverrides, history: History) -> Iterator[str]:
    """Says which dismissals name an id that no report has shown, as after a slip in typing."""
    shown = {mention.id for saved in history.findings for mention in saved.mentions}
    for comment in overrides.dismissals:
        if comment.finding_id not in shown:
            yield (
                f"Comment {comment.number} by {comment.dismissal.by} does not count: no finding has"
                f" the id {comment.finding_id}. Copy the id from the report."
            )


def _against_the_author(comment: Comment, command: Command, permissions: Permissions) -> str | None:
    if comment.author is None:
        return "its author's account is gone"
    if objection := permissions.against_any_command(comment.author):
        return objection
    if command.verb in ("dismiss", "accept"):
        return permissions.against_overruling(comment.author)
    return permissions.against_rechecking(comment.author)


def _against_the_text(comment: Comment, conversation: Conversation) -> str | None:
    """An edited comment does not count, since people other than its author can edit it."""
    try:
        return "it was edited, so post a new one" if conversation.was_edited(comment) else None
    except ForgeError as error:
        return f"its text could not be confirmed ({error})"


def _problem(command: Command, head: str) -> str | None:
    if command.verb not in ("dismiss", "recheck", "accept"):
        return _USAGE
    if command.verb != "accept" and not command.finding:
        return "a finding's id is 16 hex digits"
    if command.verb == "accept" and not FULL_SHA.fullmatch(command.target):
        return "it must give the head commit's full SHA, since a short one can be forged"
    if command.verb == "accept" and command.target != head:
        return f"it accepts another commit than the head, {head}"
    return None if command.rest or command.verb == "recheck" else "it gives no reason"
