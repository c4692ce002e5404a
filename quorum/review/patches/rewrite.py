"""Fits a model's lines among the comments that were set apart, which it has not seen."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby, pairwise, takewhile

from quorum.review.patches.errors import NoPatchError
from quorum.review.patches.parsers import has_same_code

_DOCSTRING = r"""\s*[rRuU]?["']"""


class Rewrite:
    """The lines that a patch removes from a file and adds to it. `seen` is `texts`, blanked."""

    def __init__(self, name: str, texts: Sequence[str], seen: Sequence[str]) -> None:
        self.removed: set[int] = set()
        self.added: dict[int, list[str]] = {}
        """By the number of the line that they go above."""
        self._name, self._texts, self._seen = name, texts, seen
        self._written: dict[range, list[str]] = {}
        """What the model wrote for each span of lines."""

    def replace(self, span: range, after: list[str]) -> None:
        if any(span.start < other.stop and other.start < span.stop for other in self._written):
            raise NoPatchError(f"Two edits share a line of {self._name}.")
        self._written[span] = after
        matcher = SequenceMatcher(None, list(self._matchable(span)), after)
        for tag, i, j, new_i, new_j in matcher.get_opcodes():
            if tag != "equal":
                self._exchange(range(span.start + i, span.start + j), after[new_i:new_j])

    def is_as_written(self, path: str, masked: Sequence[str]) -> bool:
        """Whether the comments that were put back have left the model's code as it was."""
        spans = sorted(self._written, key=lambda span: -span.start)
        if all(self._seen[n - 1] == self._texts[n - 1] for span in spans for n in span):
            return True
        written = list(masked)
        for span in spans:
            written[span.start - 1 : span.stop - 1] = self._written[span]
        patched: list[str] = []
        for number, text in enumerate([*masked, ""], 1):
            patched += self.added.get(number, ())
            patched += [] if number in self.removed else [text]
        return has_same_code(path, written, patched)

    def _matchable(self, span: range) -> Iterator[str | None]:
        """None in and around a blanked comment, where a match would let new code into it."""
        for is_code, group in groupby(span, self._is_code):
            numbers = list(group)
            is_hidden = not is_code and self._hidden(numbers)
            yield from (None if is_hidden else self._seen[n - 1] for n in numbers)

    def _is_code(self, number: int) -> bool:
        return bool(self._seen[number - 1].strip())

    def _hidden(self, gap: Iterable[int]) -> list[int]:
        """Of lines that look blank to a model, those that hold a comment."""
        return [number for number in gap if self._texts[number - 1].strip()]

    def _exchange(self, numbers: range, new: list[str]) -> None:
        """Comments that were set apart stay as they are, on their own lines or after the code."""
        code = list(filter(self._is_code, numbers))
        if not code:
            if new:
                self.added.setdefault(self._place_from(numbers.start), []).extend(new)
            return
        between = [n for n in range(code[0], code[-1]) if not self._is_code(n)]
        written = [at for at, text in enumerate(new) if text.strip()]
        if len(code) == len(new):
            shares = [[text] for text in new]
        elif self._hidden(between) and len(written) >= len(code):
            starts = [0, *written[1 : len(code)], len(new)]
            shares = [new[start:stop] for start, stop in pairwise(starts)]
            for number, lines in zip(code, shares, strict=True):
                # Blank lines that the model wrote here stand for those that stay.
                while number + 1 in between and not lines[-1].strip():
                    lines.pop()
        else:
            shares = [*([] for _ in code[1:]), new]
            self.removed.update(set(between).difference(self._hidden(between)))
        for number, lines in zip(code, shares, strict=True):
            self.removed.add(number)
            self.added.setdefault(number, []).extend(self._with_comment(number, lines))

    def _place_from(self, start: int) -> int:
        """The line that new code goes above. A docstring stays first, and a comment whole."""
        gap = takewhile(lambda n: not self._is_code(n), range(start, len(self._seen) + 1))
        hidden = self._hidden(gap)
        if not hidden or start == 1:
            return start
        may_go_on = self._seen[start - 2].rstrip() != self._texts[start - 2].rstrip()
        is_docstring = re.match(_DOCSTRING, self._texts[hidden[0] - 1])
        return hidden[-1] + 1 if may_go_on or is_docstring else start

    def _with_comment(self, number: int, new: list[str]) -> list[str]:
        """Gives the lines that replace one the comment that ended it."""
        seen, stored = self._seen[number - 1].rstrip(), self._texts[number - 1].rstrip()
        if not stored.startswith(seen):
            raise NoPatchError(f"An edit touches masked or blanked text in {self._name}.")
        if not (comment := stored.removeprefix(seen)):
            return new
        if not new:
            return [seen.removesuffix(seen.lstrip()) + comment.lstrip()]
        return [*new[:-1], new[-1].rstrip() + comment]
