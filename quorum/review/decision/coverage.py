"""Derives from the ledger what was not read or not judged."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from quorum.change.model import Selection
from quorum.review.ledger import Ledger
from quorum.review.result import Coverage, Gap, GapReason
from quorum.review.voting.fold import Flaw

_NO_ANSWER = "The review ended before it had an answer. Run it again."


def reading_gaps(profile: str, ledger: Ledger, stopped: str | None) -> Iterator[Gap]:
    """`stopped` says why the profile's review was refused or cut short, if it was."""
    for entry in (each for each in ledger.parts if each.profile == profile):
        paths = [file.path for file in entry.part.files]
        if entry.state == "pending":
            yield _unfinished(profile, stopped, "research-failed")
        # A faulty finding can be blamed on a file only if its part has no other.
        files: Sequence[str | None] = paths
        if entry.state == "done" and len(paths) > 1:
            files = [None]
        for problem in entry.problems:
            for file in files:
                yield Gap(profile=profile, reason=problem.reason, file=file, detail=problem.detail)


def judging_gaps(
    profile: str, flaws: Sequence[Flaw], stopped: str | None, limit: int | None
) -> Iterator[Gap]:
    over_limit = 0
    for flaw in flaws:
        finding = flaw.finding
        claims = [claim for claim in flaw.open_claims if claim not in flaw.overruled]
        over_limit += any(claim.state == "over-limit" for claim in claims)
        if any(claim.state == "pending" for claim in claims):
            yield _unfinished(profile, stopped, "vote-failed")
        for error in (error for claim in claims for error in claim.errors):
            yield Gap(
                profile=profile,
                reason="request-too-large" if error.kind == "too-large" else "vote-failed",
                file=finding.file,
                detail=f"A vote on finding {finding.id} failed: {error}",
                outage=error.outage,
            )
    if over_limit:
        detail = (
            f"{over_limit:,} more findings were not voted on, because limits.findings is "
            f"{limit}. Raise the limit or split the change."
        )
        yield Gap(profile=profile, reason="limit-exceeded", detail=detail)


def coverage(
    selection: Selection, ledger: Ledger, profiles: Sequence[str], *, has_models: bool
) -> tuple[Coverage, ...]:
    """Every changed file. One counts as reviewed when the finders of all `profiles` read it."""
    unfinished = (e for e in ledger.parts if e.profile in profiles and e.state != "done")
    unread = {file.path for entry in unfinished for file in entry.part.files}
    readers = _readers(ledger)
    rows = []
    for file in selection.files:
        models = tuple(sorted(readers[file.path]))
        if has_models and file.path not in unread:
            note = file.note or None
            rows.append(Coverage(file=file.path, status="reviewed", reason=note, models=models))
        else:
            reason = "the finder did not read all of it" if has_models else "no model read it"
            rows.append(Coverage(file=file.path, status="unreviewed", reason=reason, models=models))
    rows += [
        Coverage(
            file=each.file,
            status="unreviewed" if each.gap else "skipped",
            reason=each.reason,
        )
        for each in selection.skipped
    ]
    return tuple(sorted(rows, key=lambda row: row.file))


def _readers(ledger: Ledger) -> defaultdict[str, set[str]]:
    readers = defaultdict(set)
    for entry in ledger.parts:
        if entry.origin and entry.state == "done":
            for file in entry.part.files:
                readers[file.path].add(entry.origin.model)
    return readers


def _unfinished(profile: str, stopped: str | None, otherwise: GapReason) -> Gap:
    if stopped:
        return Gap(profile=profile, reason="limit-exceeded", detail=stopped)
    return Gap(profile=profile, reason=otherwise, detail=_NO_ANSWER)
