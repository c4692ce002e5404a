"""The findings that one run of a change hands to the next. Users store it, so it is a format."""

import math
from collections.abc import Iterable
from typing import Literal

from quorum.evidence.lookups.readings import Reading
from quorum.review.finding import Finding, Record, Vote
from quorum.review.history.trail import Trail
from quorum.severity import Severity


class Basis(Record):
    """What a finding's votes were cast on. They stand for as long as none of it changes."""

    digest: str
    """Of the prompts, the models, and the code around the finding and its trace."""
    readings: tuple[Reading, ...] = ()
    """Whatever else the voters were shown or looked up."""
    head: str | None = None
    path: str


class Mention(Record):
    """A finding as one report showed it, which is what a later dismissal covers."""

    id: str
    severity: Severity
    scope: str
    """The digest of its definition and of those in its trace."""
    line: int | None = None
    """Set when other findings that blocked had the same id, so that a comment must name it."""
    last_comment: int | None = None
    """The newest comment when the report went out. None while that is not known."""

    def shows_the_same_as(self, other: "Mention") -> bool:
        return self == other.model_copy(update={"last_comment": self.last_comment})


def in_order(mentions: Iterable[Mention]) -> list[Mention]:
    """Each once, the oldest first."""

    def age(mention: Mention) -> float:
        return math.inf if mention.last_comment is None else mention.last_comment

    return sorted(dict.fromkeys(mentions), key=age)


class Citation(Record):
    """Code that a recheck pointed to: a line, and the definition around it."""

    path: str
    opening: str
    """The digest of the line."""
    exact: str
    """The digest of the definition's code."""
    content: str
    """The same, but blind to what a formatter changes."""


RecheckKey = tuple[int, str, int | None]
"""A comment's number, and the id and line by which it names a finding."""


class SettledRecheck(Record):
    """A recheck that no later run hears again. One that was refused does not count."""

    comment: int
    id: str
    line: int | None = None
    outcome: Literal["withdrawn", "upheld", "refused"]
    citations: tuple[Citation, ...] = ()
    detail: str = ""

    @property
    def key(self) -> RecheckKey:
        return self.comment, self.id, self.line

    def renamed(self, old: str, new: str) -> "SettledRecheck":
        citations = tuple(
            each.model_copy(update={"path": new}) if each.path == old else each
            for each in self.citations
        )
        return self.model_copy(update={"citations": citations})


class Withdrawal(Record):
    """Votes that stop a finding from blocking, for as long as the cited code stands."""

    votes: tuple[Vote, ...]
    basis: Basis | None = None
    in_force: bool = False
    """Whether they did so in the last run."""


class SavedFinding(Record):
    """A finding with its latest verdict, if it has one, and before anyone overruled it.

    One that a recheck withdrew keeps the verdict that blocked, so that it is followed and kept
    like any that blocks, and can come back.
    """

    finding: Finding
    trail: Trail
    basis: Basis | None = None
    mentions: tuple[Mention, ...] = ()
    rechecks: tuple[SettledRecheck, ...] = ()
    withdrawal: Withdrawal | None = None
    state: Literal["open", "gone", "ended"] = "open"
    """Its code is gone, or a vote ended it. Either way it comes back with its lines."""

    @property
    def is_withdrawn(self) -> bool:
        return bool(self.withdrawal and self.withdrawal.in_force)

    @property
    def is_blocking(self) -> bool:
        """Whether it was so under the settings of the run that saved it."""
        return self.state == "open" and self.finding.blocking and not self.is_withdrawn


class Loss(Record):
    """Findings that may exist and cannot be read."""

    key: str
    """The digest of the saved history that holds them, or else the name of the cause."""
    detail: str
    last_comment: int | None = None
    """The newest comment when it was first reported. Only a later one can accept it."""


class LegacyFile(Record):
    """One file's findings as version 1.0.0 saved them. Migrating them takes the change."""

    key: str
    findings: str
    head: str | None = None


class History(Record):
    """Every finding that a later run must know of, and whatever could not be read."""

    findings: tuple[SavedFinding, ...] = ()
    legacy: tuple[LegacyFile, ...] = ()
    losses: tuple[Loss, ...] = ()
    sources: tuple[str, ...] = ()
    """The digests of the saved histories that this one replaces, the newest first."""

    def with_findings(self, findings: Iterable[SavedFinding]) -> "History":
        return self.model_copy(update={"findings": tuple(findings)})

    def with_losses_accepted(self) -> "History":
        """What could not be read counts as replaced from now on."""
        sources = (*(loss.key for loss in self.losses), *self.sources)
        return self.model_copy(update={"losses": (), "sources": sources})

    @property
    def is_dated(self) -> bool:
        mentions = (mention for saved in self.findings for mention in saved.mentions)
        dates = [*(each.last_comment for each in mentions), *(e.last_comment for e in self.losses)]
        return None not in dates

    def dated(self, last_comment: int) -> "History":
        """Records that the comments up to this one came before the newest report."""

        def date(records: Iterable[Mention | Loss]) -> tuple[Mention | Loss, ...]:
            update = {"last_comment": last_comment}
            return tuple(
                r.model_copy(update=update) if r.last_comment is None else r for r in records
            )

        findings = (
            each.model_copy(update={"mentions": date(each.mentions)}) for each in self.findings
        )
        return self.with_findings(findings).model_copy(update={"losses": date(self.losses)})
