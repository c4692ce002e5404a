"""One changed file, indexed for finding its lines by number and by text."""

import hashlib
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, islice
from typing import NamedTuple

from quorum.change.model import FileChange, Line
from quorum.evidence.listing import visible

_MOST_CITED_LINES = 30
_LISTING_PREFIX = re.compile(r"^[ \t]*(?:\d+[-+ ] ?|[-+])", re.MULTILINE)
_SHORTEST_TELLING_QUOTE = 8
_MOST_QUOTE_WORDS = 30


class Anchor(NamedTuple):
    """The lines that a finding cites."""

    rows: tuple[int, ...] = ()
    """Indexes into `DiffIndex.lines`, all removed or all not. Empty in a file without lines."""
    column: int = 0
    """Where in the first line to look, which matters when it is too long to show whole."""

    def overlaps(self, other: "Anchor") -> bool:
        return not set(self.rows).isdisjoint(other.rows)


def squeeze(text: str) -> str:
    """Models and formatters both change white space freely."""
    return "".join(text.split())


def line_digest(text: str) -> str:
    """Names a line in saved findings, whatever its white space."""
    return hashlib.sha256(squeeze(visible(text)).encode()).hexdigest()[:16]


def is_telling(quote: str) -> bool:
    """Whether a quote is long enough to say where it comes from."""
    return len(squeeze(quote)) >= _SHORTEST_TELLING_QUOTE


class DiffIndex:
    """Finds the lines of one changed file by number, by quote and by digest.

    A row is an index into `lines`. `prose` is true where added comments are left in. A hunk with
    no changed line is a stretch of the file between two real ones.
    """

    def __init__(self, file: FileChange, *, prose: bool = False) -> None:
        self.file = file
        self.prose = prose
        self.lines = list(file.lines())
        self._hunk_starts = [0, *accumulate(map(len, file.hunks))]
        self._is_real = [any(line.kind != " " for line in hunk) for hunk in file.hunks]

    @cached_property
    def squeezed(self) -> list[str]:
        return [squeeze(visible(line.text)) for line in self.lines]

    def hunk_of(self, row: int) -> int:
        return bisect_right(self._hunk_starts, row) - 1

    def is_in_diff(self, row: int) -> bool:
        return self._is_real[self.hunk_of(row)]

    def rows_reading(self, digest: str) -> list[int]:
        """The rows with this `line_digest`."""
        return self._by_digest.get(digest, [])

    def holds(self, quote: str) -> bool:
        """Whether all of the quote stands here."""
        return any(next(self._matches(needle), None) for needle in _whole_spellings(quote))

    def numbered(self, kind: str, first: int, last: int) -> list[int]:
        """The rows of one kind whose numbers are in this range."""
        start = bisect_left(self._by_number, (kind, first))
        stop = bisect_left(self._by_number, (kind, last + 1))
        return sorted(row for _, _, row in self._by_number[start:stop])

    def cite(self, rows: Iterable[int], column: int = 0) -> Anchor:
        """These rows: the removed ones if the change only removed there."""
        by_kind: dict[str, list[int]] = {"+": [], "-": [], " ": []}
        for row in rows:
            by_kind[self.lines[row].kind].append(row)
        only_removed = by_kind["-"] and not by_kind["+"]
        cited = by_kind["-"] if only_removed else sorted(by_kind["+"] + by_kind[" "])
        return Anchor(tuple(cited[:_MOST_CITED_LINES]), column)

    def anchor(self, quote: str, line: int) -> Anchor:
        """By the quote, else by the line, else at the nearest changed line."""

        def distance(anchor: Anchor) -> tuple[bool, bool, int, bool]:
            first = self.lines[anchor.rows[0]]
            unchanged = all(self.lines[row].kind == " " for row in anchor.rows)
            return first.number != line, unchanged, abs(first.number - line), first.kind == "-"

        for needle in _spellings(quote):
            if matches := list(self._matches(needle)):
                return min(matches, key=distance)
        nearest = min(
            (Anchor((row,)) for row in self._rows_near(line)), key=distance, default=Anchor()
        )
        return Anchor(nearest.rows, _likely_column(self.cited(nearest), quote))

    def head_lines(self, anchor: Anchor) -> tuple[int, int]:
        """Where a report points: the cited lines, or where they stood."""
        if not anchor.rows:
            return 1, 1
        first, last = self.lines[anchor.rows[0]], self.lines[anchor.rows[-1]]
        if first.kind != "-" or self.file.status == "deleted":
            return first.number, last.number
        end = self.lines[self._hunk_starts[self.hunk_of(anchor.rows[0]) + 1] - 1]
        past_the_end = end.kind == "-" and end.new == first.new
        stood_at = max(first.new - 1 if past_the_end else first.new, 1)
        return stood_at, stood_at

    def cited(self, anchor: Anchor) -> list[Line]:
        return [self.lines[row] for row in anchor.rows]

    def statement(self, first: int) -> str:
        """A changed line, with those that follow until its brackets close."""
        text, kind = self.squeezed[first], self.lines[first].kind
        following = (row for row in range(first + 1, len(self.lines)) if self.squeezed[row])
        for row in islice(following, 0 if kind == " " else _MOST_CITED_LINES):
            is_closed = sum(map(text.count, "([")) <= sum(map(text.count, ")]"))
            if is_closed or self.hunk_of(row) != self.hunk_of(first):
                break
            if self.lines[row].kind == kind:
                text += self.squeezed[row]
        return text

    def neighbours(self, row: int) -> list[str]:
        """The nearest non-blank lines above and below, within the hunk and on the same side."""
        hunk = self.hunk_of(row)
        above = range(row - 1, self._hunk_starts[hunk] - 1, -1)
        below = range(row + 1, self._hunk_starts[hunk + 1])
        return [self._first_text(rows, self.lines[row].kind == "-") for rows in (above, below)]

    def _rows_near(self, line: int) -> list[int]:
        """The non-blank lines of each kind next to a number, and a changed one in any case."""
        non_blank = self._non_blank_by_number
        places = (bisect_left(non_blank, (kind, line)) for kind in "+- ")
        rows = [row for at in places for _, _, row in non_blank[max(at - 1, 0) : at + 1]]
        changed = (row for row, each in enumerate(self.lines) if each.kind != " ")
        has_change = any(self.lines[row].kind != " " for row in rows)
        return rows if has_change else [*rows, *islice(changed, 1)]

    def _first_text(self, rows: Iterable[int], removed: bool) -> str:
        other_side = "+" if removed else "-"
        texts = (self.squeezed[row] for row in rows if self.lines[row].kind != other_side)
        return next(filter(None, texts), "")

    @cached_property
    def _by_number(self) -> list[tuple[str, int, int]]:
        """A series of patches can change one file twice, so rows are not in order of number."""
        return sorted((line.kind, line.number, row) for row, line in enumerate(self.lines))

    @cached_property
    def _non_blank_by_number(self) -> list[tuple[str, int, int]]:
        in_diff = (each for each in self._by_number if self.is_in_diff(each[-1]))
        return [each for each in in_diff if self.squeezed[each[-1]]]

    @cached_property
    def _by_digest(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, line in enumerate(self.lines):
            rows[line_digest(line.text)].append(row)
        return rows

    @cached_property
    def _haystacks(self) -> list[tuple[str, Sequence[int], Sequence[int]]]:
        """The new side, the old side and the listing itself: a quote may follow any of them."""
        haystacks: list[tuple[str, Sequence[int], Sequence[int]]] = []
        for kinds in ("+ ", "- ", "+- "):
            rows = [row for row, line in enumerate(self.lines) if line.kind in kinds]
            texts = [self.squeezed[row] for row in rows]
            haystacks.append(("".join(texts), rows, [0, *accumulate(map(len, texts))]))
        return haystacks

    def _matches(self, needle: str) -> Iterator[Anchor]:
        for text, rows, offsets in self._haystacks:
            at = text.find(needle)
            while at >= 0:
                first = bisect_right(offsets, at) - 1
                last = bisect_right(offsets, at + len(needle) - 1) - 1
                column = _column(self.lines[rows[first]], at - offsets[first])
                yield self.cite(rows[first : last + 1], column)
                at = text.find(needle, offsets[first + 1])


def _column(line: Line, squeezed_column: int) -> int:
    for word in re.finditer(r"\S+", visible(line.text)):
        if squeezed_column < len(word[0]):
            return word.start() + squeezed_column
        squeezed_column -= len(word[0])
    return 0


def _likely_column(cited: Sequence[Line], quote: str) -> int:
    """Where the rarest word of an inexact quote stands."""
    text = "".join(visible(line.text) for line in cited)
    words = [word for word in re.findall(r"\w+", quote)[:_MOST_QUOTE_WORDS] if word in text]
    return text.index(min(words, key=text.count)) if words else 0


def _whole_spellings(quote: str) -> list[str]:
    """The quote as given, and without the numbers and signs that models copy."""
    return list(filter(None, [squeeze(quote), squeeze(_LISTING_PREFIX.sub("", quote))]))


def _spellings(quote: str) -> Iterable[str]:
    """The whole quote, then line by line."""
    lines = _LISTING_PREFIX.sub("", quote).split("\n")[:_MOST_CITED_LINES]
    return dict.fromkeys([*_whole_spellings(quote), *map(squeeze, filter(is_telling, lines))])
