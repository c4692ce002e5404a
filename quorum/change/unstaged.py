"""Does what `git add --all` would, but to an index and an object store of our own."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from io import BytesIO
from pathlib import Path

from quorum.change.content import decode
from quorum.change.diff import MAX_DIFF_BYTES, MAX_DIFF_FILES
from quorum.change.exclusion import oversize_advice
from quorum.change.filetypes import holds_secrets
from quorum.change.flags import is_workflow
from quorum.change.git import Git
from quorum.change.local import git_at, working_tree_root
from quorum.change.model import (
    EXECUTABLE_MODE,
    READABLE,
    SUBMODULE_MODE,
    FileChange,
    Line,
    Treatment,
)
from quorum.change.repository import Repository, find_repository, write_blobs
from quorum.change.treatment import LFS_HEADER, SAMPLE_BYTES, classify
from quorum.errors import ChangeTooLargeError, UsageError

_DELETED = "000000"
_REGULAR = ("100644", EXECUTABLE_MODE)
_SETTINGS = r"^(filter\..*\.(clean|process)|core\.(autocrlf|filemode|symlinks))$"
_RAW_ROW = rb":\d+ (\d+) (\w+) \w+ (\w)\0([^\0]+)"
_NO_FILTER = {"clean": "", "process": "", "required": "false"}
_SCRATCH_SETTINGS = {"core.protectNTFS": "false", "pack.compression": "0"}
# A cache directory that was there before Quorum has no .gitignore of its own.
_CACHE_ENTRY = "[0-9a-f]" * 64 + ".quorum"
_UNTRACKED_SECRETS = (
    "it is untracked and named like a file of secrets, so it was not read; add it to .gitignore,"
    " or stage it to have it reviewed"
)
_UNSTAGED_SECRETS = (
    "it is named like a file of secrets and has unstaged edits, so it was not read; stage it to"
    " have it reviewed, or keep the edits to yourself with `git update-index --skip-worktree`"
)
_FILTERED = (
    "git passes it through the filter {}, which may encrypt it, so it was not read; stage it, or"
    " run `git status` if you have not edited it"
)
_NO_COMMIT = "it is a repository of its own, with no commit; add it to .gitignore"
_UNOPENED = rb"(?ms)^warning: could not open directory '(.*?/)': ([^\n]*)"
_UNREADABLE = "it cannot be read ({}); make it readable, or add it to .gitignore"


class Checkout:
    """The user's files, seen through a git that writes nothing there and runs no filter."""

    def __init__(self, repository: Repository, path: Path) -> None:
        self._repository = repository
        self.root = working_tree_root(repository, path)
        git = git_at(repository, self.root)
        listing = os.fsdecode(git.query("config", "-z", "--get-regexp", _SETTINGS))
        # A key with no value means true.
        found = re.findall(r"([^\0\n]+)(\n[^\0]*)?\0", listing)
        settings = {key: value[1:] if value else "true" for key, value in found}
        core = {key: value for key, value in settings.items() if key.startswith("core.")}
        self._filters = {key.partition(".")[2].rpartition(".")[0] for key in settings} - {""}
        # Even `diff-files` runs a filter, on a file that is no older than the index.
        off = {f"filter.{name}.{k}": v for name in self._filters for k, v in _NO_FILTER.items()}
        attributes = {"core.attributesFile": _users_attributes(git)}
        self._git = git.with_settings(off | attributes)
        self._scratch_settings = _SCRATCH_SETTINGS | core | attributes
        self._edited: dict[bytes, str] = {}
        """The files that differ from the index, each with its mode."""
        self._staged_blobs: set[str] = set()
        """What the index holds for those."""
        self._new, self._unopened = self._untracked()
        self._compare_with_index()

    def partly_staged(self, last_commit: str) -> list[str]:
        """The files that `git commit` would take in another state than they have on disk."""
        options = ("--cached", "--ita-invisible-in-index", "--name-only", "-z")
        staged = self._git.run("diff-index", *options, last_commit, "--").split(b"\0")
        return [decode(path) for path in staged if path in self._edited or path in self._new]

    def copy_into(self, repository: Repository) -> list[FileChange]:
        """Fills its index, and returns the changed files that were left out."""
        self._share_conversions(repository)
        scratch, new = repository.git, self._new
        changed = self._edited | new
        filters = self._filtered(path for path, mode in changed.items() if mode in _REGULAR)
        entries = [self._git.run("ls-files", "--stage", "-z")]
        copied, deleted, unread = [], [], list(self._unopened)
        for path, mode in changed.items():
            name, file = decode(path), self._file(path)
            gap = FileChange(name, name, "added" if path in new else "modified", content="hidden")
            try:
                if mode == _DELETED:
                    deleted.append(path)
                elif blob := _stand_in(file, mode, filters.get(path), scratch):
                    entries.append(_entry(mode, blob, path))
                elif left_out := _left_out(gap, file, mode, filters.get(path)):
                    unread.append(left_out)
                else:
                    copied.append(path)
            except FileNotFoundError:
                deleted.append(path)
            except OSError as error:
                unread.append(replace(gap, note=_UNREADABLE.format(error.strerror)))
        scratch = scratch.with_settings(self._scratch_settings)
        scratch = replace(scratch, directory=self.root).with_variables(GIT_WORK_TREE=str(self.root))
        scratch.run("update-index", "-z", "--index-info", stdin=b"".join(entries))
        for how, paths in ((["--force-remove"], deleted), (["--add", "--remove"], copied)):
            if paths:
                scratch.run("update-index", *how, "-z", "--stdin", stdin=_terminated(paths))
        return unread

    def _share_conversions(self, scratch: Repository) -> None:
        """Lets `scratch` convert line endings and the like as the user's git would."""
        own = self._repository.directory / "info" / "attributes"
        rules = own.read_bytes() if own.is_file() else b""
        (scratch.directory / "info" / "attributes").write_bytes(rules + b"\n* -filter\n")
        # git leaves the line endings of a file alone if it finds a CRLF in the staged version.
        sizes = self._repository.try_to_obtain(self._staged_blobs)
        staged = self._repository.contents([b for b in sizes if sizes[b] <= MAX_DIFF_BYTES])
        texts = (data for _, data in staged if b"\0" not in data)
        write_blobs(scratch.git, [text for text in texts if b"\r\n" in text])

    def _compare_with_index(self) -> None:
        listing = self._git.run("diff-files", "--raw", "-z", "--ignore-submodules=dirty")
        # That goes by a file's times. This compares the content of those that were only touched.
        modified = set(self._git.run("ls-files", "--modified", "-z").split(b"\0"))
        for mode, blob, status, path in re.findall(_RAW_ROW, listing):
            if status == b"U":
                raise UsageError(
                    f"{decode(path)} has a merge conflict. Resolve it and stage the file."
                )
            if status == b"A":  # `git add --intent-to-add` has staged nothing.
                self._new[path] = mode.decode()
            elif status != b"M" or path in modified:
                self._edited[path] = mode.decode()
                if status == b"M" and mode.decode() in _REGULAR:
                    self._staged_blobs.add(blob.decode())

    def _untracked(self) -> tuple[dict[bytes, str], list[FileChange]]:
        """Each with a mode that tells a file from a repository, and the unreadable folders."""
        ignored = ("--exclude-standard", f"--exclude={_CACHE_ENTRY}")
        warnings = BytesIO()
        with self._git.stream("ls-files", "--others", *ignored, "-z", warnings=warnings) as listing:
            paths = listing.read().split(b"\0")[:-1]
        if len(paths) > MAX_DIFF_FILES:
            raise ChangeTooLargeError(
                f"There are over {MAX_DIFF_FILES:,} untracked files, so nothing was reviewed."
                " Add what is not yours to .gitignore."
            )
        modes = {
            path.removesuffix(b"/"): SUBMODULE_MODE if path.endswith(b"/") else _REGULAR[0]
            for path in paths
        }
        folders = re.findall(_UNOPENED, warnings.getvalue())
        return modes, [_unopened(path, why) for path, why in folders if not self._hides_all(path)]

    def _hides_all(self, folder: bytes) -> bool:
        """git opens a folder of which only the content is ignored, as by `pgdata/*`."""
        return bool(self._git.query("check-ignore", "-z", "--stdin", stdin=b"./%bany\0" % folder))

    def _filtered(self, paths: Iterable[bytes]) -> Mapping[bytes, str]:
        """The files whose bytes `git add` would not store as they are."""
        if not self._filters:
            return {}
        listing = self._git.run("check-attr", "-z", "--stdin", "filter", stdin=_terminated(paths))
        fields = listing.split(b"\0")
        names = dict(zip(fields[::3], map(os.fsdecode, fields[2::3]), strict=False))
        return {path: name for path, name in names.items() if name in self._filters}

    def _file(self, path: bytes) -> Path:
        return self.root / os.fsdecode(path)


def _unopened(folder: bytes, cause: bytes) -> FileChange:
    name, note = decode(folder), _UNREADABLE.format(decode(cause))
    return FileChange(name, name, "modified", content="hidden", note=note)


def _users_attributes(git: Git) -> str:
    """Their own file of attributes, which can put files under a filter. `Git` switches it off."""
    *named, _ours = git.text("config", "--get-all", "core.attributesFile").split("\n")
    home = os.environ.get("XDG_CONFIG_HOME") or f"{os.environ.get('HOME', '')}/.config"
    return named[-1] if named else f"{home}/git/attributes"


def _stand_in(path: Path, mode: str, filter_name: str | None, scratch: Git) -> str | None:
    """The object that git stores in place of a repository, or of a file of Git LFS."""
    if mode == SUBMODULE_MODE:
        return find_repository(Git(path)).resolve("HEAD")
    if filter_name == "lfs" and not path.is_symlink():
        return scratch.text("hash-object", "-w", "--stdin", stdin=_pointer(path))
    return None


def _left_out(gap: FileChange, path: Path, mode: str, filter_name: str | None) -> FileChange | None:
    """How a file is listed if it must not be copied. Raises `OSError` if it cannot be."""
    if mode == SUBMODULE_MODE:
        return replace(gap, note=_NO_COMMIT)
    if path.is_symlink():
        return None
    if filter_name:
        return replace(gap, note=_FILTERED.format(filter_name))
    if holds_secrets(gap.path) and not is_workflow(gap.path):
        return replace(gap, note=_UNTRACKED_SECRETS if gap.status == "added" else _UNSTAGED_SECRETS)
    if gap.status == "added" and path.stat().st_size > MAX_DIFF_BYTES:
        return _huge(gap, path)
    os.close(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
    return None


def _pointer(path: Path) -> bytes:
    """What Git LFS would store. A file that it has yet to download is a pointer already."""
    with path.open("rb") as file:
        if (start := file.read(1024)).startswith(LFS_HEADER.encode()) or not start:
            return start
        file.seek(0)
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        return f"{LFS_HEADER}\noid sha256:{digest}\nsize {file.tell()}\n".encode()


def _huge(new: FileChange, path: Path) -> FileChange:
    """No diff could hold it, so it is judged by its first bytes, and not copied."""
    size, mode = path.stat().st_size, EXECUTABLE_MODE if os.access(path, os.X_OK) else None
    with path.open("rb") as file:
        content = classify(new.path, mode, file.read(SAMPLE_BYTES))
    if content in READABLE:
        note = oversize_advice(new.path, f"at {size:,} bytes it is too large to compare")
        return replace(new, content="oversized", note=note)
    description = Line("+", 1, 1, f"[not read: {content}, {size:,} bytes]")
    return replace(new, content=content, after=Treatment(content), hunks=((description,),))


def _entry(mode: str, blob: str, path: bytes) -> bytes:
    return f"{mode} {blob}\t".encode() + path + b"\0"


def _terminated(paths: Iterable[bytes]) -> bytes:
    return b"".join(path + b"\0" for path in sorted(paths))
