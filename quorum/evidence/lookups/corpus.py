"""The text of the whole head, masked and blanked, held for searching."""

import time
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from quorum.change.filetypes import format_named
from quorum.change.hints import Hints
from quorum.change.lockfiles import has_lockfile_name
from quorum.change.model import MAX_FILE_BYTES
from quorum.evidence.credentials import mask
from quorum.evidence.head import Head

MAX_FILES = 100_000
MAX_BYTES = 256 << 20
SEARCH_SECONDS = 5.0

_BATCH_BYTES = 16 << 20
_CHUNK_BYTES = 256 << 10
_MOST_HITS = 400
_MOST_HITS_PER_FILE = 40
_SELDOM_DECIDES = Hints(
    [
        r"(?i)(^|/)(tests?|specs?|__tests__|testdata|fixtures|e2e|examples?|docs?|benchmarks?)/",
        r"(?i)(^|/)(vendor|node_modules|third_party|dist|locales?|i18n|l10n|lang|translations)/",
        r"(?i)(^|/)test[_.]|[._-](test|spec|min)\.|\.(md|rst|po|pot|map|svg|snap)$",
        r"Tests?\.",
    ]
)


class SearchHit(NamedTuple):
    """A line that a search matched, and the column at which it did."""

    path: str
    number: int
    text: str
    column: int


@dataclass(slots=True)
class _Chunk:
    """Several files end to end, since a call for each would cost more than the search."""

    data: bytearray = field(default_factory=bytearray)
    paths: list[str] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)


def are_capped(hits: Sequence[SearchHit]) -> bool:
    """Whether the search may have stopped, in one file or in all, before the matches did."""
    most_in_a_file = max(Counter(hit.path for hit in hits).values(), default=0)
    return len(hits) >= _MOST_HITS or most_in_a_file >= _MOST_HITS_PER_FILE


def by_relevance(paths: Collection[str]) -> list[str]:
    """Tests, vendored code, documents and translations come last."""

    def rank(path: str) -> tuple[bool, str]:
        return bool(_SELDOM_DECIDES.found_in(path)) or has_lockfile_name(path), path

    return sorted(paths, key=rank)


class Corpus:
    """Searches the files of the head. They are masked first, so no match can hint at a secret."""

    def __init__(self, head: Head, paths: Collection[str]) -> None:
        self._chunks = [_Chunk()]
        self._numbers: dict[str, list[int]] = {}
        """For a file of which only the diff is known, the number of each line."""
        ranked = by_relevance([path for path in paths if not format_named(path)])
        self.left_out = set(ranked)
        """The files, other than media, that are too large, too many or not to be had."""
        for batch in _batches(head, ranked[:MAX_FILES]):
            self._add(head, batch)
            self.left_out.difference_update(batch)

    def search(self, pattern: Any, paths: set[str]) -> tuple[list[SearchHit], bool]:
        """The first matching lines in `paths`, and whether there was time to look at them all."""
        deadline = time.thread_time() + SEARCH_SECONDS
        hits: list[SearchHit] = []
        for chunk in self._chunks:
            if len(hits) < _MOST_HITS and not paths.isdisjoint(chunk.paths):
                hits += self._hits(chunk, pattern, paths, deadline)
                if time.thread_time() > deadline:
                    return hits, False
        return hits, True

    def _hits(
        self, chunk: _Chunk, pattern: Any, paths: Collection[str], deadline: float
    ) -> Iterator[SearchHit]:
        data, ends = chunk.data, [*chunk.starts[1:], len(chunk.data)]
        position = 0
        counts = [0] * len(chunk.paths)
        while position < len(data) and (match := pattern.search(data, position)):
            at = match.start()
            if at == len(data) or time.thread_time() > deadline:
                return
            file = bisect_right(chunk.starts, at) - 1
            path = chunk.paths[file]
            if path not in paths or counts[file] == _MOST_HITS_PER_FILE:
                position = ends[file]
                continue
            counts[file] += 1
            start, end = data.rfind(b"\n", 0, at) + 1, data.index(b"\n", at)
            row = data.count(b"\n", chunk.starts[file], start)
            number = self._numbers[path][row] if path in self._numbers else row + 1
            column = len(data[start:at].decode(errors="ignore"))
            yield SearchHit(path, number, data[start:end].decode(), column)
            position = end + 1

    def _add(self, head: Head, paths: Sequence[str]) -> None:
        unchanged = [path for path in paths if path not in head.changed_paths]
        read = head.tree.stream(unchanged, MAX_FILE_BYTES) if head.tree else ()
        texts = {path: mask(text) for path, text in read}
        head.load(path for path in paths if path in head.changed_paths)
        for path in paths:
            if path in texts:
                self._append(path, texts[path].removesuffix("\n"))
            elif path in head.changed_paths and (source := head.source(path)):
                lines = source.known_lines()
                if not source.is_whole:
                    self._numbers[path] = [number for number, _ in lines]
                if lines:
                    self._append(path, "\n".join(text for _, text in lines))

    def _append(self, path: str, text: str) -> None:
        if len(self._chunks[-1].data) > _CHUNK_BYTES:
            self._chunks.append(_Chunk())
        chunk = self._chunks[-1]
        chunk.paths.append(path)
        chunk.starts.append(len(chunk.data))
        chunk.data += text.encode(errors="replace") + b"\n"


def _batches(head: Head, paths: Sequence[str]) -> Iterator[list[str]]:
    """The files that fit. Those that the checkout lacks are fetched here, all at once."""
    sizes = head.tree.sizes(paths) if head.tree else dict.fromkeys(paths, 0)
    batch: list[str] = []
    total = batch_bytes = 0
    for path in paths:
        if path not in sizes or sizes[path] > MAX_FILE_BYTES or total + sizes[path] > MAX_BYTES:
            continue
        batch.append(path)
        total += sizes[path]
        batch_bytes += sizes[path]
        if batch_bytes > _BATCH_BYTES:
            yield batch
            batch, batch_bytes = [], 0
    yield batch
