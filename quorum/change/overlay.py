"""A tree with some files put in, so that a user's repository is never written to."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from quorum.change.model import Tree


@dataclass(frozen=True, slots=True)
class Overlay(Tree):
    """`texts` take the place of the files of `tree` that have their paths."""

    tree: Tree
    texts: Mapping[str, str]

    def paths(self) -> Sequence[str]:
        return sorted({*self.tree.paths(), *self.texts})

    def stream(self, paths: Collection[str], limit: int) -> Iterator[tuple[str, str]]:
        if others := [path for path in paths if path not in self.texts]:
            yield from self.tree.stream(others, limit)
        yield from ((path, self.texts[path]) for path in paths if path in self.texts)

    def sizes(self, paths: Collection[str]) -> Mapping[str, int]:
        own = {path: len(self.texts[path].encode()) for path in paths if path in self.texts}
        return {**self.tree.sizes(paths), **own}

    def stored(self, path: str) -> bytes | None:
        return self.texts[path].encode() if path in self.texts else self.tree.stored(path)
