"""Chooses the lines that answer a read or a search, within a number of bytes."""

from collections.abc import Container, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from quorum.change.model import Hunk, Line
from quorum.evidence.head import Head
from quorum.evidence.listing import clip, line_size, list_hunks, visible
from quorum.evidence.lookups.corpus import SearchHit, are_capped
from quorum.evidence.source import Source
from quorum.providers.size import text_size

_LONGEST_HIT = 240
_HITS_PER_FILE_WHEN_MANY = 4
_LINES_AROUND_LOOSE_CODE = 5
_FILES_NAMED = 15
_ROOM_FOR_NOTES = 700
_CUT_NOTE_BYTES = 60


class Excerpt(NamedTuple):
    """Lines of one file, and the definitions among them that did not fit whole."""

    source: Source
    hunks: tuple[Hunk, ...]
    cut: Sequence[range]

    def listing(self) -> str:
        spans = ", ".join(f"{each.start} to {each.stop - 1}" for each in self.cut)
        note = f"\nCut short: only part of lines {spans} is shown." if self.cut else ""
        return self.source.listing(self.hunks) + note

    def shows(self, hit: SearchHit) -> bool:
        numbers = {line.new for hunk in self.hunks for line in hunk if line.kind != "-"}
        return hit.number in numbers and self.source.texts[hit.number] == hit.text


def read_lines(source: Source, first: int, last: int, budget: int) -> tuple[list[int], int | None]:
    """The numbers to show, and the first that did not fit. A definition is not cut in two."""
    if definition := source.outline.definition(last):
        last = definition[-1]
    # The line after the end is where lines removed from the end stood.
    known = sorted({*source.texts, source.length + 1})
    if last >= source.length:
        last += 1
    wanted = [n for n in known if first <= n <= last]
    shown = fitting(source, wanted, budget)
    if len(shown) == len(wanted):
        return shown, None
    resume = wanted[len(shown)]
    definition = source.outline.definition(resume)
    if definition and definition.start > first:
        resume = definition.start
    return [number for number in shown if number < resume], resume


def fitting(source: Source, numbers: Iterable[int], budget: int) -> list[int]:
    """The first of `numbers`, as far as they fit."""
    taken = []
    for number in numbers:
        budget -= sum(map(line_size, source.lines_at(number)))
        if budget < 0:
            break
        taken.append(number)
    return taken


def in_definitions(
    head: Head,
    places: Sequence[tuple[str, int]],
    budget: int,
    known: Container[tuple[str, int]] = (),
) -> list[Excerpt]:
    """Each place inside its definition, without the lines that are `known` already.

    A long definition is trimmed to the lines around the place.
    """
    head.load(path for path, _ in places)
    budget -= _CUT_NOTE_BYTES * len(places)
    numbers: dict[str, set[int]] = {}
    cut: dict[str, list[range]] = {}
    for done, (path, number) in enumerate(places):
        if source := head.source(path):
            if path not in numbers:
                budget -= text_size(source.listing(())) + 1
            shown = numbers.setdefault(path, set())
            unseen = (each for each in _outward(source, number) if (path, each) not in known)
            wanted = [each for each in unseen if each not in shown]
            taken = fitting(source, wanted, budget // (len(places) - done))
            budget -= sum(line_size(line) for each in taken for line in source.lines_at(each))
            shown.update(taken)
            if len(taken) < len(wanted):
                cut.setdefault(path, []).append(_around(source, number))
    sources = (head.source(path) for path, shown in numbers.items() if shown)
    return [
        Excerpt(each, each.excerpt(numbers[each.path]), list(dict.fromkeys(cut.get(each.path, ()))))
        for each in sources
        if each
    ]


def list_hits(hits: Sequence[SearchHit], budget: int) -> str:
    """Every hit if they fit, and otherwise a few from each file, as far as those do."""
    files = [list(group) for _, group in groupby(hits, key=lambda hit: hit.path)]
    whole = "\n".join(map(_file_listing, files))
    if text_size(whole) <= budget and not are_capped(hits):
        return whole
    listings = []
    room = budget - _ROOM_FOR_NOTES
    most = max(_HITS_PER_FILE_WHEN_MANY, room // _LONGEST_HIT // len(files))
    for group in files:
        listing = _file_listing(group[:most])
        room -= text_size(listing) + 1
        if room < 0:
            break
        listings.append(listing)
    note = "Cut short: more lines match. Narrow the pattern or the path."
    if others := [group[0].path for group in files[len(listings) :]]:
        named = visible(", ".join(others[:_FILES_NAMED]))[: _ROOM_FOR_NOTES - 150]
        note += f" Not shown: {len(others)} files or more, among them {named}"
    return "\n".join([*listings, note])


def _file_listing(hits: Sequence[SearchHit]) -> str:
    lines = (clip(Line(" ", h.number, h.number, h.text), h.column, _LONGEST_HIT) for h in hits)
    return "\n".join([visible(f"=== {hits[0].path}"), *list_hunks([tuple(lines)])])


def _around(source: Source, number: int) -> range:
    first = max(number - _LINES_AROUND_LOOSE_CODE, 1)
    return source.outline.definition(number) or range(first, number + _LINES_AROUND_LOOSE_CODE + 1)


def _outward(source: Source, number: int) -> list[int]:
    """A line, the headers above it, then the rest of its definition, the nearest first."""
    around = _around(source, number)
    # What follows a line says more about it than what comes before.
    nearest = sorted(around, key=lambda each: max(each - number, 2 * (number - each)))
    ordered = dict.fromkeys([number, *source.outline.headers(number), *nearest])
    return [each for each in ordered if source.texts.get(each, "").strip()]
