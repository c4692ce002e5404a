"""Writes edits as a diff that `git apply` takes, and joins the diffs of several patches."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import groupby, takewhile

from quorum.review.finding import Edit, Patch

Lines = Mapping[int, str]
"""The lines of a file that a diff may show, by number and with their endings."""

_CONTEXT_LINES = 3
_NO_NEWLINE = "\n\\ No newline at end of file\n"
# Go, JavaScript and Rust refuse a name that is imported twice. Go lists each path on its own line.
_IMPORT = re.compile(
    r'^(?:import [^(\n]+|use .+|const .*\brequire\(.+|\t"[^"\n]+"\r?)$', re.MULTILINE
)
_HUNK = re.compile(r"@@ -(\d{1,9})")


def split_lines(text: str) -> list[str]:
    """As git does, for which only a line feed ends a line."""
    return re.findall(r".*\n|.+", text)


def patch_of(edits: Iterable[Edit], files: Mapping[str, Lines]) -> Patch:
    """Context stops at a line that `files` lacks."""
    ordered = tuple(sorted(set(edits), key=lambda edit: (edit.file, edit.line)))
    rows: list[str] = []
    for path, group in groupby(ordered, lambda edit: edit.file):
        rows += _heading(path), f"--- {_name('a', path)}\n", f"+++ {_name('b', path)}\n"
        rows += _hunks(list(group), files[path])
    return Patch(edits=ordered, diff="".join(rows))


def conflict(one: Patch, other: Patch) -> bool:
    """They edit one line, or add one import in two places. An edit that both make is fine."""
    pairs = [(a, b) for a in one.edits for b in other.edits if a != b and a.file == b.file]
    return any(
        (a.line <= b.end_line and b.line <= a.end_line)
        or set(_IMPORT.findall(a.replacement)) & set(_IMPORT.findall(b.replacement))
        for a, b in pairs
    )


def joined(patches: Sequence[Patch]) -> Patch:
    """One patch from several, of which no two conflict. It needs no more of the head than they."""
    files: dict[str, dict[int, str]] = {edit.file: {} for each in patches for edit in each.edits}
    by_heading = {_heading(path): lines for path, lines in files.items()}
    for patch in patches:
        lines: dict[int, str] = {}
        number = 0
        for row in re.findall(rf".*(?:{re.escape(_NO_NEWLINE)}|\n)", patch.diff):
            if row in by_heading:
                lines, number = by_heading[row], 0
            elif hunk := _HUNK.match(row):
                number = int(hunk[1])
            elif number and row[0] in " -":
                lines[number] = row[1:].removesuffix(_NO_NEWLINE)
                number += 1
    return patch_of((edit for patch in patches for edit in patch.edits), files)


def _hunks(edits: Sequence[Edit], lines: Lines) -> Iterator[str]:
    shown: set[int] = set()
    for edit in edits:
        above = range(edit.line - 1, edit.line - 1 - _CONTEXT_LINES, -1)
        for reach in (above, range(edit.line, edit.end_line + 1 + _CONTEXT_LINES)):
            shown.update(takewhile(lines.__contains__, reach))
    starting_at = {edit.line: edit for edit in edits}
    shift = 0
    for first in sorted(number for number in shown if number - 1 not in shown):
        rows: list[str] = []
        number = first
        while number in shown:
            here = starting_at.get(number)
            numbers = range(number, max(here.end_line, number) + 1 if here else number + 1)
            old = list(map(lines.__getitem__, takewhile(shown.__contains__, numbers)))
            rows += _rows(old, split_lines(here.replacement) if here else old)
            number = numbers.stop
        old_count, new_count = (sum(row[0] != sign for row in rows) for sign in "+-")
        new_first = first + shift if new_count else first + shift - 1
        yield f"@@ -{first},{old_count} +{new_first},{new_count} @@\n"
        yield from (row if row.endswith("\n") else row + _NO_NEWLINE for row in rows)
        shift += new_count - old_count


def _rows(old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
    for tag, start, stop, new_start, new_stop in SequenceMatcher(None, old, new).get_opcodes():
        if tag == "equal":
            yield from (f" {line}" for line in old[start:stop])
        else:
            yield from (f"-{line}" for line in old[start:stop])
            yield from (f"+{line}" for line in new[new_start:new_stop])


def _heading(path: str) -> str:
    return f"diff --git {_name('a', path)} {_name('b', path)}\n"


def _name(side: str, path: str) -> str:
    """Quoted as git quotes, unless it is plain."""
    if re.fullmatch(r"[\w./@+-]+", path, re.ASCII):
        return f"{side}/{path}"
    data = path.encode(errors="backslashreplace")
    escaped = re.sub(rb'[^ -~]|["\\#]', lambda found: b"\\%03o" % found[0][0], data)
    return f'"{side}/{escaped.decode()}"'
