"""One file of the head, as a judge may see it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from quorum.change.model import FileChange, Hunk, Line
from quorum.evidence.comments import without_prose
from quorum.evidence.listing import GAP, clip, heading, line_size, list_hunks, visible
from quorum.evidence.outline import Outline
from quorum.evidence.syntax import survey
from quorum.languages.table import language_of

_NEARBY_LINES = 20
_LONGEST_LINE = 600
_REMOVED_BYTES = 2000
_DECORATOR_OPENINGS = ("@", "[", "#[")


class Source:
    """One file's lines by number. Without its `text`, only those of its `change` are known.

    `blanked` holds what is left of each line that gained prose, and is None where prose is shown.
    """

    def __init__(
        self,
        path: str,
        text: str | None,
        change: FileChange | None = None,
        blanked: Mapping[int, str] | None = None,
    ) -> None:
        self.path = path
        self.change = change
        self.is_whole = text is not None
        self._text = text if not text or text.endswith("\n") else f"{text}\n"
        self._hides_prose = blanked is not None
        self._in_hunks: dict[int, Line] = {}
        self._removed: dict[int, list[Line]] = defaultdict(list)
        for line in change.lines() if change else ():
            if line.kind == "-":
                self._removed[line.new].append(line)
            else:
                self._in_hunks[line.new] = line
        self.texts = dict(enumerate((self._text or "").split("\n")[:-1], 1))
        self.texts |= blanked or {}
        self.texts |= {number: line.text for number, line in self._in_hunks.items()}
        self.length = max(self.texts, default=0)

    @cached_property
    def outline(self) -> Outline:
        language = language_of(self.path)
        found = survey(self._text, language) if self._text and language else None
        return Outline(found.regions if found else ())

    @cached_property
    def code(self) -> dict[int, str]:
        """The lines that are not blank, without comments where prose is set apart."""
        texts: Iterable[tuple[int, str]] = sorted(self.texts.items())
        language = language_of(self.path)
        if self._hides_prose and self._text and language:
            lines = without_prose(self._text, language)
            texts = enumerate(lines, 1) if lines else texts
        return {number: text.rstrip() for number, text in texts if text.strip()}

    def known_lines(self) -> list[tuple[int, str]]:
        """Number and text. In a series of patches, a number can come more than once."""
        if self.is_whole or self.change is None:
            return sorted(self.texts.items())
        return [(line.new, line.text) for line in self.change.lines() if line.kind != "-"]

    def scope(self, number: int) -> list[int]:
        """The lines of code that go with one: its definition, or else the loose code near it."""
        if definition := self.outline.definition(number):
            return [each for each in definition if each in self.code]
        return [each for each in self.nearby(number) if not self.outline.definition(each)]

    def nearby(self, number: int) -> list[int]:
        """The lines of code on either side, counted so that no blank line or comment has a say."""
        numbers = self._code_numbers
        at = bisect_left(numbers, number)
        return numbers[max(at - _NEARBY_LINES, 0) : at + _NEARBY_LINES + 1]

    def beside_removal(self, line: Line) -> list[int]:
        """The lines of code between which a removed line stood, if it belonged with them."""
        at = bisect_left(self._code_numbers, line.new)
        above, below = self._code_numbers[max(at - 1, 0) : at], self._code_numbers[at : at + 1]
        before = self.outline.definition(above[0]) if above else None
        if before and before.stop <= line.new and depth(line.text) <= self._depth_of(before):
            above = []
        after = self.outline.definition(below[0]) if below else None
        # The next definition counts if the line was its decorator, or is all that can show
        # where an indented line stood.
        if after and after.start >= line.new and (above or not depth(line.text)):
            below = below if line.text.lstrip().startswith(_DECORATOR_OPENINGS) else []
        return [*above, *below]

    def _depth_of(self, definition: range) -> int:
        return depth(self.texts.get(definition.start, ""))

    def removed_before(self, number: int) -> list[Line]:
        return self._removed.get(number, [])

    def line(self, number: int) -> Line:
        """Cut to a readable length."""
        line = self._in_hunks.get(number) or Line(" ", number, number, self.texts[number])
        return clip(line, 0, _LONGEST_LINE)

    def lines_at(self, number: int) -> list[Line]:
        """A line, after the first of those that the change removed just above it."""
        every = self.removed_before(number)
        removed: list[Line] = []
        room = _REMOVED_BYTES
        for line in every:
            if room < 0:
                note = f"{GAP} and {len(every) - len(removed)} removed lines from here on"
                removed.append(line._replace(text=note))
                break
            removed.append(clip(line, 0, _LONGEST_LINE))
            room -= line_size(removed[-1])
        return [*removed, self.line(number)] if number in self.texts else removed

    def excerpt(self, numbers: Iterable[int], beside: Iterable[Line] = ()) -> tuple[Hunk, ...]:
        """These lines, joined with others that are shown already. None comes twice."""
        lines = list(beside)
        shown = {(line.kind == "-", line.number) for line in lines}
        for number in set(numbers):
            new = self.lines_at(number)
            lines += [line for line in new if (line.kind == "-", line.number) not in shown]
        lines.sort(key=lambda line: (line.new, line.kind != "-", line.old))
        hunks: list[list[Line]] = []
        following = 0
        for line in lines:
            skipped = range(following, line.new)
            if not hunks or any(self.texts.get(each, "?").strip() for each in skipped):
                hunks.append([])
            hunks[-1].append(line)
            following = line.new + (line.kind != "-")
        return tuple(map(tuple, hunks))

    def listing(self, hunks: Iterable[Hunk]) -> str:
        title = heading(self.change) if self.change else visible(f"=== {self.path}")
        return "\n".join([title, *list_hunks(hunks)])

    def whole_change(self) -> FileChange:
        """The change, with each stretch between its hunks as one more hunk."""
        assert self.change
        if not self.is_whole or not self.change.hunks:
            return self.change
        return replace(self.change, hunks=tuple(filter(None, self._filled(self.change.hunks))))

    def _filled(self, hunks: Iterable[Hunk]) -> Iterator[Hunk]:
        old = new = 1
        for hunk in hunks:
            yield self._unchanged(range(new, hunk[0].new), old - new)
            yield hunk
            last = hunk[-1]
            old, new = last.old + (last.kind != "+"), last.new + (last.kind != "-")
        yield self._unchanged(range(new, self.length + 1), old - new)

    def _unchanged(self, numbers: range, shift: int) -> Hunk:
        return tuple(Line(" ", number + shift, number, self.texts[number]) for number in numbers)

    @cached_property
    def _code_numbers(self) -> list[int]:
        return list(self.code)


def depth(text: str) -> int:
    return len(text) - len(text.lstrip())
