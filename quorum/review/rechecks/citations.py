"""The code that a recheck points to, and whether a later head still has it."""

from collections.abc import Sequence
from contextlib import suppress

from quorum.errors import GitError
from quorum.evidence.head import Head
from quorum.evidence.lookups.readings import digest
from quorum.evidence.source import Source
from quorum.review.finder.locate import definitions
from quorum.review.history.model import Citation
from quorum.review.history.trail import line_key

HeadLines = Sequence[tuple[str, int]]
"""Paths and line numbers in the head."""


def cite(path: str, number: int, head: Head) -> Citation | None:
    """None when no judge would see code on that line."""
    source = head.source(path)
    if source is None or number not in source.code or not source.texts.get(number, "").strip():
        return None
    code = _code_around(source, number)
    return Citation(
        path=path,
        opening=digest(source.code[number]),
        exact=digest(code),
        content=digest(list(map(line_key, code))),
    )


def places_now(citations: Sequence[Citation], head: Head) -> HeadLines:
    """Where the cited code is. Empty if any of it has changed, gone or cannot be read."""
    with suppress(GitError):
        found = [_place_now(each, head) for each in citations]
        return [] if None in found else list(filter(None, found))
    return []


def _place_now(citation: Citation, head: Head) -> tuple[str, int] | None:
    source = head.source(citation.path)
    if source is None:
        return None
    alike = (number for number, text in source.code.items() if digest(text) == citation.opening)
    same = (number for number in alike if digest(_code_around(source, number)) == citation.exact)
    return next(((citation.path, number) for number in same), None)


def _code_around(source: Source, number: int) -> list[str]:
    return definitions(source, [number]) or [source.code[number]]
