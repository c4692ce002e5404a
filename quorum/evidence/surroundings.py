"""Shows changed lines inside the definitions that hold them, with their file's imports."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import filterfalse, groupby
from typing import NamedTuple

from quorum.change.model import FileChange, Line
from quorum.evidence.listing import line_size
from quorum.evidence.source import Source, depth

# Lines are added in the order of their distance from the change. Headers and imports count as
# being this far from it.
_HEADER_DISTANCE = 0
_IMPORT_DISTANCE = 15
_FARTHEST = 100


class Shown(NamedTuple):
    """Hunks of a file, and those of their lines whose surroundings matter."""

    file: FileChange
    source: Source
    focus: Sequence[Line]
    headers_only: bool = False
    """For a piece of a file, whose neighbours show the rest."""


def surround(shown: Sequence[Shown], budget: int) -> list[FileChange]:
    """Adds at most `budget` bytes in all, the lines nearest to the focus first."""
    wanted = [
        (distance, position, number)
        for position, each in enumerate(shown)
        for number, distance in _distances(each).items()
    ]
    chosen: list[list[int]] = [[] for _ in shown]
    for _, position, number in sorted(wanted):
        budget -= sum(map(line_size, shown[position].source.lines_at(number)))
        if budget < 0:
            break
        chosen[position].append(number)
    return [_with_lines(each, numbers) for each, numbers in zip(shown, chosen, strict=True)]


def numbers_at(source: Source, lines: Iterable[Line]) -> list[int]:
    """Where lines are in the head. One that was removed counts as the code on either side."""
    numbers: set[int] = set()
    non_blank = (line for line in lines if line.text.strip())
    for (is_removed, number), same in groupby(non_blank, lambda line: (line.kind == "-", line.new)):
        # Of several removed together, the least indented shows what they belonged to.
        numbers.update(source.beside_removal(min(same, key=_indent)) if is_removed else [number])
    return sorted(numbers)


def _indent(line: Line) -> int:
    return depth(line.text)


def _with_lines(shown: Shown, numbers: Sequence[int]) -> FileChange:
    if not numbers:
        return shown.file
    return replace(shown.file, hunks=shown.source.excerpt(numbers, beside=shown.file.lines()))


def _distances(shown: Shown) -> dict[int, int]:
    """The non-blank lines that belong with the focus and are not shown yet."""
    source = shown.source
    present = {line.new for line in shown.file.lines() if line.kind != "-"}
    if not source.is_whole or len(present) >= source.length:
        return {}
    distances: dict[int, int] = {}
    for number, distance in _candidates(shown, present):
        if number not in present and source.texts.get(number, "").strip():
            distances[number] = min(distance, distances.get(number, distance))
    return distances


def _candidates(shown: Shown, present: set[int]) -> Iterator[tuple[int, int]]:
    source, outline = shown.source, shown.source.outline
    focus = numbers_at(source, shown.focus)
    imports = set(outline.imports)
    for number in _ends_of_runs(focus):
        yield from ((header, _HEADER_DISTANCE) for header in outline.headers(number))
        if not shown.headers_only and number not in imports:
            around = outline.definition(number) or source.nearby(number)
            for each in filterfalse(present.__contains__, around):
                if (distance := abs(each - number)) <= _FARTHEST:
                    yield each, distance
    if focus:
        yield from ((number, _IMPORT_DISTANCE) for number in imports)


def _ends_of_runs(numbers: Sequence[int]) -> list[int]:
    """Whatever surrounds a run of lines surrounds one of its ends."""
    members = set(numbers)
    return [each for each in numbers if each - 1 not in members or each + 1 not in members]
