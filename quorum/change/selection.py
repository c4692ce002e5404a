"""Sorts the changed files by their treatment, and names the reason for each that is not read."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from quorum.change.deletions import only_named
from quorum.change.exclusion import matcher
from quorum.change.filetypes import format_named
from quorum.change.flags import flags_of
from quorum.change.lockfile_changes import Audit, audit_lockfiles
from quorum.change.model import READABLE, Change, Content, FileChange, Hunk, Selection, Skipped
from quorum.change.payloads import name_payloads
from quorum.change.piped import link_hides_source
from quorum.change.treatment import depends_on_line_ends, is_prose, needs_whole_review

_MOST_IDLE_FILES_LISTED = 100
_ONLY_NAMED = "part of a large deletion, so the finder was given only its name"
_REASONS: dict[Content, str] = {
    "media": "binary file",
    "binary": "binary file",
    "executable": "compiled code or a code archive",
    "symlink": "symlink",
    "submodule": "submodule",
    "lfs": "Git LFS pointer",
}


def select(change: Change, exclude: Sequence[str]) -> Selection:
    """Sorts the files of `change`. `exclude` holds patterns as in a `.gitignore` file."""
    is_excluded = matcher(exclude)
    audits = audit_lockfiles(change, is_excluded)
    files, skipped, unread = [], [], []
    for file in change.files:
        reason = _reason_to_skip(file, change, is_excluded, audits)
        if reason is None:
            files.append(_with_payloads_named(file))
            continue
        skipped.append(reason)
        if file.content in _REASONS and not reason.gap and not is_excluded(file.path):
            unread.append(file)
    has_code = not all(map(is_prose, files))
    named = {file.path: file for file in only_named(files, change.after)}
    skipped += [Skipped(path, _ONLY_NAMED) for path in named]
    shown = [audit.shown for audit in audits.values() if audit.suspicions]
    return Selection(
        files=tuple(file for file in files if file.path not in named),
        skipped=tuple(skipped),
        flags=(*change.flags, *(flag for file in change.files for flag in flags_of(file))),
        listed=(*_to_list(unread, has_code=has_code), *shown, *named.values()),
        suspicions=tuple((path, s) for path, audit in audits.items() for s in audit.suspicions),
    )


def _reason_to_skip(
    file: FileChange,
    change: Change,
    is_excluded: Callable[[str], bool],
    audits: Mapping[str, Audit],
) -> Skipped | None:
    path = file.path
    if _is_shown_in_part(file, is_excluded):
        reason = "its mode or its `#!` line changed, so all of it must be read; use --base"
        if file.old_path != path:
            advice = "use --base, or `git diff --no-renames`"
            reason = f"moved from {file.old_path}, so all of it must be read; {advice}"
        return Skipped(path, reason, "hidden-source")
    if is_excluded(path):
        return Skipped(path, "excluded")
    if file.content == "oversized" and file.status == "deleted":
        return None
    if file.content in ("hidden", "oversized"):
        return Skipped(
            path, file.note, "hidden-source" if file.content == "hidden" else "limit-exceeded"
        )
    if file.content == "symlink" and change.after is None and link_hides_source(file, is_excluded):
        reason = "a diff does not hold the file behind this link; use --base"
        return Skipped(path, reason, "hidden-source")
    if file.content not in READABLE:
        return Skipped(path, _REASONS[file.content])
    if path in audits:
        return Skipped(path, "lockfile")
    if _reads_the_same(file):
        return Skipped(path, "only its line endings or its encoding changed")
    return None


def _is_shown_in_part(file: FileChange, is_excluded: Callable[[str], bool]) -> bool:
    """Whether a file needs a review in full that its hunks cannot give, as in a piped diff."""
    was_excluded, is_now = is_excluded(file.old_path), is_excluded(file.path)
    if was_excluded == is_now:
        return not is_now and needs_whole_review(file)
    if was_excluded:
        return file.after is None or file.after.content in READABLE
    is_source = file.content in (*READABLE, "hidden") and not format_named(file.old_path)
    return file.status == "renamed" and is_source


def _reads_the_same(file: FileChange) -> bool:
    if file.status != "modified" or file.content != "text":
        return False
    if file.old_mode != file.new_mode or file.before != file.after:
        return False
    if depends_on_line_ends(file.path, "".join(f"{line.text}\n" for line in file.lines())):
        return False
    return all(_texts(hunk, "+") == _texts(hunk, "-") for hunk in file.hunks)


def _texts(hunk: Hunk, absent: str) -> list[str]:
    return [line.unmarked_text for line in hunk if line.kind != absent]


def _with_payloads_named(file: FileChange) -> FileChange:
    named = name_payloads(line.text for line in file.changed_lines())
    return replace(file, note=", ".join(filter(None, [file.note, named]))) if named else file


def _to_list(unread: Iterable[FileChange], *, has_code: bool) -> Iterator[FileChange]:
    """Media, and what is deleted, are worth no call of their own, nor a large part of one."""
    idle: list[FileChange] = []
    others: list[FileChange] = []
    for file in unread:
        named = format_named(file.path) if file.content == "lfs" else None
        is_media = (named.kind if named else file.content) == "media"
        (idle if is_media or file.status == "deleted" else others).append(file)
    yield from others
    if has_code or others:
        yield from idle[:_MOST_IDLE_FILES_LISTED]
