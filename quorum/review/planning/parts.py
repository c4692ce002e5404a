"""Splits a change into parts that each fit one request, and spares them repeated text."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, count, groupby, pairwise
from posixpath import commonpath, dirname
from typing import NamedTuple

from quorum.change.model import FileChange, Hunk, Line
from quorum.evidence.listing import heading, line_size, list_files, visible
from quorum.providers.size import text_size

_SMALLEST_PIECE = 256
_OVERLAP_SHARE = 16
_LONG_LINE_CHARS = 8000
_LEAST_LEFT_OUT_CHARS = 200
_SAME = "[... as in the added line ...]"


class Part(NamedTuple):
    """What the finder reads in one conversation."""

    files: tuple[FileChange, ...]
    """Whole files, or one piece of a file."""
    size: int
    prose: bool = False


def split(files: Sequence[FileChange], budget: int, *, prose: bool = False) -> list[Part]:
    """Parts whose listings take at most `budget` bytes.

    Neighbours join while they fit, in an order that depends on their paths alone. Filling parts in
    turn would move every later boundary when one file grows, and each is a request paid again.
    """
    ordered = sorted(files, key=lambda file: file.path)
    offsets = [0, *accumulate(map(_size, ordered))]
    # Each file starts as a run of its own, and runs join at their seams, the closest first.
    stop_of = {start: start + 1 for start in range(len(ordered))}
    start_of = {stop: start for start, stop in stop_of.items()}
    distances = [_distance(left.path, right.path) for left, right in pairwise(ordered)]
    for _, seam in sorted(zip(distances, count(1))):
        start, stop = start_of[seam], stop_of[seam]
        if offsets[stop] - offsets[start] <= budget:
            del stop_of[seam], start_of[seam]
            stop_of[start], start_of[stop] = stop, start

    parts = []
    for start, stop in stop_of.items():
        if (size := offsets[stop] - offsets[start]) <= budget:
            parts.append(Part(tuple(ordered[start:stop]), size, prose))
        else:
            parts += (Part((piece,), _size(piece), prose) for piece in _cut(ordered[start], budget))
    return parts


def halve(part: Part) -> list[Part]:
    """Smaller parts that add up to this one, or none if it cannot shrink."""
    middle = len(part.files) // 2
    if middle:
        halves = [part.files[:middle], part.files[middle:]]
    else:
        [file] = part.files
        generous_size = sum(map(line_size, file.lines()))
        budget = len(heading(file)) + generous_size * 3 // 5
        halves = [(piece,) for piece in _cut(file, budget)]
    smaller = [Part(files, sum(map(_size, files)), part.prose) for files in halves]
    return smaller if all(each.size < part.size for each in smaller) else []


def _size(file: FileChange) -> int:
    return text_size(list_files([file])) + 1


def _distance(left: str, right: str) -> tuple[int, bytes]:
    """Least for files in one deep directory, so that related files join first."""
    shared = commonpath([f"/{dirname(left)}", f"/{dirname(right)}"])
    return -shared.rstrip("/").count("/"), hashlib.sha256(right.encode()).digest()


def _cut(file: FileChange, budget: int) -> Iterator[FileChange]:
    """Pieces of one file, each starting with the last lines of the one before."""
    room = max(budget - text_size(heading(file)) - 1, _SMALLEST_PIECE)
    overlap = room // _OVERLAP_SHARE
    rows = [
        (index, segment)
        for index, hunk in enumerate(file.hunks)
        for line in hunk
        for segment in _segments(line, room - overlap)
    ]
    offsets = [0, *accumulate(line_size(line) for _, line in rows)]
    start = stop = 0
    while True:
        while stop < len(rows) and offsets[stop + 1] - offsets[start] <= room:
            stop += 1
        hunks = groupby(rows[start:stop], key=lambda row: row[0])
        yield replace(file, hunks=tuple(tuple(line for _, line in hunk) for _, hunk in hunks))
        if stop == len(rows):
            return
        while offsets[stop] - offsets[start] > overlap:
            start += 1


def _segments(line: Line, room: int) -> Iterator[Line]:
    """The line, or overlapping segments of it that all carry its number."""
    if line_size(line) <= room:
        yield line
        return
    text = visible(line.text)
    start = 0
    while True:
        segment = line._replace(text=text[start : start + room])
        while (size := line_size(segment)) > room:
            segment = line._replace(text=segment.text[: len(segment.text) * room // size])
        yield segment
        if start + len(segment.text) >= len(text):
            return
        start += len(segment.text) - len(segment.text) // _OVERLAP_SHARE


def without_repeats(file: FileChange) -> FileChange:
    """A long removed line loses the stretches that stand in a line added beside it."""
    if all(len(line.text) < _LONG_LINE_CHARS for line in file.lines()):
        return file
    return replace(file, hunks=tuple(map(_shortened, file.hunks)))


def _shortened(hunk: Hunk) -> Hunk:
    long = [line for line in hunk if len(line.text) >= _LONG_LINE_CHARS]
    removed = {line for line in long if line.kind == "-"}
    added = {each for line in long if removed and line.kind == "+" for each in _statements(line)}
    return tuple(_differences(line, added) if line in removed else line for line in hunk)


def _differences(line: Line, added: set[tuple[str, str, str]]) -> Line:
    pieces = []
    for is_repeated, run in groupby(_statements(line), added.__contains__):
        text = "".join(statement for _, statement, _ in run)
        pieces.append(_SAME if is_repeated and len(text) >= _LEAST_LEFT_OUT_CHARS else text)
    return line._replace(text="".join(pieces))


def _statements(line: Line) -> Iterator[tuple[str, str, str]]:
    """Each between its neighbours, so that a guard which is gone from one place of many shows."""
    statements = re.split(r"(?<=[;}])", line.text)
    return zip(["", *statements], statements, [*statements[1:], ""], strict=False)
