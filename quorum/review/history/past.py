"""The commits of earlier runs, and how this change's files differ from them."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from quorum.errors import GitError
from quorum.evidence.head import Texts
from quorum.review.finder.locate import Locator
from quorum.review.history.align import Opcodes, compare
from quorum.review.history.trail import VersionLines


class Past:
    """Reads the files of earlier commits. What cannot be fetched is None, and never an error."""

    def __init__(self, locator: Locator) -> None:
        self._locator = locator
        self._change = locator.change
        self.texts = cache(self._texts)
        self.version = cache(self._version)
        self.opcodes = cache(self._opcodes)
        self.touched_since = cache(self._touched_since)
        self.is_ahead = cache(self._is_ahead)

    def new_lines(self, head: str | None, old_path: str, path: str) -> Iterator[int]:
        """The positions in a changed file of the lines that `head` lacked, as far as is known."""
        old, new = self.version(head, old_path), self._locator.version(path, False)
        if old is None:
            yield from range(len(new.keys))
            return
        for tag, _, _, start, stop in self.opcodes(old, new):
            if tag != "equal":
                yield from range(start, stop)

    def _texts(self, commit: str | None) -> Texts | None:
        change = self._change
        if commit is None or change.commits is None:
            return None
        if commit == change.head:
            return self._locator.evidence.texts
        tree = change.before if commit == change.base else change.commits.tree(commit)
        return Texts(tree) if tree else None

    def _version(self, commit: str | None, path: str) -> VersionLines | None:
        texts = self.texts(commit)
        with suppress(GitError):
            text = texts.get(path) if texts else None
            return None if text is None else VersionLines.of_text(text)
        return None

    def _opcodes(self, old: VersionLines, new: VersionLines) -> Opcodes:
        return compare(old.keys, new.keys)

    def _touched_since(self, head: str | None) -> list[str]:
        """The changed files that may differ from what they were at `head`."""
        if head and head == self._change.head:
            return []
        paths = [file.path for file in self._locator.files.values() if file.status != "deleted"]
        old, new = self.texts(head), self._locator.evidence.texts
        if old is None:
            return paths
        with suppress(GitError):
            old.load(paths)
            new.load(paths)
            return [path for path in paths if old.get(path) != new.get(path)]
        return paths

    def _is_ahead(self, commit: str | None) -> bool:
        """Whether `commit` comes after the head under review, as when an old job is run again."""
        head, commits = self._change.head, self._change.commits
        if not (commit and head and commits) or commit == head or not self.texts(commit):
            return False
        return commits.is_ancestor(head, commit)
