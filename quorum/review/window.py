"""The piece of a file's diff that goes with one finding."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise, zip_longest

from quorum.change.model import FileChange, Line
from quorum.evidence.listing import clip, line_size
from quorum.review.diff_index import Anchor, DiffIndex

_CONTEXT_LINES = 3
_REACH = 2000


def window(index: DiffIndex, anchor: Anchor, budget: int) -> FileChange:
    """The cited lines, then the changes nearest to them, in about `budget` bytes.

    Blank lines that the change adds or removes have no say in what is chosen, so pushing one
    leaves the evidence, and with it the verdict, as it was.
    """
    if not anchor.rows:
        return index.file
    first = anchor.rows[0]
    within_reach = range(len(index.lines))[max(first - _REACH, 0) : first + _REACH]
    rows = sorted({*_near_real_changes(index, within_reach), *range(first, anchor.rows[-1] + 1)})
    non_blank = [row for row in rows if index.squeezed[row]]
    above = [row for row in reversed(non_blank) if row < first]
    below = [row for row in non_blank if row > first and row not in anchor.rows]
    outward = [row for pair in zip_longest(above, below) for row in pair if row is not None]

    shown: dict[int, Line] = {}
    room = budget
    for row in [*anchor.rows, *outward]:
        column, size = (anchor.column, budget // 2) if row == first else (0, budget // 8)
        line = clip(index.lines[row], column, size)
        room -= line_size(line) if index.squeezed[row] else 0
        if room < 0 and shown:
            break
        shown[row] = line

    runs = _runs(index, sorted(shown))
    return replace(index.file, hunks=tuple(tuple(shown[row] for row in run) for run in runs))


def _near_real_changes(index: DiffIndex, rows: range) -> Iterator[int]:
    """The rows that a diff of the same change would hold had it touched no blank line."""
    for direction in (rows, reversed(rows)):
        for _, hunk in groupby(direction, key=index.hunk_of):
            distance = _CONTEXT_LINES + 1
            for row in hunk:
                kind = index.lines[row].kind
                if kind != " " and index.squeezed[row]:
                    distance = 0
                elif kind != "+":
                    distance += 1
                if distance <= _CONTEXT_LINES:
                    yield row


def _runs(index: DiffIndex, rows: Sequence[int]) -> list[list[int]]:
    """Rows of one hunk stay together when nothing but blank lines stands between them."""
    runs = [[rows[0]]]
    for previous, row in pairwise(rows):
        if index.hunk_of(row) != index.hunk_of(previous) or any(index.squeezed[previous + 1 : row]):
            runs.append([])
        runs[-1].append(row)
    return runs
