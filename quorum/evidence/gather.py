"""What the judges of one change are shown."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from quorum.change.model import Change, FileChange, Hunk
from quorum.change.treatment import has_comments_set_apart, is_prose
from quorum.evidence.credentials import mask, mask_excerpt
from quorum.evidence.head import Head, Texts
from quorum.evidence.lookups.answers import Lookups
from quorum.evidence.old_secrets import OldSecrets
from quorum.evidence.split_comments import CodeAndProse, split_comments
from quorum.evidence.syntax import MAX_PROSE_CHARS
from quorum.languages.table import language_of

# Each parser is a process, which is worth starting only for so many files.
_FILES_PER_PARSER = 16
_MOST_PARSERS = 4


class Evidence:
    """A change and its repository, prepared for models: masked, and with prose split from code.

    `raw` is `files` with credentials masked. `code` and `prose` together hold all of it. `head`
    shows the repository as the judges of code see it, and `raw_head` with its prose.
    """

    def __init__(
        self,
        change: Change,
        files: Sequence[FileChange],
        *,
        apart: bool,
        is_excluded: Callable[[str], bool] = lambda path: False,
    ) -> None:
        self._old_secrets = OldSecrets(change.files)
        self.raw = self.code = tuple(map(self._masked, files))
        self.prose: tuple[FileChange, ...] = ()
        self.documents = frozenset(file.path for file in files if apart and is_prose(file))
        self.commit = change.head
        self.texts = Texts(change.after)
        self._raw = {file.path: file for file in self.raw}
        self._changed = {file.path: file for file in change.files}
        self._split: dict[str, CodeAndProse] = {}

        old_paths = {file.path: file.old_path for file in (*files, *change.files)}

        def is_off_limits(path: str) -> bool:
            """A file that has left an excluded path is so too, unless it is being reviewed."""
            is_left_out = path in old_paths and path not in self._raw
            return is_excluded(path) or (is_left_out and is_excluded(old_paths[path]))

        self.raw_head = self.head = Head(
            self.texts, old_paths, self._as_written, is_off_limits, hides_prose=False
        )
        if apart:
            self.head = Head(self.texts, old_paths, self._as_code, is_off_limits, hides_prose=True)
            self.texts.load(file.path for file in files if language_of(file.path))
            threads = min(len(files) // _FILES_PER_PARSER + 1, os.cpu_count() or 1, _MOST_PARSERS)
            with ThreadPoolExecutor(threads) as pool:
                split = list(pool.map(self._split_comments, self._raw))
            self.code = tuple(each.code for each in split)
            self.prose = tuple(each.prose for each in split if each.prose)
        self.lookups = Lookups(self.head)

    def _masked(self, file: FileChange) -> FileChange:
        masked = replace(file, hunks=tuple(map(_masked_hunk, file.hunks)))
        return self._old_secrets.masked_in(masked)

    def _as_written(self, path: str) -> tuple[FileChange, None]:
        # A file that is left out of the review can still be looked up.
        return self._raw.get(path) or self._masked(self._changed[path]), None

    def _as_code(self, path: str) -> tuple[FileChange, Mapping[int, str]]:
        file, _ = self._as_written(path)
        if is_prose(file):
            return _without_added_text(file), {}
        split = self._split_comments(path)
        return split.code, split.blanked

    def _split_comments(self, path: str) -> CodeAndProse:
        if path not in self._split:
            file, _ = self._as_written(path)
            if has_comments_set_apart(file):
                self._split[path] = split_comments(file, self._whole_text(file))
            else:
                self._split[path] = CodeAndProse(file, None, {})
        return self._split[path]

    def _whole_text(self, file: FileChange) -> str | None:
        """Also of a file too large to look up, or padding would bring comments into sight."""
        tree, path = self.texts.tree, file.path
        if tree is None:
            return None
        text = self.texts.get(path)
        if text is None and file.status in ("modified", "renamed"):
            large = tree.read([path], MAX_PROSE_CHARS)
            return mask(large[path]) if large else None
        return text


def _without_added_text(file: FileChange) -> FileChange:
    """In a series of patches, what one adds is an unchanged line to the next."""
    added = {line.text for line in file.lines() if line.kind == "+"}
    hunks = (
        tuple(line._replace(text="") if line.text in added else line for line in hunk)
        for hunk in file.hunks
    )
    return replace(file, hunks=tuple(hunks))


def _masked_hunk(hunk: Hunk) -> Hunk:
    text = "\n".join(line.text for line in hunk)
    masked = mask_excerpt(text) if hunk[0].new > 1 else mask(text)
    if masked == text:
        return hunk
    texts = masked.split("\n")
    return tuple(line._replace(text=new) for line, new in zip(hunk, texts, strict=True))
