"""Places a saved finding in this change, also among the lines added since it was saved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from quorum.change.model import Line
from quorum.evidence.outline import called_names
from quorum.languages.table import language_of
from quorum.review.diff_index import Anchor, DiffIndex, is_telling
from quorum.review.finder.locate import Locator
from quorum.review.history.align import align, best_run, compare_trail
from quorum.review.history.past import Past
from quorum.review.history.trail import ALIKE, Trail, VersionLines, similarity

NEIGHBOURS_OF_A_MOVE = 2
"""With so many of its neighbours, a line has not just been written again elsewhere."""

# A bracket after one of these is no call.
_KEYWORDS = {"if", "elif", "for", "while", "switch", "catch", "return", "and", "or", "not", "in"}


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


@dataclass(frozen=True, slots=True)
class MoveSearch:
    """The search for one finding, whose cited lines read `text`."""

    locator: Locator
    past: Past
    trail: Trail
    text: str
    successor: str | None
    """The changed file that its file has become."""
    here: FileAnchor | None
    """Where the diff of that file puts it. This place is never found again."""

    @property
    def knows_old_head(self) -> bool:
        """If not, every line of the change may be new."""
        return self.past.texts(self.trail.head) is not None

    def repeats(self) -> list[tuple[int, FileAnchor]]:
        """Lines that read like the cited ones, by how many of their neighbours do too."""
        cited, length = self.trail.cited_keys, self.trail.length
        found = []
        for path, version, positions in self._new_lines():
            for at in (at for at in positions if version.keys[at : at + length] == cited):
                if place := self._new_place(path, range(at, at + length)):
                    found.append((shared_neighbours(self.trail, version, at), place))
        return sorted(found, key=lambda pair: -pair[0])

    def most_alike(self, taken: Sequence[FileAnchor]) -> list[FileAnchor]:
        """For lines that were moved and edited at once."""
        scored = []
        for path, version, positions in self._new_lines():
            if positions and (self.knows_old_head or path == self.successor):
                run = best_run(positions, self.trail.length, self.text, version)
                scored.append((similarity(self.text, version.text(run)), path, run))
        for score, path, run in sorted(scored, key=lambda each: -each[0]):
            place = self._new_place(path, run) if score >= ALIKE else None
            if place and not any(map(place.overlaps, taken)):
                return [place]
        return []

    def same_calls(self) -> FileAnchor | None:
        """A short line shares few words with itself once a name in it has changed."""
        calls = set(called_names(self.text)) - _KEYWORDS
        is_still_here = calls.issubset(called_names(self.here.text if self.here else ""))
        if is_still_here or not self.knows_old_head:
            return None
        scored = [
            (similarity(self.text, version.texts[at]), path, at)
            for path, version, positions in self._new_lines()
            if language_of(path) == language_of(self.trail.path)
            for at in positions
            if calls.issubset(called_names(version.texts[at]))
        ]
        for _, path, at in sorted(scored, key=lambda each: -each[0]):
            if place := self._new_place(path, [at]):
                return place
        return None

    def among_neighbours(self) -> list[FileAnchor]:
        """Where the code around the lines has moved to, whatever became of the lines themselves."""
        if not self.knows_old_head:
            return []
        trail = self.trail
        neighbours = set(trail.keys) - set(trail.cited_keys)
        cited = range(trail.offset, trail.offset + trail.length)
        for path, version, positions in self._new_lines():
            moved = [at for at in positions if version.keys[at] in neighbours]
            telling = {version.keys[at] for at in moved if is_telling(version.texts[at])}
            if len(telling) < NEIGHBOURS_OF_A_MOVE:
                continue
            found = align(compare_trail(trail, version, moved), cited, self.text, version)
            wanted = found.positions
            if trail.is_removed:
                # The flaw is where the lines are still missing.
                is_missing = not found.is_exact and found.stood_at is not None
                wanted = [min(found.stood_at or 0, len(version.keys) - 1)] if is_missing else []
            if place := self._new_place(path, wanted):
                return [place]
        return []

    def _new_place(self, path: str, positions: Sequence[int]) -> FileAnchor | None:
        place = anchor_at(self.locator, self.trail, path, positions)
        is_new = place and place.is_changed and not (self.here and place.overlaps(self.here))
        return place if is_new else None

    def _new_lines(self) -> Iterator[tuple[str, VersionLines, list[int]]]:
        """Each changed file, with the positions of the lines that the trail's head lacked."""
        trail = self.trail
        for path in self.past.touched_since(trail.head):
            old_path = trail.path if path == self.successor and not trail.is_removed else path
            positions = list(self.past.new_lines(trail.head, old_path, path))
            yield path, self.locator.version(path, False), positions


def shared_neighbours(trail: Trail, version: VersionLines, position: int) -> int:
    """How far, above and below together, the lines go on as they did around the trail."""
    count = 0
    for start, step in ((-1, -1), (trail.length, 1)):
        old, new = trail.offset + start, position + start
        while 0 <= old < len(trail.keys) and 0 <= new < len(version.keys):
            if trail.keys[old] != version.keys[new]:
                break
            count, old, new = count + 1, old + step, new + step
    return count
