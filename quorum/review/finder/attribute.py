"""Decides which changed file a proposal is about, whatever path it gives."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

from quorum.evidence.gather import Evidence
from quorum.evidence.listing import visible
from quorum.review.asking.replies import Proposal
from quorum.review.diff_index import DiffIndex, is_telling
from quorum.review.planning.parts import Part

_DECORATION = re.compile(r"^[ab.]?/|:\d+(-\d+)?$")


class Attributor:
    """Finds the changed file that a proposal means. It needs neither git nor the parser."""

    def __init__(self, evidence: Evidence) -> None:
        self._files = {file.path: file for file in evidence.raw}
        self._spellings = {_spelling(file.old_path): file.path for file in evidence.raw}
        self._spellings |= {_spelling(file.path): file.path for file in evidence.raw}
        self._index = cache(lambda path: DiffIndex(self._files[path]))

    def attribute(self, proposal: Proposal, part: Part) -> Proposal | None:
        """The proposal with the path of a changed file. A quote counts for more than a path."""
        named = self._named(proposal.file)
        own = [file.path for file in part.files]
        # A named file may hold the quote outside its diff, so few others get to claim it.
        candidates = [named, *own] if named else [*own, *self._files]
        path = self._quoting(proposal.quote, candidates) or named
        if path is None and not proposal.file.strip() and len(own) == 1:
            path = own[0]
        if path:
            return proposal.model_copy(update={"file": path})
        return self._at_changed_step(proposal)

    def _at_changed_step(self, proposal: Proposal) -> Proposal | None:
        """The harm may lie in unchanged code, and its cause on a changed line of the trace."""
        for step in proposal.trace:
            path = self._named(step.file)
            if path and self._index(path).numbered("+", step.line, step.line):
                return proposal.model_copy(update={"file": path, "line": step.line, "quote": ""})
        return None

    def _quoting(self, quote: str, paths: Iterable[str]) -> str | None:
        if not is_telling(quote):
            return None
        return next((path for path in paths if self._index(path).holds(quote)), None)

    def _named(self, name: str) -> str | None:
        return self._known([name, undecorated(name)])

    def _known(self, names: Iterable[str]) -> str | None:
        for name in names:
            if path := name if name in self._files else self._spellings.get(_spelling(name)):
                return path
        return None


def undecorated(name: str) -> str:
    """A path without the prefix of a diff, or a line number."""
    return _DECORATION.sub("", name.strip())


def _spelling(path: str) -> str:
    return unicodedata.normalize("NFC", visible(path))
