"""Turns the replacements that a model proposes into exact edits of the head, or refuses them.

A model reads text that is masked, blanked and without its line endings. So a replacement is
matched in that text, and may change only what reads there as it is stored.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import count

from quorum.change.lockfiles import has_lockfile_name
from quorum.change.model import FileChange, Line
from quorum.evidence.credentials import MASK, mask
from quorum.evidence.flags import flags_of
from quorum.evidence.listing import visible
from quorum.review.asking.replies import Replacement
from quorum.review.finder.locate import Locator
from quorum.review.finding import Edit, Patch
from quorum.review.patches.errors import NoPatchError
from quorum.review.patches.parsers import still_parses
from quorum.review.patches.rewrite import Rewrite
from quorum.review.unified import patch_of, split_lines

MOST_REPLACEMENTS = 10

_MOST_DIFF_BYTES = 16_000
_BOM = "\ufeff"
_MARKERS = (MASK, "[redacted]", "[left out: ", "<U+", "\ufffd")
# A diff cannot be escaped, so it shows no line that a CI runner would obey in its log.
_LOG_COMMAND = re.compile(r"^\s*::[\w-]+( .*)?::|##[A-Za-z]*\[")
# A backslash may stand for a byte that is not UTF-8. git refuses the rest.
_UNUSABLE_PATH = re.compile(r"\\|(^|/)(\.\.?|\.git)(/|$)", re.IGNORECASE)


def exact_patch(replacements: Sequence[Replacement], locator: Locator) -> Patch:
    """Raises `NoPatchError`."""
    if len(replacements) > MOST_REPLACEMENTS:
        raise NoPatchError(f"The patch has more than {MOST_REPLACEMENTS} edits.")
    files: dict[str, _File] = {}
    for each in replacements:
        path = each.file.removeprefix("./")
        files[path] = files.get(path) or _File(path, locator)
        files[path].replace(_trimmed(each.old), _trimmed(each.new), each.line)
    edits = [edit for file in files.values() for edit in file.edits()]
    patch = patch_of(edits, {path: file.shown for path, file in files.items()})
    if len(patch.diff.encode()) > _MOST_DIFF_BYTES:
        raise NoPatchError(f"The patch is larger than {_MOST_DIFF_BYTES:,} bytes.")
    return patch


def applied(lines: Sequence[str], edits: Sequence[Edit]) -> str:
    """`lines` have their endings, and the edits of their file are in order."""
    patched = list(lines)
    for edit in reversed(edits):
        patched[edit.line - 1 : edit.end_line] = [edit.replacement]
    return "".join(patched)


class _File:
    """One file of the head, and the lines that a patch removes from it and adds to it."""

    def __init__(self, path: str, locator: Locator) -> None:
        self._path = path
        self._name = f"`{mask(path)[:200]}`"
        self._stored = split_lines(self._read(locator))
        self._texts = [re.sub(r"\r?\n", "", line) for line in self._stored]
        evidence = locator.evidence
        source, masked = evidence.head.source(path), evidence.raw_head.source(path)
        assert source
        assert masked
        if not 0 < source.length == len(self._stored):
            raise NoPatchError(f"{self._name} is not plain UTF-8 text.")
        self._bom = _BOM if self._texts[0].startswith(_BOM) else ""
        self._seen = [text for _, text in source.known_lines()]
        self._seen[0] = self._seen[0].removeprefix(self._bom)
        self.shown = {
            number: self._stored[number - 1]
            for number, text in enumerate(self._texts, 1)
            if text == masked.texts[number] and _is_inert(Line(" ", number, number, text))
        }
        """The lines that may stand in a diff."""
        self._texts[0] = self._texts[0].removeprefix(self._bom)
        self._masked = [text for _, text in masked.known_lines()]
        self._rewrite = Rewrite(self._name, self._texts, self._seen)
        self._removed, self._added = self._rewrite.removed, self._rewrite.added

    def _read(self, locator: Locator) -> str:
        path, tree = self._path, locator.change.after
        is_in_reach = (locator.looks_up or path in locator.files) and not has_lockfile_name(path)
        source = locator.evidence.head.source(path) if is_in_reach else None
        data = tree.stored(path) if tree and source and source.is_whole else None
        if data is None or _UNUSABLE_PATH.search(path):
            raise NoPatchError(f"{self._name} is not a file that a patch may edit.")
        try:
            return data.decode()
        except UnicodeDecodeError:
            raise NoPatchError(f"{self._name} is not plain UTF-8 text.") from None

    def replace(self, old: str, new: str, line: int) -> None:
        text = "".join(f"{each}\n" for each in self._seen)
        first, at, end = self._find(text, old, line)
        start, stop = text.rfind("\n", 0, at) + 1, text.index("\n", end)
        replaced = text[start:at] + new + text[end:stop]
        after = replaced.split("\n") if replaced.strip() else []
        span = range(first, first + text.count("\n", start, stop) + 1)
        self._rewrite.replace(span, after)

    def _find(self, text: str, old: str, line: int) -> tuple[int, int, int]:
        """The first line of `old`, and its start and end in `text`.

        A model sees only parts of the file, and no blank lines. So those need not match, and
        `line` chooses where the same text stands twice.
        """
        pattern = r"\s*\n".join(map(re.escape, re.split(r"\s*\n", old)))
        spans = [each.span(1) for each in re.finditer(f"(?=({pattern}))", text)] if old else []
        if not spans:
            raise NoPatchError(f"The text that an edit replaces is not in {self._name}.")
        ends = [each.start() for each in re.finditer("\n", text)]
        places = [(bisect_left(ends, at) + 1, at, end) for at, end in spans]
        chosen = [place for place in places if place[0] == line] or places
        if len(chosen) > 1:
            raise NoPatchError(
                f"The text that an edit replaces stands more than once in {self._name}, and the"
                " edit's line does not tell which is meant."
            )
        return chosen[0]

    def edits(self) -> list[Edit]:
        # New lines hang on the line above them, so that every edit replaces at least one.
        below = self._added.keys() - self._removed
        touched = self._removed | {n - 1 if n - 1 in self.shown else n for n in below}
        if self._bom and 1 in self._removed and not self._added.get(1):
            # The mark needs a line to stand on.
            touched.add(next(number for number in count(2) if number not in self._removed))
        self._check(touched)
        edits = [self._edit(run) for run in _runs(touched)]
        if edits and not still_parses(
            self._path, "".join(self._stored), applied(self._stored, edits)
        ):
            raise NoPatchError(f"{self._name} does not parse after the edit.")
        if edits and not self._rewrite.is_as_written(self._path, self._masked):
            raise NoPatchError(
                f"A comment that was set apart would end up inside the new code in {self._name}."
                " Edit one statement at a time, and keep each on one line."
            )
        return edits

    def _check(self, touched: set[int]) -> None:
        if not touched <= self.shown.keys():
            raise NoPatchError(f"An edit touches masked or blanked text in {self._name}.")
        # `git apply` takes a hunk without a line after it for one at the end of the file.
        if any(n < len(self._stored) and n + 1 not in self.shown for n in touched):
            raise NoPatchError(f"The line after an edit in {self._name} may not be shown.")
        texts = [text for _, added in sorted(self._added.items()) for text in added]
        new = "\n".join(texts)
        if mask(new) != new or any(marker in new for marker in _MARKERS):
            raise NoPatchError("An edit writes a credential, or the mark of masked text.")
        lines = tuple(Line("+", 2, 2, text) for text in texts)
        is_printable = all(text.expandtabs().isprintable() for text in texts)
        is_flagged = bool(flags_of([FileChange("", "", "modified", (lines,))]))
        if is_flagged or not is_printable or not all(map(_is_inert, lines)):
            raise NoPatchError("An edit writes invisible characters, or text that gives orders.")

    def _edit(self, run: range) -> Edit:
        nearest = self._stored[min(run.start, len(self._stored) - 1) - 1]
        ending = "\r\n" if nearest.endswith("\r\n") else "\n"
        lines = []
        for number in (*run, run.stop):
            lines += [text + ending for text in self._added.get(number, ())]
            if number in run and number not in self._removed:
                own = re.search(r"\r?\n", self._stored[number - 1])
                lines.append(self._texts[number - 1] + (own[0] if own else ending))
        text = self._bom * (run.start == 1) + "".join(lines)
        if not self._stored[run[-1] - 1].endswith("\n"):
            text = re.sub(r"\r?\n\Z", "", text)
        return Edit(file=self._path, line=run.start, end_line=run[-1], replacement=text)


def _is_inert(line: Line) -> bool:
    text = line.unmarked_text
    return visible(text) == text and not _LOG_COMMAND.search(text)


def _trimmed(text: str) -> str:
    """Models differ on whether the last line has its ending."""
    return text.replace("\r\n", "\n").strip("\n")


def _runs(numbers: set[int]) -> Iterator[range]:
    firsts = sorted(number for number in numbers if number - 1 not in numbers)
    stops = sorted(number + 1 for number in numbers if number + 1 not in numbers)
    return map(range, firsts, stops)
