"""The checkouts of one repository: the main one, and those that `git worktree` linked to it."""

import os
from pathlib import Path

from quorum.change.git import Git
from quorum.change.repository import find_repository
from quorum.errors import UsageError


def checkouts_of(path: Path) -> list[Path]:
    """The root of each checkout of the repository that holds `path`. That of `path` is first.

    A bare repository stands for itself.
    """
    repository = find_repository(Git(path))
    listing = os.fsdecode(repository.git.run("worktree", "list", "--porcelain", "-z"))
    fields = (field for field in listing.split("\0") if field.startswith("worktree "))
    roots = (Path(field.removeprefix("worktree ")).resolve() for field in fields)
    # git lists a checkout that was deleted, and a submodule's git directory in place of its root.
    linked = filter(_is_checkout, roots)
    path = path.resolve()
    own = next(filter(_is_checkout, (path, *path.parents)), path)
    return list(dict.fromkeys([path if path == repository.directory else own, *linked]))


def choose_checkout(checkouts: list[Path], named: str) -> Path:
    """The one whose root is `named`. A relative name starts from the first."""
    own = checkouts[0]
    chosen = None if "\0" in named else Path(os.path.realpath(own / named))
    # Another repository may stand where a checkout was deleted.
    if chosen in checkouts and (chosen == own or _git_directory(chosen) == _git_directory(own)):
        return chosen
    raise UsageError(
        f"`{named}` is not the root of a worktree of this repository. Name one of these:"
        f" {', '.join(str(each) for each in checkouts if each != chosen)}."
    )


def _is_checkout(path: Path) -> bool:
    return os.path.lexists(path / ".git")


def _git_directory(path: Path) -> Path:
    return find_repository(Git(path)).directory
