"""What the gate asks of a forge's comments on lines, in which it suggests patches."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from quorum.change.hunks import Cursor, read_hunks
from quorum.change.model import Hunk
from quorum.ci.suggestion import Suggestion
from quorum.errors import UsageError


class Lines(NamedTuple):
    """Where a comment stands, in a file of the head."""

    file: str
    first: int
    last: int


@dataclass(frozen=True, slots=True)
class Draft:
    """A suggestion as a forge takes it."""

    lines: Lines
    block: str
    """The Markdown that the forge offers to apply."""


@dataclass(frozen=True, slots=True)
class LineComment:
    """A suggestion that an earlier run posted."""

    id: int
    body: str
    lines: Lines | None
    """None once a push has outdated it."""


@dataclass(kw_only=True)
class LineComments(ABC):
    """Those of a pull request whose head is the reviewed one. Each method may raise ForgeError."""

    head: str
    marker: str
    """Starts each of this gate's suggestions: see `suggestion_marker`."""

    @abstractmethod
    def draft(self, suggestion: Suggestion) -> Draft | None:
        """None unless the forge takes a comment there, and a click writes exactly the new lines."""

    def inert(self, markdown: str) -> str:
        """For a forge that acts on more than `reports.escape` guards against."""
        return markdown

    @abstractmethod
    def own(self) -> Sequence[LineComment]:
        """Those that have the marker and are by the credentials' own user, oldest first."""

    @abstractmethod
    def add(self, lines: Lines, body: str) -> None:
        """Posts once, also when a reply is lost."""

    @abstractmethod
    def edit(self, comment: LineComment, body: str) -> None: ...

    @abstractmethod
    def withdraw(self, comment: LineComment, body: str) -> None:
        """Leaves nothing to apply. `body` replaces the text of a comment that has to stay."""


def gate_key(check_name: str) -> str:
    """Tells one gate's comments from those of another gate on the same pull request."""
    return hashlib.sha256(check_name.encode(errors="replace")).hexdigest()[:12]


def suggestion_marker(check_name: str) -> str:
    """The start of a hidden comment, which the suggestion's digest completes."""
    return f"<!-- quorum-suggestion {gate_key(check_name)} "


def hunks_in(diff: str) -> tuple[Hunk, ...]:
    """Of one file's diff as a forge lists it. There are none if it was too large to list."""
    try:
        return read_hunks(Cursor(diff.encode()))
    except UsageError:
        return ()
