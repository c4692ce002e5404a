"""Reads the entries of a tree, each as it is to be compared and shown."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from quorum.change.content import decode
from quorum.change.diff import MAX_DIFF_BYTES, too_large
from quorum.change.model import READABLE, SUBMODULE_MODE, SYMLINK_MODE, Content, Entry, Treatment
from quorum.change.repository import Repository
from quorum.change.treatment import SAMPLE_BYTES, classify, format_of, text_of, treat

_MOST_TEXT_HELD = 4 * MAX_DIFF_BYTES
_FIRST_LINE_CHARS = 256
_TARGET_CHARS = 1000


class Version(NamedTuple):
    """One side of a changed file."""

    entry: Entry
    treatment: Treatment
    size: int = 0
    text: bytes | None = None
    """What is compared in place of the blob, where that differs."""
    description: str = ""
    """Stands for a file that is not readable."""

    @property
    def is_readable(self) -> bool:
        return self.treatment.content in READABLE

    @property
    def text_size(self) -> int:
        return self.size if self.text is None else len(self.text)


def read_versions(
    repository: Repository, entries: Collection[Entry], sizes: Mapping[str, int]
) -> dict[Entry, Version]:
    versions = {}
    by_blob: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.mode == SUBMODULE_MODE:
            versions[entry] = _described(entry, "submodule", f"submodule at commit {entry.blob}")
        else:
            by_blob[entry.blob].append(entry)
    held = 0
    for blob, data in _contents(repository, by_blob, sizes):
        for entry in by_blob[blob]:
            versions[entry] = _version(entry, data, sizes[blob])
            held += len(versions[entry].text or b"")
        if held > _MOST_TEXT_HELD:
            raise too_large()
    return versions


def _contents(
    repository: Repository, by_blob: Mapping[str, list[Entry]], sizes: Mapping[str, int]
) -> Iterator[tuple[str, bytes]]:
    """Each blob's bytes, or only a sample if it is a large binary or too large to hold."""
    whole = [blob for blob in by_blob if sizes[blob] <= SAMPLE_BYTES]
    # Past this threshold git streams a blob, so stopping it early saves reading the rest.
    git = repository.git.with_settings({"core.bigFileThreshold": str(SAMPLE_BYTES)})
    for blob in (blob for blob in by_blob if sizes[blob] > SAMPLE_BYTES):
        sample = git.head(SAMPLE_BYTES, "cat-file", "blob", blob)
        is_read = any(classify(e.path, e.mode, sample) in READABLE for e in by_blob[blob])
        if is_read and sizes[blob] <= MAX_DIFF_BYTES:
            whole.append(blob)
        else:
            yield blob, sample
    yield from repository.contents(whole)


def _version(entry: Entry, data: bytes, size: int) -> Version:
    if entry.mode == SYMLINK_MODE:
        return _described(entry, "symlink", f"symlink to {decode(data[:_TARGET_CHARS])}")
    sample = data[:SAMPLE_BYTES]
    content = classify(entry.path, entry.mode, sample)
    text = text_of(entry.path, entry.mode, content, data) if content in READABLE else ""
    if content != "text" and not text:
        known = format_of(entry.path, sample)
        kind = "Git LFS pointer" if content == "lfs" else known.description if known else "data"
        size = int(data.split()[-1]) if content == "lfs" else size
        description = f"not read: {kind}, {size:,} bytes, object {entry.blob[:12]}"
        return _described(entry, "binary" if content == "mixed" else content, description)
    is_as_stored = text == decode(data) and ("\r" not in text or "\r\n" not in text)
    if len(data) < size and not is_as_stored:
        return Version(entry, treat(entry.path, entry.mode, "oversized", ""), size)
    treatment = treat(entry.path, entry.mode, content, text[:_FIRST_LINE_CHARS].partition("\n")[0])
    if is_as_stored:
        return Version(entry, treatment, size)
    # The parser of the diff takes a CR off the end of each line.
    return Version(entry, treatment, size, text.replace("\r\n", "\r\r\n").encode())


def _described(entry: Entry, content: Content, description: str) -> Version:
    one_line = description.replace("\n", "\\n")
    return Version(entry, treat(entry.path, entry.mode, content, ""), description=f"[{one_line}]")
