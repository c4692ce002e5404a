"""The files of a commit or of the index, read as git objects."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate

from quorum.change.content import decode
from quorum.change.model import SYMLINK_MODE, Entry, Tree
from quorum.change.repository import Repository
from quorum.change.treatment import source_text

MAX_BATCH_BYTES = 128 << 20

# A file or a link in the output of `ls-tree` or of `ls-files --stage`.
_ENTRY = re.compile(r"\x00(1[02]0\d{3}) (?:blob )?(\w+)(?: 0)?\t([^\0]+)")


class GitTree(Tree):
    """The tree of `commit`, or the index when that is None. Content is fetched on demand."""

    def __init__(self, repository: Repository, commit: str | None) -> None:
        self._repository = repository
        self._commit = commit

    def paths(self) -> Sequence[str]:
        return list(self._blobs)

    def stream(self, paths: Collection[str], limit: int) -> Iterator[tuple[str, str]]:
        blobs = self._blobs_of(paths)
        sizes = self._repository.obtain(blobs.values())
        wanted = [path for path, blob in blobs.items() if sizes[blob] <= limit]
        if sum(sizes[blobs[path]] for path in wanted) > MAX_BATCH_BYTES:
            wanted.sort(key=lambda path: (sizes[blobs[path]], path))
            totals = list(accumulate(sizes[blobs[path]] for path in wanted))
            del wanted[bisect(totals, MAX_BATCH_BYTES) :]
        contents = self._repository.contents([blobs[path] for path in wanted])
        for path, (_, data) in zip(wanted, contents, strict=True):
            text = source_text(path, data)
            if text is not None:
                yield path, text

    def sizes(self, paths: Collection[str]) -> Mapping[str, int]:
        blobs = self._blobs_of(paths)
        sizes = self._repository.try_to_obtain(blobs.values())
        return {path: sizes[blob] for path, blob in blobs.items() if blob in sizes}

    def stored(self, path: str) -> bytes | None:
        blob = self._blobs.get(path)
        return dict(self._repository.contents({blob}))[blob] if blob else None

    def _blobs_of(self, paths: Collection[str]) -> dict[str, str]:
        return {path: self._blobs[path] for path in paths if path in self._blobs}

    def links(self) -> list[Entry]:
        return [Entry(path, mode, blob) for mode, blob, path in self._rows if mode == SYMLINK_MODE]

    def files(self) -> list[Entry]:
        return [Entry(path, mode, blob) for mode, blob, path in self._rows if mode != SYMLINK_MODE]

    @cached_property
    def _rows(self) -> list[tuple[str, str, str]]:
        command = ("ls-tree", "-r", "-z", self._commit) if self._commit else ("ls-files", "-sz")
        return _ENTRY.findall("\0" + decode(self._repository.git.run(*command)))

    @cached_property
    def _blobs(self) -> dict[str, str]:
        entries = [(path, blob) for mode, blob, path in self._rows if mode != SYMLINK_MODE]
        blobs = dict(entries)
        if len(blobs) == len(entries):
            return blobs
        # The byte 0xff and the four characters `\xff` read alike. Neither may pose as the other.
        counts = Counter(path for path, _ in entries)
        return {path: blob for path, blob in blobs.items() if counts[path] == 1}
