"""Code as a model reads it: numbered lines that cannot pass for anything else."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from quorum.change.model import FileChange, Hunk, Line
from quorum.providers.size import text_size

GAP = "..."
_NUMBER_AND_SIGN = 10
_MOST_BLANK_LINES = 100
_PADDING = re.compile(r"\s{120,}")

# Some of these end a line for a compiler, and the rest hide or reorder text.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0a-\x1f\x7f-\x9f\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff"
    "\U000e0000-\U000e007f]"
)


def visible(text: str) -> str:
    if text.isprintable():
        return text
    return _INVISIBLE.sub(lambda match: f"<U+{ord(match[0]):04X}>", text)


def line_size(line: Line) -> int:
    """At least what the line adds to a listing, with a gap before it."""
    return text_size(visible(line.text)) + _NUMBER_AND_SIGN + len(GAP)


def heading(file: FileChange) -> str:
    notes = [f"renamed from {file.old_path}" if file.status == "renamed" else file.status]
    if file.old_mode and file.new_mode and file.old_mode != file.new_mode:
        notes.append(f"mode {file.old_mode} to {file.new_mode}")
    if file.note:
        notes.append(file.note)
    return visible(f"=== {file.path} ({', '.join(notes)})")


def list_files(files: Iterable[FileChange]) -> str:
    return "\n".join(row for file in files for row in (heading(file), *list_hunks(file.hunks)))


def list_hunks(hunks: Iterable[Hunk]) -> Iterator[str]:
    for index, hunk in enumerate(hunks):
        if index:
            yield GAP
        for is_blank, same in groupby(hunk, lambda line: not line.text):
            lines = list(same)
            if is_blank and len(lines) > _MOST_BLANK_LINES:  # as a payload leaves behind
                yield from (_row(lines[0]), GAP)
            else:
                yield from map(_row, lines)


def _row(line: Line) -> str:
    text = line.text if line.text.isprintable() else visible(line.unmarked_text)
    return f"{line.number}{line.kind} {text}"


def clip(line: Line, column: int, size: int) -> Line:
    """About `size` bytes of the line around `column`, with the cuts marked."""
    if line_size(line) <= size:
        return line
    # Padding could push the code out of sight.
    whole = visible(line.text)
    text, column = _PADDING.sub(" ", whole), len(_PADDING.sub(" ", whole[:column]))
    length = size
    while True:
        start = max(min(column - length // 2, len(text) - length), 0)
        before = GAP if start > 0 else ""
        after = GAP if start + length < len(text) else ""
        clipped = line._replace(text=before + text[start : start + length] + after)
        if line_size(clipped) <= size or length < 2:
            return clipped
        length = length * 3 // 4
