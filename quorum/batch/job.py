"""One review of a batch: what is to be done, and what came of it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from quorum.change.model import Change
from quorum.errors import QuorumError
from quorum.review.finding import Record
from quorum.review.result import Gap, Result, Usage


@dataclass(frozen=True, slots=True, eq=False)
class Job:
    """A change to review."""

    key: str
    """Names it in the journal, so it must differ wherever the change does."""
    label: str
    """Names it to the user."""
    read: Callable[[], Change]
    flaw: tuple[str, int] | None = None
    """The file and line of its flaw, where one is known. Only an estimate uses it."""


class FinishedReview(Record):
    """A review that has reached its result."""

    result: Result
    seconds: float
    cost: Usage
    """What it takes to review the change, with the answers that an earlier run paid for."""

    @property
    def is_complete(self) -> bool:
        return not self.result.gating_gaps

    @property
    def failed_calls(self) -> list[Gap]:
        gaps = self.result.meta.incomplete
        return [gap for gap in gaps if gap.reason in ("research-failed", "vote-failed")]


@dataclass(slots=True)
class JobState:
    """How far a job has come. It has neither a review nor an error until it ends."""

    review: FinishedReview | None = None
    error: QuorumError | None = None
    spent: Usage = field(default_factory=Usage)
    """By this run."""
