"""Fits a Markdown document into a number of bytes, by whole items."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

_UNFOLDED = 10


@dataclass(slots=True, kw_only=True)
class Section:
    """One heading of a summary, with its items, the most important first.

    The first `listed` items are shown, and the first `detailed` in full. Nobody scrolls through
    many of those, so past the first few each is a row, with its full form folded below.
    """

    heading: str
    rows: Sequence[str]
    details: Sequence[str] = ()
    table_head: str = ""
    folded: bool = False
    listed: int = 0
    detailed: int = 0

    def render(self) -> str:
        if not self.rows:
            return ""
        shown, unfolded = max(self.listed, self.detailed), min(self.detailed, _UNFOLDED)
        blocks = list(self.details[:unfolded])
        if rows := self.rows[unfolded:shown]:
            blocks.append(self.table_head + "\n".join(rows))
        if more := self.details[unfolded : self.detailed]:
            blocks.append(fold(f"{len(more):,} of these in full", "\n\n".join(more)))
        if missing := len(self.rows) - shown:
            blocks.append(f"*{missing:,} not shown.*")
        body = "\n\n".join(blocks)
        return fold(self.heading, body) if self.folded else f"### {self.heading}\n\n{body}"


Step = tuple[Section, Literal["listed", "detailed"], int | None]
"""Raise this count of this section, to at most this many or, with None, to all."""


def fold(heading: str, body: str) -> str:
    """`heading` is HTML, so it takes only our own words."""
    return f"<details><summary>{heading}</summary>\n\n{body}\n\n</details>"


def fill(steps: Iterable[Step], fits: Callable[[], bool]) -> None:
    """Takes each step in turn, as far as the document still fits."""
    for step in steps:
        _grow(step, fits)


def _grow(step: Step, fits: Callable[[], bool]) -> None:
    section, count, most = step
    items = section.rows if count == "listed" else section.details
    start = getattr(section, count)

    def overflows(number: int) -> bool:
        setattr(section, count, number)
        return not fits()

    more = range(start + 1, len(items[:most]) + 1)
    setattr(section, count, start + bisect_left(more, True, key=overflows))
