"""Keeps the pull request from supplying any file that steers its own review."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

IN_CHECKOUT = "resolves into the pull request's checkout: name a file that it cannot write"

_MAX_LINKS = 40


class CiFileRules(NamedTuple):
    """Which files a CI job may read. Passing one to `load_config` turns on the rules of CI."""

    checkout: Path | None
    """The directory that the pull request wrote, when there is one."""
    provide: Callable[[Path], None] | None = None
    """Called before the config or a prompt file is read, so a sparse worktree can fetch it."""
    label: str | None = None
    """Names the config file in messages."""
    policy_label: str | None = None
    """Names the organisation's policy in messages."""

    def reaches_checkout(self, path: Path) -> bool:
        """Whether `path` ends in the checkout, or follows a link that lies in it."""
        if self.checkout is None:
            return False
        current, pending, links = Path(), list(path.absolute().parts), 0
        while pending:
            part = pending.pop(0)
            step = current.parent if part == ".." else current / part
            if not os.path.islink(step):  # noqa: PTH114 - pathlib raises on an unreadable parent
                current = step
                continue
            links += 1
            if links > _MAX_LINKS or _is_within(current, self.checkout):
                return True
            pending[:0] = step.readlink().parts
        return _is_within(current, self.checkout)

    def fetch(self, path: Path) -> None:
        """Provides `path` and, as each link on the way appears, the file that it leads to."""
        provided = set()
        while self.provide and (target := Path(os.path.realpath(path))) not in provided:
            provided.add(target)
            self.provide(target)


def _is_within(path: Path, directory: Path) -> bool:
    # By identity, since a case-blind file system or a bind mount gives a directory many names.
    for ancestor in (path, *path.parents):
        try:
            if ancestor.samefile(directory):
                return True
        except (OSError, ValueError):
            continue
    return False
