"""A tree with some files put in, so that a user's repository is never written to."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from quorum.change.model import MAX_FILE_BYTES, Tree


@dataclass(frozen=True, slots=True)
class Overlay:
    """`texts` take the place of the files of `tree` that have their paths."""

    tree: Tree
    texts: Mapping[str, str]

    def paths(self) -> Sequence[str]:
        return sorted({*self.tree.paths(), *self.texts})

    def read(self, paths: Collection[str], limit: int = MAX_FILE_BYTES) -> Mapping[str, str]:
        own = {path: self.texts[path] for path in paths if path in self.texts}
        others = [path for path in paths if path not in own]
        return {**self.tree.read(others, limit), **own} if others else own

    def sizes(self, paths: Collection[str]) -> Mapping[str, int]:
        own = {path: len(self.texts[path].encode()) for path in paths if path in self.texts}
        return {**self.tree.sizes(paths), **own}

    def stored(self, path: str) -> bytes | None:
        return self.texts[path].encode() if path in self.texts else self.tree.stored(path)
