"""Look-ups in a head of which a few files are edited, without reading all the others again."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

from quorum.evidence.head import Head
from quorum.evidence.lookups.answers import Lookups
from quorum.evidence.lookups.corpus import Corpus, SearchHit, by_relevance


class PatchedLookups(Lookups):
    """`head` has the same files as that of `unpatched`, and differs only in those `edited`."""

    def __init__(self, head: Head, unpatched: Lookups, edited: Collection[str]) -> None:
        super().__init__(head)
        self._unpatched = unpatched
        self._edited = set(edited)

    @cached_property
    def _withheld(self) -> set[str]:
        return self._unpatched._withheld

    @cached_property
    def _corpus(self) -> Corpus | None:
        rest = self._unpatched._corpus
        return rest and _PatchedCorpus(self._head, self._edited, rest)


class _PatchedCorpus(Corpus):
    """Holds the edited files, and leaves the search of the others to `rest`."""

    def __init__(self, head: Head, edited: set[str], rest: Corpus) -> None:
        super().__init__(head, edited)
        self.left_out |= rest.left_out - edited
        self._edited = edited
        self._rest = rest

    def search(self, pattern: Any, paths: set[str]) -> tuple[list[SearchHit], bool]:
        own, has_finished = super().search(pattern, paths)
        others, have_finished = self._rest.search(pattern, paths - self._edited)
        hits = [*own, *others]
        ranks = {path: rank for rank, path in enumerate(by_relevance({hit.path for hit in hits}))}
        return sorted(hits, key=lambda hit: ranks[hit.path]), has_finished and have_finished
