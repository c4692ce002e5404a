"""Which definition holds a line of a file."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

from quorum.evidence.syntax import Region

# Above this, a function that holds others is a module in all but name, and an inner one is taken.
_MOST_LINES = 150


class Outline:
    """The definitions and imports of one file. Empty in a language that has no grammar here."""

    def __init__(self, regions: Sequence[Region]) -> None:
        ordered = sorted(regions, key=lambda region: (region.first, -region.last))
        self.imports = [n for r in ordered if r.kind == "import" for n in _lines(r)]
        self._regions = [region for region in ordered if region.kind != "import"]
        self._class_lines = [region.named_at for region in ordered if region.kind == "class"]
        self._class_lines.sort()
        self._firsts = [region.first for region in self._regions]
        self._parents = list(_parents(self._regions))

    def definition(self, number: int) -> range | None:
        """The function around a line, or else its top-level statement, such as a route table."""
        enclosing = [
            region for region in self._enclosing(number) if not self._holds_a_class(region)
        ]
        small = [region for region in enclosing if len(_lines(region)) <= _MOST_LINES]
        functions = [region for region in enclosing if region.kind == "function"]
        if small:
            return _lines(small[0])
        return _lines(functions[-1]) if functions else None

    def headers(self, number: int) -> Iterator[int]:
        """The opening lines, with their decorators, of everything that holds a line."""
        for region in self._enclosing(number):
            yield from range(region.first, region.named_at + 1)

    def names(self) -> list[int]:
        """The lines that name a class, or a function that is inside no other."""
        numbers = []
        inside_until = 0
        for region in self._regions:
            if region.kind != "statement" and region.first > inside_until:
                numbers.append(region.named_at)
                inside_until = region.last if region.kind == "function" else inside_until
        return numbers

    def _enclosing(self, number: int) -> list[Region]:
        """The outermost first."""
        enclosing = []
        at = bisect_right(self._firsts, number) - 1
        while at >= 0:
            if number <= self._regions[at].last:
                enclosing.append(self._regions[at])
            at = self._parents[at]
        return enclosing[::-1]

    def _holds_a_class(self, region: Region) -> bool:
        lines = self._class_lines
        inside = bisect_right(lines, region.last) - bisect_left(lines, region.first)
        return region.kind != "function" and inside > 0


def called_names(line: str) -> list[str]:
    """The names before brackets: what a line calls or, in a header, what it defines."""
    return re.findall(r"\b(\w++) ?\(", line)


def _parents(regions: Sequence[Region]) -> Iterator[int]:
    """For each, the index of the nearest that is still open where it starts, or -1."""
    open_ones: list[int] = []
    for at, region in enumerate(regions):
        while open_ones and regions[open_ones[-1]].last < region.first:
            open_ones.pop()
        yield open_ones[-1] if open_ones else -1
        open_ones.append(at)


def _lines(region: Region) -> range:
    return range(region.first, region.last + 1)
