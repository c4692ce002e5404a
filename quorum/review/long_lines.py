"""Spares the finder a second copy of a minified line when a change edits little of it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from quorum.change.model import FileChange, Hunk, Line

_LONG_LINE_CHARS = 8000
_LEAST_LEFT_OUT_CHARS = 200
_SAME = "[... as in the added line ...]"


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
