"""Masks the run's own API keys wherever the repository holds them, whatever their format."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from quorum.change.model import Change, Commits, FileChange, Hunk, Tree
from quorum.evidence.credentials import mask

_SHORTEST_KEY = 8
_SHORTEST_KEY_OF_WORDS = 20


class OwnKeys:
    """Masks those of the run's keys that no rule of the scanner would recognise."""

    def __init__(self, keys: Iterable[str]) -> None:
        unknown = {key for key in keys if not _is_placeholder(key) and mask(key) == key}
        self._keys = sorted(unknown, key=len, reverse=True)

    def mask(self, text: str) -> str:
        for key in self._keys:
            text = text.replace(key, "[masked]")
        return text

    def masked_in(self, change: Change) -> Change:
        if not self._keys:
            return change
        return replace(
            change,
            files=tuple(map(self._file, change.files)),
            before=change.before and _MaskedTree(change.before, self),
            after=change.after and _MaskedTree(change.after, self),
            commits=change.commits and _MaskedCommits(change.commits, self),
        )

    def _file(self, file: FileChange) -> FileChange:
        return replace(file, hunks=tuple(map(self._hunk, file.hunks)))

    def _hunk(self, hunk: Hunk) -> Hunk:
        text = "\n".join([line.text for line in hunk])
        if not any(key in text for key in self._keys):
            return hunk
        return tuple(line._replace(text=self.mask(line.text)) for line in hunk)


@dataclass(frozen=True, slots=True)
class _MaskedTree(Tree):
    """A tree whose texts hold none of the keys."""

    tree: Tree
    keys: OwnKeys

    def paths(self) -> Sequence[str]:
        return self.tree.paths()

    def stream(self, paths: Collection[str], limit: int) -> Iterator[tuple[str, str]]:
        return ((path, self.keys.mask(text)) for path, text in self.tree.stream(paths, limit))

    def sizes(self, paths: Collection[str]) -> Mapping[str, int]:
        return self.tree.sizes(paths)

    def stored(self, path: str) -> bytes | None:
        return self.tree.stored(path)


@dataclass(frozen=True, slots=True)
class _MaskedCommits:
    """Commits whose trees hold none of the keys."""

    commits: Commits
    keys: OwnKeys

    def tree(self, commit: str) -> Tree | None:
        tree = self.commits.tree(commit)
        return tree and _MaskedTree(tree, self.keys)

    def is_ancestor(self, commit: str, head: str) -> bool:
        return self.commits.is_ancestor(commit, head)


def _is_placeholder(key: str) -> bool:
    """Local servers take any word for a key, and masking that word would hide code."""
    has_digit = any(character.isdigit() for character in key)
    return len(key) < (_SHORTEST_KEY if has_digit else _SHORTEST_KEY_OF_WORDS)
