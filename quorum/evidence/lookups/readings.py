"""Records what a judge has read, so that a later run can tell whether it has changed.

Line numbers and blank lines are left out of every record: shifting code changes nothing.
"""

import hashlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass

from quorum.change.model import Hunk
from quorum.evidence.source import Source

_EDGE = "\n"
"""Stands for the start or the end of a file. No line reads like it."""


@dataclass(frozen=True, slots=True)
class Lookup:
    """What a model asks for. A field that does not apply to the `kind` is empty or 0."""

    kind: str
    query: str = ""
    path: str = ""
    start: int = 0
    end: int = 0


@dataclass(frozen=True, slots=True)
class Matches:
    """What a search or a list of files gave."""

    lookup: Lookup
    digest: str


@dataclass(frozen=True, slots=True)
class Passage:
    """Consecutive lines of a file."""

    path: str
    digest: str
    opening: str = ""
    """The digest of its first line. Empty when the passage is the whole file."""
    length: int = 0

    def stands_in(self, source: Source | None) -> bool:
        texts = _non_blank_texts(source)
        if not self.opening:
            return digest(texts) == self.digest
        texts = [_EDGE, *texts, _EDGE]
        starts = (at for at, text in enumerate(texts) if digest(text) == self.opening)
        return any(digest(texts[at : at + self.length]) == self.digest for at in starts)


Reading = Matches | Passage


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def whole_file(path: str, source: Source | None) -> Passage:
    return Passage(path, digest(_non_blank_texts(source)))


def passages(source: Source, hunks: Iterable[Hunk], *, margin: bool = False) -> list[Passage]:
    """With a `margin` of one line, code that is put just above or below them counts too."""
    non_blank = [number for number in sorted(source.texts) if source.texts[number].strip()]
    padded = [_EDGE, *_non_blank_texts(source), _EDGE]
    found = []
    for hunk in hunks:
        if numbers := [line.new for line in hunk if line.kind != "-"]:
            start = bisect_left(non_blank, min(numbers)) + 1 - margin
            stop = bisect_right(non_blank, max(numbers)) + 1 + margin
            texts = padded[start:stop]
            # After an edit of these lines, their twin would pass for them.
            if margin and _stands_twice(texts, padded):
                return [whole_file(source.path, source)]
            if texts:
                found.append(Passage(source.path, digest(texts), digest(texts[0]), len(texts)))
    return found


def _stands_twice(texts: list[str], among: list[str]) -> bool:
    part, whole = "\n".join(["", *texts, ""]), "\n".join(["", *among, ""])
    return whole.find(part) != whole.rfind(part)


def _non_blank_texts(source: Source | None) -> list[str]:
    texts = (text.rstrip() for _, text in sorted(source.texts.items())) if source else ()
    return list(filter(None, texts))
