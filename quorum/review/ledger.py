"""The one record of a review: every part and every claim, and how far each has come.

Work is recorded before it is awaited, so a review that is cut short knows what it left undone.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from quorum.providers.interface import Origin, ProviderError
from quorum.review.diff_index import Anchor, DiffIndex
from quorum.review.finding import FINDER, Finding
from quorum.review.history.model import (
    Basis,
    Mention,
    RecheckKey,
    SavedFinding,
    SettledRecheck,
    Withdrawal,
    in_order,
)
from quorum.review.history.trail import Trail
from quorum.review.planning.parts import Part
from quorum.review.result import GapReason
from quorum.severity import gravity

_MOST_REFUSALS = 10


class Problem(NamedTuple):
    """Why a part was not read, or why something that the finder said of it could not be used."""

    reason: GapReason
    detail: str


@dataclass(eq=False, slots=True)
class PartEntry:
    """One part, as one profile's finder is to read it."""

    profile: str
    part: Part
    state: Literal["pending", "done", "failed"] = "pending"
    origin: Origin | None = None
    """Who read it."""
    problems: Sequence[Problem] = ()
    retracted: Sequence[str] = ()
    """Findings about other code, which the finder took back when it was asked for their cause."""


@dataclass(frozen=True, slots=True)
class Site:
    """Where a claim points in this change."""

    trail: Trail
    scope: str
    """The digest of its definition and of those in its trace."""
    index: DiffIndex | None = None
    """None when its code cannot be shown to a model, so that no vote can end it."""
    anchor: Anchor = Anchor()  # noqa: RUF009

    def overlaps(self, other: "Site") -> bool:
        return self._in_file_of(other) and self.anchor.overlaps(other.anchor)

    def shares_hunk(self, other: "Site") -> bool:
        if not (self.index and self._in_file_of(other) and self.anchor.rows and other.anchor.rows):
            return False
        return self.index.hunk_of(self.anchor.rows[0]) == self.index.hunk_of(other.anchor.rows[0])

    def _in_file_of(self, other: "Site") -> bool:
        return self.index is not None and self.index is other.index


class Verdict(NamedTuple):
    """What came of putting a claim before the panel."""

    finding: Finding
    basis: Basis | None
    errors: Sequence[ProviderError] = ()
    """The failed votes that matter."""


@dataclass(eq=False, slots=True)
class Claim:
    """A finding on its way to a verdict. Until it has a new one, it has that of `earlier`."""

    finding: Finding
    site: Site
    earlier: SavedFinding | None = None
    mentions: tuple[Mention, ...] = ()
    basis: Basis | None = None
    state: Literal["pending", "done", "failed", "over-limit"] = "pending"
    errors: Sequence[ProviderError] = ()
    rechecks: tuple[SettledRecheck, ...] = ()
    withdrawal: Withdrawal | None = None
    suspended: Verdict | None = None
    """The verdict that blocked, while `withdrawal` is in force."""

    @classmethod
    def carried(cls, saved: SavedFinding, finding: Finding, site: Site) -> "Claim":
        """A saved finding, as it is in this change."""
        claim = cls(finding, site, saved, saved.mentions, saved.basis)
        claim.rechecks, claim.withdrawal = saved.rechecks, saved.withdrawal
        return claim

    def withdraw(self, verdict: Verdict) -> None:
        """Takes a verdict that rests on the code which a recheck cited."""
        self.suspended = Verdict(self.finding, self.basis)
        self.withdrawal = Withdrawal(votes=verdict.finding.votes, basis=verdict.basis)
        self.finding, self.basis = verdict.finding, verdict.basis
        self.state, self.errors = "done", ()

    def add_rechecks(self, others: Iterable[SettledRecheck]) -> None:
        every = sorted({*self.rechecks, *others}, key=lambda each: (each.comment, repr(each)))
        # Runs that overlapped may each have settled one comment. It counts once.
        counted = {each.key: each for each in every if each.outcome != "refused"}
        refused = {each.key: each for each in every if each.key not in counted}
        self.rechecks = (*counted.values(), *list(refused.values())[-_MOST_REFUSALS:])

    @property
    def is_lead(self) -> bool:
        return self.finding.source != FINDER

    @property
    def is_judged(self) -> bool:
        return self.state in ("done", "failed")


def pool_rechecks(claims: Sequence[Claim]) -> None:
    """Claims on the same lines share their rechecks, so other words start no new count."""
    for rechecked in [claim for claim in claims if claim.rechecks]:
        for claim in claims:
            if claim.site.overlaps(rechecked.site):
                claim.add_rechecks(rechecked.rechecks)


class Ledger:
    """Every part and claim of one review. Gaps, coverage and progress derive from it."""

    def __init__(self) -> None:
        self.parts: list[PartEntry] = []
        self.refusals: dict[str, str] = {}
        """By profile: why its review was not started."""
        self.hearings: Counter[str] = Counter()
        """By profile: the claims that count against `limits.findings`."""
        self.postponements: dict[RecheckKey, str] = {}
        """Why a recheck could not be heard in this run."""
        self.parts_done = self.votes = self.votes_done = 0
        self.patches = self.patches_done = 0
        self._claims: defaultdict[str, dict[object, Claim]] = defaultdict(dict)
        self._first_made: dict[object, Finding] = {}

    def add_parts(self, profile: str, parts: Iterable[Part]) -> list[PartEntry]:
        entries = [PartEntry(profile, part) for part in parts]
        self.parts += entries
        return entries

    def replace_part(self, entry: PartEntry, parts: Iterable[Part]) -> list[PartEntry]:
        self.parts.remove(entry)
        return self.add_parts(entry.profile, parts)

    def finish_part(
        self, entry: PartEntry, claims: Iterable[Claim], problems: Sequence[Problem]
    ) -> list[Claim]:
        """In one step, so that no part is done while its claims are unrecorded."""
        entry.state, entry.problems = "done", problems
        self.parts_done += 1
        return self.add_claims(claims)

    def fail_part(self, entry: PartEntry, problem: Problem) -> None:
        entry.state, entry.problems = "failed", [problem]
        self.parts_done += 1

    def add_claims(self, claims: Iterable[Claim]) -> list[Claim]:
        """Returns them as recorded: a claim that is made twice in the same words is one."""
        recorded = []
        for claim in claims:
            finding = claim.finding
            claim.finding = finding.descended_from(
                self._first_made.setdefault(finding.identity, finding)
            )
            known = self._claims[finding.profile]
            first = known.setdefault((finding.identity, finding.summary), claim)
            is_graver = gravity(finding.severity) > gravity(first.finding.severity)
            if is_graver and not first.finding.votes:
                first.finding = first.finding.model_copy(update={"severity": finding.severity})
            if first is not claim and claim.mentions:
                first.mentions = tuple(in_order([*first.mentions, *claim.mentions]))
            if first is not claim and claim.rechecks:
                first.add_rechecks(claim.rechecks)
                first.withdrawal = first.withdrawal or claim.withdrawal
            recorded.append(first)
        return recorded

    def claims(self, profile: str) -> list[Claim]:
        return list(self._claims[profile].values())

    def open_hearing(self, claim: Claim, votes: int) -> None:
        self.hearings[claim.finding.profile] += 1
        self.votes += votes

    def close_hearing(
        self, claim: Claim, verdict: Verdict, votes: int, *, is_withdrawal: bool = False
    ) -> None:
        self.votes_done += votes
        if is_withdrawal:
            claim.withdraw(verdict)
            return
        claim.finding, claim.basis, claim.errors = verdict.finding, verdict.basis, verdict.errors
        claim.state = "failed" if verdict.errors else "done"
