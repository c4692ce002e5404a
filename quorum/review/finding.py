"""A finding, and what makes two findings the same.

Users store findings and their ids, so a change here is a change of format.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from quorum.config.model import Confidence
from quorum.providers.interface import FallbackCause
from quorum.review.diff_index import Anchor, DiffIndex
from quorum.severity import Severity

Status = Literal["kept", "unreviewed", "dismissed", "discarded"]

FINDER = "finder"


class Record(BaseModel):
    """A frozen value that is saved as JSON."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        defer_build=True,
    )


class Vote(Record):
    """One voter's answer."""

    lens: str
    provider: str
    model: str | None = None
    """The model that answered. Null when the vote failed."""
    fallback_for: str | None = None
    """The lens's own provider, when `provider` answered as its fallback."""
    fallback_cause: FallbackCause | None = None
    keep: bool | None = None
    """Null when the vote failed."""
    severity: Severity | None = None
    explanation: str | None = None
    error: str | None = None


class Dismissal(Record):
    """Who overruled the gate, and why."""

    by: str
    """A login, `config` for an `ignore` entry, or `--allow-incomplete`."""
    reason: str


class TraceStep(Record):
    """One place on the way from the attacker's input to the harm."""

    file: str
    line: int = Field(ge=1)
    note: str
    """The finder's words. No voter sees them."""
    code: str
    """The line, from the head commit."""


class FoldedClaim(Record):
    """Another claim about a finding's code, which is heard if that finding ends."""

    source: str
    line: int = Field(ge=1)
    category: str
    summary: str


class Edit(Record):
    """New lines in place of the whole lines `line` to `end_line` of a file of the head."""

    file: str
    line: int = Field(ge=1)
    end_line: int = Field(ge=1)
    replacement: str
    """The exact new lines, each with the file's own line ending. Empty to delete the old ones."""


class Patch(Record):
    """A change with which the panel withdraws a finding. No test was run on it."""

    edits: tuple[Edit, ...]
    """In the order of file and line. No two share a line."""
    diff: str
    """The same edits, for `git apply`."""


class Finding(Record):
    """A claimed flaw at a place in the change, with what the panel made of it."""

    id: str = Field(pattern="^[0-9a-f]{16}$")
    """Survives moved lines and changes with the code. Flaws on one line share it."""
    profile: str
    source: str
    """`finder`, or the id of a scanner rule."""
    file: str
    moved_from: tuple[str, ...] = ()
    """Files that held its code before. Their rules of `paths` still apply to it."""
    line: int = Field(ge=1)
    end_line: int = Field(ge=1)
    removed: bool = False
    """The cited lines were removed, and `line` is where they stood."""
    category: str
    severity: Severity
    """The panel's rating, or else that of the finder or the rule."""
    min_severity: Severity | None = None
    """The lowest severity that blocks here, where `paths` makes it differ from the profile's."""
    summary: str
    fix: str
    evidence: str
    """The cited lines, from the change itself, with credentials masked."""
    first_commit: str | None = None
    """The head commit of the first run that reported it, as far as the history knows."""
    trace: tuple[TraceStep, ...] = ()
    status: Status = "unreviewed"
    """The list of the result that holds it."""
    confidence: Confidence | None = None
    blocking: bool = False
    would_block: bool = False
    """`failOn` is `none`, and the finding would block at the default, `high`."""
    votes: tuple[Vote, ...] = ()
    dismissal: Dismissal | None = None
    folded: tuple[FoldedClaim, ...] = ()
    patch: Patch | None = None
    no_patch: str | None = None
    """Why no patch is offered, as a sentence. Null when there is one, or none was asked for."""

    @property
    def place(self) -> tuple[str, int]:
        """An id alone is shared by lines that read alike and have like neighbours."""
        return self.id, self.line

    @property
    def identity(self) -> tuple[str, int, str]:
        """Findings with the same identity are one flaw, whatever their words or their source."""
        return *self.place, self.category.casefold()

    def descended_from(self, same: "Finding") -> "Finding":
        """With the past of an earlier claim of the same flaw."""
        found = self.in_file(self.file, same.moved_from)
        return found.model_copy(update={"first_commit": same.first_commit})

    @property
    def files(self) -> tuple[str, ...]:
        return self.file, *self.moved_from

    def in_file(self, path: str, origins: Iterable[str] = ()) -> "Finding":
        """It remembers the file that it leaves, and the `origins` of the new one's code."""
        moved_from = tuple(sorted({*self.files, *origins} - {path, ""}))
        return self.model_copy(update={"file": path, "moved_from": moved_from})

    def without_verdict(self) -> "Finding":
        blank = {"status": "unreviewed", "confidence": None, "blocking": False, "votes": ()}
        return self.model_copy(update=blank)


def shared_ids(findings: Iterable[Finding]) -> set[str]:
    """The ids that block in more than one place."""
    places = {finding.place for finding in findings if finding.blocking}
    counts = Counter(finding_id for finding_id, _ in places)
    return {finding_id for finding_id, count in counts.items() if count > 1}


def unplaced(**claim: Any) -> Finding:
    """A finding that has yet to be given its place, and with that its id."""
    return Finding(id="0" * 16, file="", line=1, end_line=1, evidence="", **claim)


def identify(profile: str, index: DiffIndex, anchor: Anchor) -> str:
    """A hash of the first cited statement and its neighbours, white space and numbers aside."""
    parts: list[object] = [profile, index.file.path]
    if anchor.rows:
        row = anchor.rows[0]
        parts += index.lines[row].kind == "-", index.statement(row), index.neighbours(row)
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def occurrences(profile: str, index: DiffIndex, finding_id: str, text: str, kind: str) -> list[int]:
    """The rows of one kind that have this id. `text` is the `line_digest` of their line."""
    rows = (row for row in index.rows_reading(text) if index.lines[row].kind == kind)
    return [row for row in rows if identify(profile, index, Anchor((row,))) == finding_id]
