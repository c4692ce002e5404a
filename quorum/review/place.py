"""Lines of a changed file to which a saved finding has been followed."""

from collections.abc import Sequence
from dataclasses import dataclass

from quorum.change.model import Line
from quorum.review.diff_index import Anchor, DiffIndex
from quorum.review.locate import Locator
from quorum.review.trail import Trail


@dataclass(frozen=True, slots=True)
class FileAnchor:
    """An anchor, with the file that it is in."""

    index: DiffIndex
    anchor: Anchor

    @property
    def lines(self) -> list[Line]:
        return self.index.cited(self.anchor)

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)

    @property
    def is_changed(self) -> bool:
        return any(line.kind != " " for line in self.lines)

    def overlaps(self, other: "FileAnchor") -> bool:
        return self.index is other.index and self.anchor.overlaps(other.anchor)


def anchor_at(
    locator: Locator, trail: Trail, path: str, positions: Sequence[int], *, removed: bool = False
) -> FileAnchor | None:
    """None when those lines hold no code, or should be `removed` and are not."""
    numbers = locator.version(path, removed).numbers
    wanted = [numbers[at] for at in positions if at < len(numbers)]
    if not wanted:
        return None
    index = locator.index(path, prose=trail.prose)
    kinds = "-" if removed else "+ "
    rows = sorted(row for kind in kinds for row in index.numbered(kind, wanted[0], wanted[-1]))
    non_blank = [row for row in rows if index.squeezed[row]]
    if not non_blank:
        return None
    rows = [row for row in rows if non_blank[0] <= row <= non_blank[-1]]
    return FileAnchor(index, index.cite(rows, trail.column))
