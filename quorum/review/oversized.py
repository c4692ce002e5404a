"""Takes out the one huge file that would otherwise keep a whole change from being reviewed."""

from collections.abc import Callable
from dataclasses import replace

from quorum.change.exclusion import oversize_advice
from quorum.change.model import FileChange, Selection, Skipped
from quorum.providers.size import text_size
from quorum.review.plan import PART_BYTES

# What a line's number and sign usually take. `listing.line_size` gives an upper bound instead.
_USUAL_GUTTER_BYTES = 8


def without_oversized(selection: Selection, could_afford: Callable[[int], bool]) -> Selection:
    """While the change is over the limits, a file that alone takes half of them is a gap."""
    sizes = {file.path: _text_size(file) for file in selection.files}
    lines = {file.path: sum(map(len, file.hunks)) for file in selection.files}
    listed = {path: sizes[path] + _USUAL_GUTTER_BYTES * lines[path] for path in sizes}
    total = sum(listed.values())
    gaps = {}
    for path in sorted(listed, key=listed.__getitem__, reverse=True):
        if listed[path] <= PART_BYTES or could_afford(total) or could_afford(2 * listed[path]):
            break
        total -= listed[path]
        advice = oversize_advice(
            path, f"its diff of {sizes[path]:,} bytes is too large for the limits"
        )
        gaps[path] = Skipped(path, advice, "limit-exceeded")
    files = tuple(file for file in selection.files if file.path not in gaps)
    return replace(selection, files=files, skipped=(*selection.skipped, *gaps.values()))


def _text_size(file: FileChange) -> int:
    return sum(text_size(line.text) + 1 for line in file.lines())
