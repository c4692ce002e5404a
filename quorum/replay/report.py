"""What a replay found. These records are also the JSON that `quorum replay` writes."""

from typing import Literal

from quorum.batch.job import JobState
from quorum.change.merged import Merged
from quorum.evidence.credentials import mask
from quorum.review.finding import Record
from quorum.review.result import Result, Usage

Verdict = Literal["blocked", "would-block", "incomplete", "passed", "empty", "not-run"]


class Row(Record):
    """One merged change, and what the gate would have done with it."""

    commit: str
    base: str | None
    date: str
    subject: str
    verdict: Verdict
    error: str | None
    """Why there is no result, if the change was tried."""
    cost: Usage
    """What it takes to review the change, whichever run paid for it."""
    spent: Usage
    """By this run."""
    seconds: float | None
    result: Result | None


class Report(Record):
    """One run of `quorum replay`."""

    version: Literal[1] = 1
    branch: str
    changes: tuple[Row, ...]
    """The newest first."""
    cost: Usage
    spent: Usage
    seconds: float
    """How long this run took."""
    shortfall: str | None
    """Why there are fewer changes than were asked for."""
    stopped: str | None
    """Why the run ended before it had tried every change."""


class Expected(Record):
    """What is left to pay for one change."""

    commit: str
    expected: Usage
    problem: str | None
    """Why its review would be incomplete."""


class Estimate(Record):
    """One run of `quorum replay --estimate`."""

    version: Literal[1] = 1
    branch: str
    kept: int
    """How many changes an earlier run has finished."""
    changes: tuple[Expected, ...]
    """The others."""
    expected: Usage
    shortfall: str | None


def row_of(merged: Merged, outcome: JobState) -> Row:
    review = outcome.review
    return Row(
        commit=merged.commit,
        base=merged.base,
        date=merged.date,
        subject=mask(merged.subject),
        verdict=_verdict(outcome),
        error=str(outcome.error) if outcome.error else None,
        cost=review.cost if review else outcome.spent,
        spent=outcome.spent,
        seconds=round(review.seconds, 2) if review else None,
        result=review.result if review else None,
    )


def _verdict(outcome: JobState) -> Verdict:
    if outcome.review is None:
        return "incomplete" if outcome.error else "not-run"
    result = outcome.review.result
    if result.blocking:
        return "blocked"
    if result.would_block:
        return "would-block"
    if result.gating_gaps:
        return "incomplete"
    return "passed" if result.meta.coverage else "empty"
