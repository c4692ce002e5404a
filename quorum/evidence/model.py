"""What a scanner reports."""

from dataclasses import dataclass, field
from typing import NamedTuple

from quorum.change.lockfiles import Suspicion
from quorum.severity import Severity


@dataclass(frozen=True, slots=True)
class Span:
    """Lines of a changed file, inclusive. Removed lines go by their numbers before the change."""

    path: str
    start: int
    end: int
    removed: bool = False
    column: int = field(default=0, compare=False)
    """Where in the first line to look, which matters when it is too long to show whole."""


class Lead(NamedTuple):
    """A scanner's suspicion about changed lines, for the panel to judge."""

    rule: str
    span: Span
    category: str
    severity: Severity
    summary: str
    fix: str


def lockfile_lead(path: str, suspicion: Suspicion) -> Lead:
    """CWE-829 is code that comes from a source that is not trusted."""
    span = Span(path, suspicion.line, suspicion.line)
    return Lead(suspicion.rule, span, "CWE-829", "high", suspicion.summary, suspicion.fix)
