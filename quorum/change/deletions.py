"""Chooses the deleted files that are only named, so that removing a library costs little.

Deleted lines cannot run. They are read because one of them may have been a guard.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from quorum.change.model import FileChange, Tree

_MOST_BYTES_READ = 128 << 10


def only_named(files: Sequence[FileChange], head: Tree | None) -> list[FileChange]:
    """The largest deletions, without their lines, until the others are few enough to read.

    A folder that is gone counts as one, so its many small files do not crowd out a single guard.
    """
    deleted = [file for file in files if file.status == "deleted"]
    sizes = {file.path: sum(len(line.text) + 1 for line in file.lines()) for file in deleted}
    left = sum(sizes.values())
    named = [file for file in deleted if file.content == "oversized"]
    if left > _MOST_BYTES_READ:
        groups = _by_vanished_folder([file for file in deleted if file.hunks], head)
        for group in sorted(groups, key=lambda group: -sum(sizes[file.path] for file in group)):
            for file in sorted(group, key=lambda file: -sizes[file.path]):
                if left > _MOST_BYTES_READ:
                    left -= sizes[file.path]
                    named.append(file)
    return [replace(file, hunks=(), note="lines not shown") for file in named]


def _by_vanished_folder(files: Sequence[FileChange], head: Tree | None) -> list[list[FileChange]]:
    """A piped diff does not say which folders are gone."""
    if head is None:
        return [[file] for file in files]
    folders = {path.rpartition("/")[0] for path in head.paths()}
    remaining = {each for folder in folders for each in PurePosixPath(folder, "file").parents}
    groups = defaultdict(list)
    for file in files:
        path = PurePosixPath(file.path)
        gone = [folder for folder in path.parents[:-1] if folder not in remaining]
        groups[gone[-1] if gone else path].append(file)
    return list(groups.values())
