"""A verified patch as one run of replaced lines, which is all that a forge applies in one click."""

import hashlib
import re
from dataclasses import dataclass
from itertools import product

from quorum.reports import escape
from quorum.review.finding import Finding, Patch
from quorum.review.unified import split_lines


@dataclass(frozen=True, slots=True)
class Suggestion:
    """`new` takes the place of `old`, which begins at `line`. Each line has its own ending."""

    finding: Finding
    file: str
    line: int
    old: tuple[str, ...]
    new: tuple[str, ...]

    @property
    def end_line(self) -> int:
        return self.line + len(self.old) - 1

    @property
    def digest(self) -> str:
        """Stays the same when the lines only move."""
        return hashlib.sha256(ascii((self.file, self.old, self.new)).encode()).hexdigest()[:16]

    @property
    def code(self) -> str:
        """What a block of Markdown can carry of `new`: its lines, without their own endings."""
        return "\n".join(line.removesuffix("\n").removesuffix("\r") for line in self.new)

    def block(self, tag: str) -> str:
        longest = max(map(len, re.findall("`+", self.code)), default=0)
        fence = "`" * max(3, longest + 1)
        return f"{fence}{tag}\n{self.code}\n{fence}"


def as_suggestion(finding: Finding, patch: Patch) -> Suggestion | None:
    """None unless the patch is one hunk, and people can see every character that it writes."""
    headers = list(re.finditer(r"^@@ -(\d+).*\n", patch.diff, re.MULTILINE))
    if len(headers) != 1:
        return None
    rows = _rows(patch.diff[headers[0].end() :])
    changed = [index for index, row in enumerate(rows) if not row.startswith(" ")]
    if not changed:
        return None
    # Unchanged lines join the changed ones only where those alone cannot be suggested.
    starts = range(changed[0], -1, -1)
    stops = range(changed[-1] + 1, len(rows) + 1)
    shortest_first = sorted(product(starts, stops), key=lambda span: span[1] - span[0])
    for start, stop in shortest_first:
        old = tuple(row[1:] for row in rows[start:stop] if not row.startswith("+"))
        new = tuple(row[1:] for row in rows[start:stop] if not row.startswith("-"))
        # A comment needs a line to stand on, and forges differ on a block that is empty or has
        # a blank line at either end.
        if old and new and new[0].strip() and new[-1].strip():
            found = Suggestion(finding, patch.edits[0].file, int(headers[0][1]) + start, old, new)
            return found if escape.inline(found.code) == found.code else None
    return None


def _rows(hunk: str) -> list[str]:
    rows: list[str] = []
    for row in split_lines(hunk):
        if row.startswith("\\"):  # No newline at end of file
            rows[-1] = rows[-1].removesuffix("\n")
        else:
            rows.append(row)
    return rows
