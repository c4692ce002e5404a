"""A real repository, read through a scratch one so that nothing writes to it or fetches into it."""

import io
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from tests.support.repo import Repo

_NOT_A_BLOB = ("000000", "160000")


class Difference(NamedTuple):
    """One changed path. A side that has no file there is None."""

    path: str
    old: str | None
    new: str | None
    is_link: bool


def find_projects(folder):
    """The git directory of each repository under `folder`, by its relative path."""
    found = {}
    for name, folders, files in os.walk(folder):
        if "HEAD" in files and {"objects", "refs"} <= set(folders):
            folders.clear()
            root = Path(name.removesuffix("/.git"))
            found[str(root.relative_to(folder))] = Path(name).resolve()
    return dict(sorted(found.items()))


class Project(Repo):
    """Borrows the objects of `source`, and has none of its remotes, hooks or settings."""

    def __init__(self, path, source):
        super().__init__(path)
        self.source = source
        (path / ".git/objects/info/alternates").write_text(f"{source / 'objects'}\n")
        if (source / "shallow").exists():
            (path / ".git/shallow").write_bytes((source / "shallow").read_bytes())

    def commits(self):
        """Each commit with its parents, oldest first."""
        try:
            tip = self.git(f"--git-dir={self.source}", "rev-parse", "--verify", "HEAD")
        except subprocess.CalledProcessError:
            return {}
        rows = map(str.split, self.git("rev-list", "--reverse", "--parents", tip).splitlines())
        return {commit: parents for commit, *parents in rows}

    def on_empty_base(self, commit):
        """A base and a head that make a pull request of a first commit."""
        base = self.git("commit-tree", "-m", "Empty", self._empty_tree())
        return base, self.git("commit-tree", "-m", "First", "-p", base, f"{commit}^{{tree}}")

    def differences(self, base, head):
        """Since the merge base, or since nothing if there is no `base`."""
        sides = [f"{base}...{head}"] if base else [self._empty_tree(), head]
        listing = self.git_bytes("diff", "--raw", "-z", "--no-abbrev", "--no-renames", *sides)
        fields = listing.decode(errors="backslashreplace").split("\0")[:-1]
        differences = []
        for header, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old, new, _ = header.removeprefix(":").split()
            old = None if old_mode in _NOT_A_BLOB else old
            new = None if new_mode in _NOT_A_BLOB else new
            differences.append(Difference(path, old, new, new_mode == "120000"))
        return differences

    def changed_paths(self, commits):
        """For each of these commits that has one parent and changes something."""
        lines = "".join(f"{commit}\n" for commit in commits).encode()
        listing = self.git_bytes("diff-tree", "-r", "--raw", "--stdin", stdin=lines)
        paths = {}
        for row in listing.decode().splitlines():
            if not row.startswith(":"):
                current = paths[row] = []
            else:
                current.append(row.partition("\t")[2])
        return paths

    def lacks_content(self, base, head):
        """Whether a partial clone has left out a version of a changed file."""
        differences = self.differences(base, head)
        blobs = {blob for each in differences for blob in (each.old, each.new) if blob}
        return b" missing" in self.git_bytes("cat-file", "--batch-check", stdin=_lines(blobs))

    def contents(self, blobs):
        output = io.BytesIO(self.git_bytes("cat-file", "--batch", stdin=_lines(blobs)))
        contents = {}
        for header in output:
            blob, _, size = header.decode().split()
            contents[blob] = output.read(int(size) + 1)[:-1]
        return contents

    def _empty_tree(self):
        return self.git_bytes("mktree", stdin=b"").decode().strip()


def _lines(items):
    return "".join(f"{item}\n" for item in items).encode()
