"""Follows a saved finding to its code in this change, by the diff between the two heads.

Where the old head cannot be had, the few lines that the finding's trail holds stand in for it.
Whenever it is unclear which place is the finding's, all of them go before the panel.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from quorum.evidence.outline import called_names
from quorum.review.diff_index import is_telling
from quorum.review.finder.locate import Locator
from quorum.review.finding import occurrences
from quorum.review.history.align import Alignment, align, compare_trail
from quorum.review.history.model import SavedFinding
from quorum.review.history.moves import (
    NEIGHBOURS_OF_A_MOVE,
    FileAnchor,
    MoveSearch,
    anchor_at,
    shared_neighbours,
)
from quorum.review.history.past import Past
from quorum.review.history.trail import ALIKE, Trail, line_key, similarity

_MOST_MOVES = 3
_MOST_COPIES = 20


class Whereabouts(NamedTuple):
    """Where a finding's code is now."""

    places: Sequence[FileAnchor] = ()
    """The likeliest first."""
    copies: Sequence[FileAnchor] = ()
    """Other places to which the same lines have been added since."""
    is_intact: bool = False
    guess: FileAnchor | None = None
    """A line with the same calls. It does not show that the finding's code is in this change."""


class Follower:
    """Follows the findings of one profile. It runs git, so it belongs on the worker."""

    def __init__(self, locator: Locator, past: Past) -> None:
        self._locator = locator
        self._past = past
        self._files = locator.files

    def follow(self, saved: SavedFinding) -> Whereabouts:
        trail, text = saved.trail, saved.finding.evidence
        path = self._successor(trail)
        if not trail.length:
            index = self._locator.index(path, prose=trail.prose) if path else None
            return Whereabouts([FileAnchor(index, index.anchor("", trail.first))] if index else [])
        alignment = self._align(trail, text, path) if path else Alignment()
        here = self._in_place(trail, path, alignment) if path else None
        search = MoveSearch(self._locator, self._past, trail, text, path, here)
        if trail.is_removed:
            places = [here, *search.among_neighbours()] if here else self._bypass(search, alignment)
            return Whereabouts(places, is_intact=True)
        if here and alignment.is_exact:
            return self._with_copies(here, search, alignment.positions[0])
        return self._after_edit(search)

    def reappearance(self, saved: SavedFinding) -> FileAnchor | None:
        """The place of a finding that had ended, if its very lines are back in its file."""
        trail = saved.trail
        path = self._file_with_first_line(saved) if trail.length else None
        if path is None:
            return None
        alignment = self._align(trail, saved.finding.evidence, path)
        return self._in_place(trail, path, alignment) if alignment.is_exact else None

    def _file_with_first_line(self, saved: SavedFinding) -> str | None:
        """This spares fetching the old head of every finding that has stayed away."""
        trail, own = saved.trail, self._files.get(saved.finding.file)
        key = trail.cited_keys[0]
        if own and (trail.is_removed or own.status != "deleted"):
            version = self._locator.version(own.path, trail.is_removed)
            return own.path if key in version.keys else None
        has_left = saved.finding.file not in self._locator.evidence.head.all_paths
        return self._successor(trail) if has_left and key in self._changed_keys else None

    @cached_property
    def _changed_keys(self) -> set[int]:
        return {line_key(ln.text) for file in self._files.values() for ln in file.lines()}

    def revive(self, saved: SavedFinding) -> FileAnchor | None:
        """The place of a finding that was withdrawn, if it has the same id there."""
        trail, finding = saved.trail, saved.finding
        if finding.file not in self._files or not trail.length:
            return None
        index = self._locator.index(finding.file, prose=trail.prose)
        # The first of several cited lines may be an unchanged one.
        for kind in dict.fromkeys([trail.kind, " " if trail.length > 1 else trail.kind]):
            rows = occurrences(finding.profile, index, finding.id, trail.text, kind)
            if len(rows) == trail.occurrences:
                version = self._locator.version(finding.file, trail.is_removed)
                start = version.position(index.lines[rows[trail.occurrence]].number)
                cited = range(start, start + trail.length)
                return anchor_at(
                    self._locator, trail, finding.file, cited, removed=trail.is_removed
                )
        return None

    def _with_copies(self, here: FileAnchor, search: MoveSearch, position: int) -> Whereabouts:
        repeats = search.repeats() if search.knows_old_head else []
        # When functions swap places, a diff can pair a line with its twin in the other one.
        version = self._locator.version(here.index.file.path, False)
        fit = shared_neighbours(search.trail, version, position)
        better = [place for score, place in repeats if score > fit][:_MOST_MOVES]
        copies = [
            p for score, p in repeats if (score or is_telling(search.text)) and p not in better
        ]
        return Whereabouts([*better, here], copies[:_MOST_COPIES], is_intact=True)

    def _after_edit(self, search: MoveSearch) -> Whereabouts:
        repeats = search.repeats()
        elsewhere = [place for _, place in repeats]
        here = [search.here] if search.here else []
        guess = None
        if not any(similarity(search.text, place.text) >= ALIKE for place in here):
            is_moved_whole = repeats and repeats[0][0] >= NEIGHBOURS_OF_A_MOVE
            if is_moved_whole or (here and elsewhere and self._calls(here[0], elsewhere[0])):
                here = []  # They moved, and a call to them or other code is in their place.
            else:
                elsewhere += search.most_alike(taken=elsewhere)
                elsewhere = elsewhere or search.among_neighbours()
                guess = None if elsewhere else search.same_calls()
        copies = elsewhere[_MOST_MOVES:_MOST_COPIES] if search.knows_old_head else []
        return Whereabouts([*here, *elsewhere[:_MOST_MOVES]], copies, guess=guess)

    def _calls(self, caller: FileAnchor, place: FileAnchor) -> bool:
        """Whether some lines name the function that holds others."""
        source = self._locator.source(place.index)
        first = place.lines[0].new
        headers = list(source.outline.headers(first)) or [first - 1]
        named = {name for each in headers for name in called_names(source.texts.get(each, ""))}
        return not named.isdisjoint(called_names(caller.text))

    def _bypass(self, search: MoveSearch, alignment: Alignment) -> list[FileAnchor]:
        """A line that came into a function along with its restored guard, and may lead past it."""
        trail, path = search.trail, search.successor
        if path is None or not alignment.is_exact or not search.knows_old_head:
            return []
        index = self._locator.index(path, prose=trail.prose)
        restored = self._locator.version(path, True).numbers[alignment.positions[0]]
        number = next((ln.new for ln in index.lines if ln.kind == " " and ln.old == restored), 0)
        function = self._locator.source(index).outline.definition(number) or ()
        numbers = self._locator.version(path, False).numbers
        for at in self._past.new_lines(trail.head, path, path):
            place = anchor_at(self._locator, trail, path, [at]) if numbers[at] in function else None
            if place and place.is_changed:
                return [place]
        return []

    def _successor(self, trail: Trail) -> str | None:
        """The changed file that the trail's file has become."""
        if trail.is_removed:
            named = [file.path for file in self._files.values() if file.old_path == trail.path]
        else:
            present = [file for file in self._files.values() if file.status != "deleted"]
            named = [file.path for file in present if file.path == trail.path]
            named += [f.path for f in present if f.old_path in (trail.path, trail.base_path)]
        if named:
            return named[0]
        candidates = list(self._files) if trail.is_removed else self._past.touched_since(trail.head)
        old = None if trail.is_removed else self._past.version(trail.head, trail.path)
        keys, other_side = set(trail.keys), "+" if trail.is_removed else "-"

        def likeness(path: str) -> float:
            """By the trail's lines or, in a file that is new, by the old file's words."""
            texts = [line.text for line in self._files[path].lines() if line.kind != other_side]
            by_lines = len(keys.intersection(map(line_key, texts))) / (len(keys) + 1)
            if old is None or self._past.version(trail.head, path):
                return by_lines
            return max(by_lines, similarity(" ".join(old.texts), " ".join(texts)))

        best = max(candidates, key=likeness, default=None)
        return best if best and likeness(best) >= ALIKE else None

    def _align(self, trail: Trail, text: str, path: str) -> Alignment:
        new = self._locator.version(path, trail.is_removed)
        old = self._past.version(trail.base if trail.is_removed else trail.head, trail.path)
        start = old.position(trail.first) if old else 0
        if old and old.keys[start : start + 1] == [trail.keys[trail.offset]]:
            opcodes = self._past.opcodes(old, new)
        else:
            start, opcodes = trail.offset, compare_trail(trail, new)
        return align(opcodes, range(start, start + trail.length), text, new)

    def _in_place(self, trail: Trail, path: str, alignment: Alignment) -> FileAnchor | None:
        place = anchor_at(self._locator, trail, path, alignment.positions, removed=trail.is_removed)
        if place and (trail.kind != "+" or place.is_changed):
            return place
        if place and alignment.is_exact:
            # Its lines are the base's now, unless the diff has merely paired them differently.
            return place if place.index.is_in_diff(place.anchor.rows[0]) else None
        if trail.is_removed or alignment.stood_at is None:
            return None
        return self._removal_at(trail, path, alignment.stood_at)

    def _removal_at(self, trail: Trail, path: str, position: int) -> FileAnchor | None:
        """Deleting a flawed line does not bring back the sound one that it replaced."""
        index = self._locator.index(path, prose=trail.prose)
        numbers = self._locator.version(path, False).numbers
        above = numbers[position - 1] if position else 0
        below = numbers[position] if position < len(numbers) else math.inf
        removed = (row for row, line in enumerate(index.lines) if line.kind == "-")
        rows = [r for r in removed if above < index.lines[r].new <= below and index.squeezed[r]]
        return FileAnchor(index, index.cite(rows)) if rows else None
