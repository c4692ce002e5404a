"""What changed between two trees. We decide what each file's text is; git only compares it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from quorum.change.content import decode
from quorum.change.diff import MAX_DIFF_FILES, each_once, too_large
from quorum.change.exclusion import matcher, oversize_advice
from quorum.change.filetypes import holds_secrets
from quorum.change.links import Links, link_blobs
from quorum.change.model import SUBMODULE_MODE, Change, Entry, FileChange, Line, Pair
from quorum.change.patches import FileDiff, patches
from quorum.change.repository import Repository
from quorum.change.treatment import is_stronger, may_be_stronger, needs_whole_review
from quorum.change.tree import GitTree
from quorum.change.versions import Version, read_versions
from quorum.errors import ChangeTooLargeError, UsageError

# Only exact renames, which need no content: similar files are paired once binaries are set aside.
_LIST = ("--raw", "-z", "--no-abbrev", "--find-renames=100%", "--ignore-submodules=none")
_LEAST_OVERSIZED_BYTES = 2 << 20
_MOST_OVERSIZED = 8

_Versions = tuple[Version | None, Version | None]


def compare(repository: Repository, base: str, head: str | None, exclude: Sequence[str]) -> Change:
    """The files that differ between `base` and `head`, or the index when `head` is None.

    Those that match `exclude` are listed without being read, so their size does not count.
    """
    is_excluded, tree = matcher(exclude), GitTree(repository, head)
    pairs = list(_list_pairs(repository, base, head, is_excluded))
    entries = {entry for pair in pairs for entry in pair if entry and not is_excluded(entry.path)}
    blobs = {entry.blob for entry in entries if entry.mode != SUBMODULE_MODE}
    sizes = repository.obtain(blobs | link_blobs(tree, pairs))
    versions = read_versions(repository, entries, sizes)

    excluded = [_describe(*pair) for pair in pairs if _latest(*pair) not in entries]
    read = [_read(pair, versions) for pair in pairs if _latest(*pair) in entries]
    links = Links(repository, tree, pairs, is_excluded)
    aliases, withheld = _stronger_aliases(repository, links, pairs, is_excluded)
    # A link that is read as the file behind it, or that is a gap, is not listed as a link too.
    taken = {new.entry.path for _, new in aliases if new} | {file.path for file in withheld}
    read = [(old, None if new and new.entry.path in taken else new) for old, new in read]
    read = [(old, new) for old, new in read if new or (old and _still_counts(old, taken))]
    files = each_once([*excluded, *_compare(repository, read + aliases), *withheld])
    files = tuple(sorted(files, key=lambda file: file.path))
    return Change(files, GitTree(repository, base), tree)


def _list_pairs(
    repository: Repository, base: str, head: str | None, is_excluded: Callable[[str], bool]
) -> Iterator[Pair]:
    if head:
        listing = repository.git.run("diff-tree", "-r", *_LIST, base, head, "--")
    else:
        staged = ("--cached", "--ita-invisible-in-index")
        listing = repository.git.run("diff-index", *staged, *_LIST, base, "--")
    fields = iter(decode(listing).split("\0")[:-1])
    for field in fields:
        old_mode, new_mode, old_blob, new_blob, status = field.removeprefix(":").split()
        old_path = next(fields)
        path = next(fields) if status.startswith("R") else old_path
        if status == "U":
            raise UsageError(f"{path} has a merge conflict. Resolve it and stage the file.")
        old = None if status == "A" else Entry(old_path, old_mode, old_blob)
        new = None if status == "D" else Entry(path, new_mode, new_blob)
        if old_path != path and is_excluded(old_path) != is_excluded(path):
            # To the review, a file that crosses this line appears or disappears in full.
            yield from ((old, None), (None, new))
        else:
            yield old, new


def _stronger_aliases(
    repository: Repository, links: Links, pairs: Sequence[Pair], is_excluded: Callable[[str], bool]
) -> tuple[list[_Versions], list[FileChange]]:
    """The files to review under a link's name too, and those that a new link may not reveal."""

    def matters(alias: Entry) -> bool:
        is_hidden = is_excluded(alias.target) or may_be_stronger(alias)
        return is_hidden and not is_excluded(alias.path)

    def is_withheld(alias: Entry) -> bool:
        """What the change brings itself is no secret. What was there before may be."""
        origin = origins.get(alias.target, _behind(alias))
        if origin is None:
            return False
        is_secret = holds_secrets(origin.path) or holds_secrets(alias.target)
        return is_secret or (is_excluded(alias.target) and origin.blob == alias.blob)

    origins = {new.path: old for old, new in pairs if new}
    candidates, withheld = [], []
    for old, alias in chain(links.changed_aliases(), links.new_aliases()):
        if not (alias and matters(alias)):
            continue
        if old is None and is_withheld(alias):
            withheld.append(_withheld(alias))
        else:
            candidates.append((old, alias))
        if len(candidates) + len(withheld) > MAX_DIFF_FILES:
            raise too_large()
    entries = {entry for pair in candidates for entry in pair if entry}
    entries |= {_behind(new) for _, new in candidates}
    versions = read_versions(repository, entries, repository.obtain({e.blob for e in entries}))
    return [
        _read((old, new), versions)
        for old, new in candidates
        if is_excluded(new.target)
        or is_stronger(versions[new].treatment, versions[_behind(new)].treatment)
    ], withheld


def _behind(alias: Entry) -> Entry:
    return Entry(alias.target, alias.mode, alias.blob)


def _withheld(alias: Entry) -> FileChange:
    note = (
        "a new link leads to a file that is excluded or named like a file of secrets, so it was"
        " not read; exclude the link too, or remove it"
    )
    return FileChange(alias.path, alias.path, "added", content="hidden", note=note)


def _still_counts(old: Version, taken: set[str]) -> bool:
    return old.is_readable or old.entry.path not in taken


def _read(pair: Pair, versions: Mapping[Entry, Version]) -> _Versions:
    old, new = pair
    return versions[old] if old else None, versions[new] if new else None


def _compare(repository: Repository, pairs: Sequence[_Versions]) -> list[FileChange]:
    files = {number: _without_hunks(*pair) for number, pair in enumerate(pairs)}
    texts = {number: pair for number, pair in enumerate(pairs) if _is_compared(*pair)}
    fitting, oversized = _patches_that_fit(repository, texts)
    for origin, number, hunks in fitting:
        if origin != number:
            del files[origin]
            files[number] = _without_hunks(pairs[origin][0], pairs[number][1])
        files[number] = replace(files[number], hunks=hunks)
    files |= {number: _oversized(files[number], size) for number, size in oversized.items()}
    whole = {}
    for number, file in files.items():
        if needs_whole_review(file) and _was_withheld(file, pairs[number][1]):
            note = "all of it must now be read, and it had the name of a file of secrets"
            files[number] = replace(file, hunks=(), content="hidden", before=None, note=note)
        elif needs_whole_review(file):
            files[number] = replace(file, before=None)
            whole[number] = None, pairs[number][1]
    fitting, oversized = _patches_that_fit(repository, whole)
    for _, number, hunks in fitting:
        removed = [line for line in files[number].lines() if line.kind == "-"]
        lines = sorted([*removed, *hunks[0]] if hunks else removed, key=lambda line: line.new)
        files[number] = replace(files[number], hunks=(tuple(lines),) if lines else ())
    files |= {number: _oversized(files[number], size) for number, size in oversized.items()}
    return list(files.values())


def _was_withheld(file: FileChange, new: Version | None) -> bool:
    return holds_secrets(file.old_path) or bool(new and holds_secrets(new.entry.target))


def _patches_that_fit(
    repository: Repository, pairs: Mapping[int, _Versions]
) -> tuple[list[FileDiff], dict[int, int]]:
    """Leaves out the largest for as long as the rest do not fit, and gives their sizes too."""
    oversized: dict[int, int] = {}
    sizes = {n: max(each.text_size for each in pair if each) for n, pair in pairs.items()}
    while True:
        # What was not readable was never reviewed, so the text that replaces it is new in full.
        before = {n: old if old.is_readable else None for n in sizes if (old := pairs[n][0])}
        after = {n: new for n in sizes if (new := pairs[n][1])}
        try:
            return list(patches(repository, before, after)), oversized
        except ChangeTooLargeError:
            # Deleted files go first, since leaving them out is no gap.
            deleted = sorted((n for n in sizes if not pairs[n][1]), key=sizes.__getitem__)
            if sum(sizes[n] for n in deleted) >= _LEAST_OVERSIZED_BYTES:
                oversized |= {n: sizes.pop(n) for n in deleted[len(deleted) // 2 :]}
                continue
            largest = max(sizes, key=sizes.__getitem__)
            oversized[largest] = sizes.pop(largest)
            gaps = sum(1 for n in oversized if pairs[n][1])
            if oversized[largest] < _LEAST_OVERSIZED_BYTES or gaps > _MOST_OVERSIZED:
                raise


def _is_compared(old: Version | None, new: Version | None) -> bool:
    if new and new.treatment.content == "oversized":
        return False
    return bool((old and old.is_readable and (old.size or not new)) or (new and new.is_readable))


def _without_hunks(old: Version | None, new: Version | None) -> FileChange:
    """A file with nothing to compare gets its descriptions for lines."""
    latest = new or old
    assert latest
    file = replace(
        _describe(old.entry if old else None, new.entry if new else None),
        content=latest.treatment.content,
        before=old.treatment if old and old.is_readable else None,
        after=new.treatment if new else None,
        note=_note(latest),
    )
    if file.content == "oversized":
        return _oversized(file, latest.size)
    if _is_compared(old, new):
        return file if latest.is_readable else replace(file, content="text")
    lines = [Line("-", 1, 1, old.description)] if old and old.description else []
    lines += [Line("+", 1 + len(lines), 1, new.description)] if new else []
    return replace(file, hunks=(tuple(lines),))


def _note(latest: Version) -> str:
    notes = [f"a link to {latest.entry.target}"] if latest.entry.target else []
    if latest.treatment.content == "mixed":
        notes.append(f"only the text among its {latest.size:,} bytes is read")
    return ", ".join(notes)


def _oversized(file: FileChange, size: int) -> FileChange:
    note = oversize_advice(file.path, f"at {size:,} bytes it is too large to compare")
    return replace(file, hunks=(), content="oversized", before=None, note=note)


def _describe(old: Entry | None, new: Entry | None) -> FileChange:
    path = _latest(old, new).path
    file = FileChange(
        path,
        old.path if old else path,
        "added" if not old else "deleted" if not new else "modified",
        old_mode=old.mode if old else None,
        new_mode=new.mode if new else None,
    )
    return file if file.old_path == path else replace(file, status="renamed")


def _latest(old: Entry | None, new: Entry | None) -> Entry:
    entry = new or old
    assert entry
    return entry
