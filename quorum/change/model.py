"""What changed, as plain values."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import chain
from typing import Literal, NamedTuple, Protocol

from quorum.change.lockfiles import Suspicion

MAX_FILE_BYTES = 1 << 20


class Line(NamedTuple):
    """One line of a hunk, without its line ending.

    Both numbers are always set. On the side that lacks the line, the number is that of the next
    line there, which is where a removed line stood.
    """

    kind: Literal["+", "-", " "]
    old: int
    new: int
    text: str

    @property
    def number(self) -> int:
        """Its number on the side that has it: before the change if it was removed."""
        return self.old if self.kind == "-" else self.new

    @property
    def unmarked_text(self) -> str:
        """Without the file's byte order mark, which `text` keeps because ids rest on it."""
        return self.text.removeprefix("\ufeff") if self.number == 1 else self.text


Hunk = tuple[Line, ...]

Content = Literal[
    "text",
    "mixed",  # mostly not text, and of no known format: what is text in it is read
    "media",  # an image, a recording or a font
    "binary",  # an archive or data
    "executable",  # compiled code, or an archive of it
    "symlink",
    "submodule",
    "lfs",
    "lockfile",  # checked, and shown only where the check found something
    "hidden",  # it may be source, and its content cannot be had or shown
    "oversized",
]
READABLE: tuple[Content, ...] = ("text", "mixed")

EXECUTABLE_MODE = "100755"
SYMLINK_MODE = "120000"
SUBMODULE_MODE = "160000"
LINK_MODES: dict[str | None, Content] = {SYMLINK_MODE: "symlink", SUBMODULE_MODE: "submodule"}


class Entry(NamedTuple):
    """A file in a tree."""

    path: str
    mode: str
    blob: str
    target: str = ""
    """Set when `path` leads through a link: the path of the file that it reaches."""


Pair = tuple[Entry | None, Entry | None]
"""A file before and after a change."""


class Strength(IntEnum):
    """How closely a file is reviewed."""

    SKIPPED = 0
    SUMMARISED = 1
    PROSE = 2
    CODE = 3


class Treatment(NamedTuple):
    """How one version of a file is reviewed."""

    content: Content
    strength: Strength = Strength.SKIPPED
    languages: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class FileChange:
    path: str
    """The path after the change, or the one that a deleted file had."""
    old_path: str
    """Differs from `path` only for a rename, or for a file added as a copy."""
    status: Literal["added", "modified", "deleted", "renamed"]
    hunks: tuple[Hunk, ...] = ()
    """In order. A series of patches keeps the numbers of each patch, so they can repeat.

    A version that is not readable is one line that describes it.
    """
    content: Content = "text"
    old_mode: str | None = None
    new_mode: str | None = None
    before: Treatment | None = None
    """None where the hunks rest on no earlier version."""
    after: Treatment | None = None
    note: str = ""
    """What the hunks leave unsaid, or why there are none."""

    def lines(self) -> Iterator[Line]:
        return chain.from_iterable(self.hunks)

    def changed_lines(self) -> Iterator[Line]:
        return (line for line in self.lines() if line.kind != " ")


class Tree(Protocol):
    """The regular files of one commit, or of the index, read as git objects."""

    def paths(self) -> Sequence[str]: ...

    def read(self, paths: Collection[str], limit: int = MAX_FILE_BYTES) -> Mapping[str, str]:
        """The text of each path that is a text file of at most `limit` bytes, in one batch.

        A batch holds at most 128 MiB, smallest files first.
        `text.split("\\n")[n - 1]` is the `text` of the `Line` numbered n.
        """
        return dict(self.stream(paths, limit))

    def stream(self, paths: Collection[str], limit: int) -> Iterator[tuple[str, str]]:
        """What `read` gives, file by file, so that git unpacks one while the last is used."""

    def sizes(self, paths: Collection[str]) -> Mapping[str, int]:
        """The size of each path whose content can be had. What is missing is fetched at once."""

    def stored(self, path: str) -> bytes | None:
        """The exact bytes of a file that `read` has given. Nothing in them is masked."""


class Commits(Protocol):
    """The other commits of the repository that a change comes from."""

    def tree(self, commit: str) -> Tree | None:
        """None when the commit can no longer be had."""

    def is_ancestor(self, commit: str, head: str) -> bool: ...


@dataclass(frozen=True, slots=True)
class Change:
    """A set of changed files. A piped diff has no trees and no commits."""

    files: tuple[FileChange, ...]
    before: Tree | None = None
    after: Tree | None = None
    base: str | None = None
    head: str | None = None
    commits: Commits | None = None
    name: str | None = None
    """What stays the same from push to push, such as its branch, where that is known."""
    flags: tuple["ChangeFlag", ...] = ()
    """What was noticed while it was read."""


class ChangeFlag(NamedTuple):
    """Something for a person to look at, on its way to becoming a `Flag` of the result."""

    kind: str
    file: str
    detail: str
    line: int | None = None


class Skipped(NamedTuple):
    file: str
    reason: str
    gap: Literal["hidden-source", "limit-exceeded"] | None = None
    """Set when leaving the file out makes the review incomplete."""


class Selection(NamedTuple):
    """Each changed file is in exactly one of `files` and `skipped`."""

    files: tuple[FileChange, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    flags: tuple[ChangeFlag, ...] = ()
    listed: tuple[FileChange, ...] = ()
    """Skipped files that the models are told of, or shown a few lines of."""
    suspicions: tuple[tuple[str, Suspicion], ...] = ()
    """What the check of the lockfiles found, with the path of each."""
