"""Has git compare the readable versions of files, and pair those that were renamed and edited."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from quorum.change.diff import MAX_DIFF_BYTES, files_in, too_large
from quorum.change.model import Hunk
from quorum.change.repository import Repository, flat_trees, object_format_of
from quorum.change.versions import Version

_RENAME_LIMIT = 1000
_PATCH = ("--patch", "--text", "--unified=3", "--indent-heuristic")
_RENAMES = ("--find-renames", f"-l{_RENAME_LIMIT}")
# git weighs each deleted file against each added one. Beyond this many pairs, names go first.
_MOST_PAIRS_BY_CONTENT = 250_000
_STEPS_COMPARED = 6

Side = Mapping[int, Version | None]
"""The files by number. None stands for an empty one."""


class FileDiff(NamedTuple):
    """The difference between two files, which have different numbers if it is a rename."""

    origin: int
    number: int
    hunks: tuple[Hunk, ...]


def patches(repository: Repository, before: Side, after: Side) -> Iterator[FileDiff]:
    """Raises `ChangeTooLargeError` if all of them together are too large."""
    old_size, new_size = (sum(v.text_size for v in side.values() if v) for side in (before, after))
    if abs(new_size - old_size) > MAX_DIFF_BYTES:
        raise too_large()
    origins = _namesakes(before, after)
    numbers = {origin: number for number, origin in origins.items()}
    old = {numbers.get(number, number): _compared(each) for number, each in before.items()}
    new = {number: _compared(each) for number, each in after.items()}
    versions = [each for side in (before, after) for each in side.values() if each]
    if versions and old != new:
        object_format = object_format_of(versions[0].entry.blob)
        with flat_trees(repository, object_format, [old, new]) as (git, trees):
            diff = git.head(MAX_DIFF_BYTES + 1, "diff-tree", *_PATCH, *_RENAMES, *trees)
        for file in files_in(diff):
            number = int(file.path)
            yield FileDiff(origins.pop(number, int(file.old_path)), number, file.hunks)
    yield from (FileDiff(origin, number, ()) for number, origin in origins.items())


def _compared(version: Version | None) -> str | bytes:
    if version is None:
        return b""
    if version.description:
        return f"{version.description}\n".encode()
    return version.entry.blob if version.text is None else version.text


def _namesakes(before: Side, after: Side) -> dict[int, int]:
    """For an added file, the deleted one whose path ends alike, if no other's does."""
    deleted = {n: each.entry.path for n, each in before.items() if each and n not in after}
    added = {n: each.entry.path for n, each in after.items() if each and n not in before}
    origins: dict[int, int] = {}
    if len(deleted) * len(added) <= _MOST_PAIRS_BY_CONTENT:
        return origins
    for steps in range(1, _STEPS_COMPARED + 1):
        olds, news = _by_ending(deleted, steps), _by_ending(added, steps)
        for ending, (number, *others) in news.items():
            if len(olds[ending]) == 1 and not others:
                origins[number] = olds[ending][0]
                del added[number], deleted[origins[number]]
    return origins


def _by_ending(paths: Mapping[int, str], steps: int) -> dict[tuple[str, ...], list[int]]:
    numbers = defaultdict(list)
    for number, path in paths.items():
        numbers[tuple(path.split("/")[-steps:])].append(number)
    return numbers
