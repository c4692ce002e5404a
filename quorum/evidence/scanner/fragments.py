"""Cuts one side of a changed file into pieces that are safe to parse and to search."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from quorum.change.model import FileChange, Line
from quorum.evidence.scanner.edits import Side, cosmetic_lines, number_on
from quorum.evidence.scanner.rules import Selector, grammar
from quorum.evidence.syntax import MAX_LINE_CHARS, parse
from quorum.languages.table import language_of

if TYPE_CHECKING:
    from ast_grep_py import SgNode

# Searching a deep tree takes more than linear time, so no larger piece is searched at once.
WHOLE_FILE_CHARS = 128_000
PIECE_CHARS = 16_000
_OVERLAP_CHARS = 500
_SLICE_CHARS = MAX_LINE_CHARS - 2 * _OVERLAP_CHARS
_MARGIN_LINES = 40
_SHELL = r"(?:(?<!\.)\bexec|process\W*\.exec|execSync|system|popen)\(|shell\s*[=:]\s*[tT]rue"


class TooIntricateError(Exception):
    """A file takes far longer to parse or to search than real code of its size."""


class Row(NamedTuple):
    """One line of a fragment."""

    number: int
    text: str
    hunk: int | None = None
    """The index of the hunk that adds or removes this line."""
    is_cosmetic: bool = False
    """That hunk changes only its spaces, its quote style or its comments."""
    column: int = 0
    """Where `text` starts, when it is a slice of a long line."""

    @property
    def is_changed(self) -> bool:
        return self.hunk is not None and not self.is_cosmetic


class Fragment:
    """Consecutive lines. A node's row is its index in `rows`."""

    def __init__(
        self, file: FileChange, side: Side, rows: Sequence[Row], *, whole: bool = False
    ) -> None:
        self.file = file
        self.side = side
        self.rows = rows
        self.whole = whole
        self.language = language_of(file.path) or "text"
        self.grammar = grammar(self.language)
        self.text = "\n".join(row.text for row in rows)
        self._found: dict[str, list[SgNode]] = {}

    @cached_property
    def _root(self) -> "SgNode":
        from_the_top = self.whole or (self.rows[0].number == 1 and "<?" in self.text)
        root = parse(self.text if from_the_top else self._opening() + self.text, self.language)
        if root is None:
            raise TooIntricateError
        return root

    @cached_property
    def gives_up_shell(self) -> bool:
        """Whether every call of a shell here is removed, so that quoting for one is not needed."""
        added = [line.text for line in self.file.lines() if line.kind == "+"]
        kept = [row.text for row in self.rows if row.hunk is None]
        return bool(re.search(_SHELL, self.text)) and not re.search(_SHELL, "\n".join(added + kept))

    def _opening(self) -> str:
        """What the lines above must have opened, for this piece to parse as it does there."""
        if self.language == "python" and self.rows[0].number > 1:
            before, quotes, after = self.text.partition('"""')
            opens = re.search(r"[:=(,\[%+]\s*\w{0,2}\Z", before[-200:]) or after[:1].isalpha()
            return '"""' if quotes and not opens else ""
        return self.grammar.preamble

    def find(self, selector: str | Selector) -> "list[SgNode]":
        """The nodes that match an ast-grep rule, or one that the grammar names."""
        key = str(selector)
        if key not in self._found:
            rule = self.grammar.nodes[selector] if isinstance(selector, str) else selector
            self._found[key] = self._root.find_all(**rule)
        return self._found[key]


def fragments(file: FileChange, side: Side, text: str | None) -> Iterator[Fragment]:
    """The pieces that hold this side's changed lines. Without `text`, they come from the hunks."""
    cosmetic = cosmetic_lines(file, side, text)
    runs = [_hunk_rows(file, index, side, cosmetic) for index in range(len(file.hunks))]
    if text is not None:
        known = {row.number: row for run in runs for row in run}
        lines = enumerate(text.split("\n"), 1)
        rows = [known.get(number) or Row(number, line) for number, line in lines]
        if len(text) <= WHOLE_FILE_CHARS and all(len(row.text) <= MAX_LINE_CHARS for row in rows):
            yield Fragment(file, side, rows, whole=True)
            return
        runs = _windows(rows)
    for run in runs:
        for piece in _pieces(run):
            if any(row.hunk is not None for row in piece):
                yield Fragment(file, side, piece)


def _hunk_rows(file: FileChange, index: int, side: Side, cosmetic: set[Line]) -> list[Row]:
    return [
        Row(number_on(side, ln), ln.text, index if ln.kind == side else None, ln in cosmetic)
        for ln in file.hunks[index]
        if ln.kind in (side, " ")
    ]


def _windows(rows: list[Row]) -> list[list[Row]]:
    bounds: list[list[int]] = []
    for index, row in enumerate(rows):
        if row.hunk is not None:
            if not bounds or index - _MARGIN_LINES > bounds[-1][1]:
                bounds.append([max(index - _MARGIN_LINES, 0), 0])
            bounds[-1][1] = index + _MARGIN_LINES
    return [rows[start:end] for start, end in bounds]


def _pieces(rows: list[Row]) -> Iterator[list[Row]]:
    """Cuts after a blank line where it can, and inside a line only when it must."""
    piece: list[Row] = []
    size = 0
    for row in rows:
        for start in range(0, max(len(row.text) - _OVERLAP_CHARS, 1), _SLICE_CHARS):
            text = row.text[start : start + _SLICE_CHARS + _OVERLAP_CHARS]
            starts_block = size > PIECE_CHARS and not piece[-1].text and text[:1].strip()
            if start or starts_block or size > 2 * PIECE_CHARS:
                yield piece
                piece, size = [], 0
            is_whole = len(text) == len(row.text)
            piece.append(row if is_whole else row._replace(text=text, column=start))
            size += len(text) + 1
    yield piece
