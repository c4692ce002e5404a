"""Finds where some lines of an old version of a file are in a new one."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from typing import NamedTuple

from quorum.review.history.trail import Trail, VersionLines, similarity

Opcodes = Sequence[tuple[str, int, int, int, int]]

# Comparing every repeated line is quadratic, so in a long file only the rarer ones are matched.
_MOST_PAIRS = 1_000_000
_SLACK_LINES = 10
_MOST_GROWTH = 5


class Alignment(NamedTuple):
    """What became of the lines, by positions in the new version."""

    positions: Sequence[int] = ()
    """The lines themselves, or what took their place. Empty when they were deleted."""
    is_exact: bool = False
    stood_at: int | None = None


def compare(old: Sequence[Hashable], new: Sequence[Hashable]) -> Opcodes:
    if old == new:
        return [("equal", 0, len(old), 0, len(new))]
    is_long = len(old) * len(new) > _MOST_PAIRS
    return SequenceMatcher(None, old, new, autojunk=is_long).get_opcodes()


def compare_trail(trail: Trail, new: VersionLines, among: Sequence[int] | None = None) -> Opcodes:
    """Compares the few saved lines with the stretch of `new` that holds the rarest of them.

    `among` limits the positions at which that line is looked for.
    """
    positions = range(len(new.keys)) if among is None else among
    counts = Counter(new.keys[at] for at in positions)
    surviving = [at for at, key in enumerate(trail.keys) if counts[key]]
    if not surviving:
        return []
    pivot = min(surviving, key=lambda at: (counts[trail.keys[at]], abs(at - trail.offset)))
    expected = new.position(trail.first) + pivot - trail.offset
    alike = (at for at in positions if new.keys[at] == trail.keys[pivot])
    start = min(alike, key=lambda at: abs(at - expected)) - pivot
    low, high = max(start - _SLACK_LINES, 0), start + len(trail.keys) + _SLACK_LINES
    opcodes = compare(trail.keys, new.keys[low:high])
    return [(tag, i1, i2, j1 + low, j2 + low) for tag, i1, i2, j1, j2 in opcodes]


def align(opcodes: Opcodes, cited: range, text: str, new: VersionLines) -> Alignment:
    """`cited` holds positions in the old version, and `text` is those lines."""
    kept: list[int] = []
    edited: list[int] = []
    stood_at = None
    for tag, old_start, old_stop, new_start, new_stop in opcodes:
        overlap = range(max(old_start, cited.start), min(old_stop, cited.stop))
        if not overlap:
            continue
        stood_at = new_start if stood_at is None else stood_at
        if tag == "equal":
            kept += [new_start + at - old_start for at in overlap]
        else:
            edited += range(new_start, new_stop)
    if len(kept) == len(cited):
        return Alignment(kept, is_exact=True)
    # A bracket that outlives its statement is not what was cited.
    worded = [at for at in kept if any(map(str.isalnum, new.texts[at]))]
    candidates = sorted([*worded, *edited])
    if not candidates:
        return Alignment(stood_at=stood_at)
    return Alignment(best_run(candidates, len(cited), text, new), stood_at=stood_at)


def best_run(positions: Sequence[int], length: int, text: str, new: VersionLines) -> range:
    """The consecutive positions that read most like `text`, which was `length` lines long."""

    def likeness(run: range) -> tuple[float, int]:
        return similarity(text, new.text(run)), -abs(len(run) - length)

    # Lines that a formatter has wrapped are most like all that they have become.
    lengths = sorted({1, *range(length, length + _MOST_GROWTH + 1)})
    return max(_runs(positions, lengths), key=likeness)


def _runs(positions: Sequence[int], lengths: Sequence[int]) -> Iterator[range]:
    """The stretches of consecutive positions of these lengths, or as near to them as can be."""
    members = set(positions)
    for first in positions:
        following = takewhile(members.__contains__, range(first, first + lengths[-1]))
        longest = len(list(following))
        yield from (range(first, first + min(length, longest)) for length in lengths)
