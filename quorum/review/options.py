"""What a caller may add to one review, and what it hears back while the review runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from quorum.change.model import ChangeFlag
from quorum.evidence.model import Lead
from quorum.providers.interface import Store
from quorum.review.asking.transcript import Transcript
from quorum.review.finding import Dismissal
from quorum.review.history.model import History, RecheckKey
from quorum.review.result import Overruling, Usage

if TYPE_CHECKING:
    from quorum.review.decision.decide import Decision


@dataclass(frozen=True, slots=True)
class Progress:
    """Sent once the review is planned, then with each answer or notice. Totals can grow."""

    parts: int
    parts_done: int
    votes: int
    votes_done: int
    usage: Usage
    notice: str | None = None
    """A sentence for the log: the review is waiting for a provider, or turning to a fallback."""
    patches: int = 0
    """The findings for which a patch is tried, once the verdict is in."""
    patches_done: int = 0


class Notices:
    """Passes progress on, and sends each notice with the latest totals."""

    def __init__(self, on_progress: Callable[[Progress], None]) -> None:
        self._on_progress = on_progress
        self._latest = Progress(0, 0, 0, 0, Usage())

    def report(self, progress: Progress) -> None:
        self._latest = progress
        self._on_progress(progress)

    def notify(self, notice: str) -> None:
        self._on_progress(replace(self._latest, notice=notice))


class DismissingComment(NamedTuple):
    """A maintainer's comment that names a finding."""

    number: int
    """A later comment has a higher one."""
    finding_id: str
    dismissal: Dismissal
    line: int | None = None
    """Tells apart findings that were reported under one id."""


class Recheck(NamedTuple):
    """A comment that asks for a new vote on a blocking finding. Its words reach no model."""

    number: int
    """A later comment has a higher one."""
    finding_id: str
    places: tuple[tuple[str, int], ...]
    """The path and line of the code that the voters are to see, as the comment gave them."""
    line: int | None = None
    """Tells apart findings that were reported under one id."""
    is_mistyped: bool = False
    """The comment seems to name a place in a form that cannot be read."""

    @property
    def key(self) -> RecheckKey:
        return self.number, self.finding_id, self.line


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    """Everything about one review that is not in the config."""

    allow_incomplete: bool = False
    store: Store | None = None
    """The answer cache."""
    history: History | None = None
    leads: Sequence[Lead] = ()
    """Another scanner's results. Those on changed lines go before the panel."""
    flags: Sequence[ChangeFlag] = ()
    dismissals: Sequence[DismissingComment] = ()
    rechecks: Sequence[Recheck] = ()
    """Every one that the pull request has, on every run. The history says which were heard."""
    overruling: Overruling = field(default_factory=Overruling)
    """The way to overrule that every report of the result gives."""
    knows_earlier_reports: bool = False
    """Whether the history holds every report so far. If not, a dismissal goes by the id alone."""
    acceptance: Dismissal | None = None
    """A maintainer's word that this head may merge although its review is incomplete."""
    accepting_comment: int = 0
    """The number of the comment that gave it."""
    config_commit: str | None = None
    repository: str | None = None
    pull_request: int | None = None
    today: date = field(default_factory=lambda: datetime.now(UTC).date())
    """The day against which `ignore` entries expire."""
    on_progress: Callable[[Progress], None] | None = None
    on_decision: "Callable[[Decision], None]" = lambda decision: None
    """Called once, before any patch is made: what to keep if the review is cancelled from there."""
    transcript_dir: Path | None = None
    transcript: Transcript | None = None
    """What is saved in `transcript_dir`. The review adds its conversations to it."""
