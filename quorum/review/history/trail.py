"""What is saved of a finding's place, so that a later run can find that place again."""

import re
import zlib
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass

from quorum.review.diff_index import DiffIndex, squeeze
from quorum.review.finding import Record

ALIKE = 0.5
"""The `similarity` from which one line is taken for an edit of another."""

_LINES_ABOVE = 8
_LINES_BELOW = 4
_QUOTE_MARKS = str.maketrans("'`", '""')


class Trail(Record):
    """Lines of the head or, when they were removed, of the base."""

    base: str | None = None
    head: str | None = None
    path: str
    """On the side that has the lines."""
    base_path: str
    kind: str
    """`-` if they were removed, `+` if any was added, and otherwise a space."""
    prose: bool = False
    first: int
    length: int
    """Without blank lines. 0 in a file that has no lines to cite."""
    column: int = 0
    keys: tuple[int, ...] = ()
    """The `line_key` of these lines and of their neighbours, for when their commit is gone."""
    offset: int = 0
    """Where the first line is in `keys`."""
    text: str = ""
    """The `line_digest` of the first line."""
    occurrence: int = 0
    occurrences: int = 1
    """Which of the places with the finding's id this is, and how many there are."""

    @property
    def is_removed(self) -> bool:
        return self.kind == "-"

    @property
    def cited_keys(self) -> list[int]:
        return list(self.keys[self.offset : self.offset + self.length])


@dataclass(frozen=True, slots=True, eq=False)
class VersionLines:
    """The lines of one version of a file that are not blank. A position is an index into them."""

    numbers: list[int]
    texts: list[str]
    keys: list[int]

    @classmethod
    def of(cls, lines: Iterable[tuple[int, str]]) -> "VersionLines":
        non_blank = sorted((number, text) for number, text in lines if text.strip())
        texts = [text for _, text in non_blank]
        return cls([number for number, _ in non_blank], texts, list(map(line_key, texts)))

    @classmethod
    def of_text(cls, text: str) -> "VersionLines":
        return cls.of(enumerate(text.split("\n"), 1))

    @classmethod
    def of_side(cls, index: DiffIndex, *, removed: bool) -> "VersionLines":
        if removed:
            return cls.of((line.old, line.text) for line in index.lines if line.kind != "+")
        return cls.of((line.new, line.text) for line in index.lines if line.kind != "-")

    def position(self, number: int) -> int:
        """That of the line, or of the next that is not blank."""
        return bisect_left(self.numbers, number)

    def text(self, positions: range) -> str:
        return "\n".join(self.texts[positions.start : positions.stop])

    def around(self, position: int, length: int) -> tuple[tuple[int, ...], int]:
        """A trail's `keys` and `offset`."""
        start = max(position - _LINES_ABOVE, 0)
        return tuple(self.keys[start : position + length + _LINES_BELOW]), position - start


def line_key(text: str) -> int:
    """The same for lines that differ only as a formatter would make them."""
    plain = squeeze(text).translate(_QUOTE_MARKS).rstrip(",;")
    return zlib.crc32(plain.encode(errors="replace"))


def similarity(one: str, other: str) -> float:
    """The share of their words that two texts have in common."""
    words, others = (set(re.findall(r"\w+", text)) for text in (one, other))
    return len(words & others) / max(len(words | others), 1)
