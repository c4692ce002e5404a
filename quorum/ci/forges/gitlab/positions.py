"""Where in GitLab's own diff a discussion can stand.

An added or a removed line is named on its own side only, and an unchanged one on both.
"""

from collections.abc import Iterator

from quorum.change.model import Line
from quorum.ci.forges.gitlab.records import DiffRefs, FileDiff
from quorum.ci.forges.line_comments import hunks_in
from quorum.review.finding import Finding

Position = dict[str, object]


def positions(finding: Finding, refs: DiffRefs, file: FileDiff) -> Iterator[Position]:
    """The best first: the finding's line, and then its file."""
    if finding.removed:
        on_line = _position_of_removal(finding, refs, file)
    else:
        on_line = position_of_line(finding.line, refs, file)
    if on_line:
        yield on_line
    yield _position("file", refs, file)


def position_of_line(number: int, refs: DiffRefs, file: FileDiff) -> Position | None:
    """For a line of the head. None if the diff does not show it."""
    lines = _lines(file)
    line = next((each for each in lines if each.kind != "-" and each.new == number), None)
    if line and line.kind == " ":
        return _position("text", refs, file, old_line=line.old, new_line=number)
    # GitLab leaves a large diff out of the list, and most findings are on added lines.
    return _position("text", refs, file, new_line=number) if line or not lines else None


def _position_of_removal(finding: Finding, refs: DiffRefs, file: FileDiff) -> Position | None:
    first = finding.evidence.split("\n")[0].strip()
    line = min(
        (each for each in _lines(file) if each.kind == "-"),
        key=lambda each: (each.text.strip() != first, abs(each.new - finding.line)),
        default=None,
    )
    return _position("text", refs, file, old_line=line.old) if line else None


def _position(kind: str, refs: DiffRefs, file: FileDiff, **numbers: int) -> Position:
    paths = {"old_path": file.old_path, "new_path": file.new_path}
    return {**refs.model_dump(), **paths, "position_type": kind, **numbers}


def _lines(file: FileDiff) -> list[Line]:
    return [line for hunk in hunks_in(file.diff) for line in hunk]
