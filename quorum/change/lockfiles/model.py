"""What every lockfile is read into, and what comes of comparing two."""

from typing import Literal, NamedTuple

Span = tuple[int, int]
# Pairs of a label and a digest. The label is an algorithm, or a file's name if there are several.
Hashes = frozenset[tuple[str, str]]
# The label of each hash in a list that does not say which file it is of.
SOME_FILE = "file"


class Suspicion(NamedTuple):
    """A change to a lockfile that an ordinary bump does not make. `line` is 1-based."""

    rule: str
    line: int
    summary: str
    fix: str


class Source(NamedTuple):
    """Where a package comes from, without what a bump changes, such as the version or commit."""

    kind: Literal["default", "configured", "registry", "git", "url", "file", "directory", "scripts"]
    place: str = ""


DEFAULT = Source("default")
# npm leaves the URL out or spells it, for one and the same registry.
CONFIGURED = Source("configured")


class Package(NamedTuple):
    """One thing that a lockfile has the package manager fetch."""

    name: str
    version: str
    source: Source
    # Where its entry is in the text.
    span: Span
    hashes: Hashes = frozenset()
    # The package that is installed under `name`, if the entry declares another.
    alias: str = ""
    # What its URL really fetches, if that is not the package and version which the entry declares.
    archive: str = ""
    # Tells apart entries of one name and version, such as by the folder they are installed in.
    slot: str = ""
    # Tells apart downloads that are not alternatives, such as an index and the files it lists.
    role: str = ""
    # A new package is ordinary if an earlier one had any of these, whatever its own source.
    vouchers: tuple[Source, ...] = ()
    # Text of the entry that shows the source, where the source's place is not spelled in it.
    spelling: str = ""
