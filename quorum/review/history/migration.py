"""Reads the findings that version 1.0.0 saved: one entry of the answer cache for each file.

An entry's key is a hash of the profile and the path, and a finding names its line by a hash too.
So they can be placed only once the change is known.
"""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from quorum.errors import GitError
from quorum.providers.interface import Store
from quorum.review.diff_index import Anchor, line_digest
from quorum.review.finder.locate import Locator
from quorum.review.finding import Vote, identify, unplaced
from quorum.review.history.model import History, LegacyFile, Loss, Mention, SavedFinding
from quorum.review.history.past import Past
from quorum.review.history.trail import Trail, VersionLines
from quorum.review.voting.policy import Policy
from quorum.severity import Severity

_MOST_ALIKE_LINES = 10
_DAMAGED = Loss(key="version-1.0.0", detail="Findings that version 1.0.0 saved are damaged.")


class _Stored(BaseModel):
    """The base of what version 1.0.0 saved."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class _Claim(_Stored):
    """What a finding said."""

    source: str
    category: str
    severity: Severity
    summary: str
    fix: str


class _Ballots(_Stored):
    """The votes on it."""

    votes: tuple[Vote, ...]


class _Carried(_Stored):
    """One saved finding."""

    id: str
    claim: _Claim
    ballots: _Ballots
    discarded: bool
    prose: bool
    kind: str
    spellings: tuple[str, ...]
    """The `line_digest` of its first line, with and without that line's comment."""
    position: tuple[int, int]
    """Which of the diff's lines like that one it was, and how many there were."""
    length: int
    column: int


def migrate(
    history: History, store: Store | None, locator: Locator, past: Past, policy: Policy
) -> History:
    """Moves one profile's findings into the history. A cache directory is asked only once."""
    files = list(history.legacy)
    if store and not history.sources:
        keys = (_key(locator.profile, path) for path in _changed_paths(locator))
        files += [LegacyFile(key=key, findings=text) for key in keys if (text := store.get(key))]
    findings, losses, left = list(history.findings), list(history.losses), []
    paths = cache(lambda head: _paths_by_key(head, locator, past))
    seen = set()
    for file in files:
        path = paths(None).get(file.key) or paths(file.head).get(file.key)
        if path is None:
            left.append(file)
            continue
        carried = _parse(file)
        if carried is None:
            losses.append(_DAMAGED)
            continue
        for each in carried:
            if (each.id, each.position, each.claim) not in seen and not each.discarded:
                findings += _migrated(each, path, file.head, locator, past, policy)
            seen.add((each.id, each.position, each.claim))
    update = {"findings": tuple(findings), "legacy": tuple(left), "losses": tuple(losses)}
    return history.model_copy(update=update)


def may_block(history: History) -> bool:
    """Whether the history holds open findings that have not been migrated yet."""
    parsed = [_parse(file) for file in history.legacy]
    return None in parsed or any(not each.discarded for file in parsed for each in file or ())


def _migrated(
    old: _Carried, path: str, head: str | None, locator: Locator, past: Past, policy: Policy
) -> Iterator[SavedFinding]:
    draft = unplaced(profile=locator.profile, first_commit=head, **old.claim.model_dump())
    draft = policy.with_votes(draft, old.ballots.votes)
    before = past.texts(head)
    if anchor := _unmoved(old, path, locator):
        claim = locator.claim(draft, locator.index(path, prose=old.prose), anchor)
        # A dismissal went by the id alone. It is known to cover only what has not changed since.
        is_as_it_was = before and before.get(path) == locator.evidence.texts.get(path)
        mention = Mention(
            id=old.id, severity=draft.severity, scope=claim.site.scope, last_comment=0
        )
        mentions = (mention,) if is_as_it_was or head is None else ()
        yield SavedFinding(finding=claim.finding, trail=claim.site.trail, mentions=mentions)
        return
    is_removed = old.kind == "-"
    if before and not is_removed:
        version = VersionLines.of_text(before.get(path) or "")
    elif path in locator.files:
        version, head = locator.version(path, is_removed), locator.change.head
    else:
        return
    side_path = locator.files[path].old_path if is_removed else path
    alike = [at for at, text in enumerate(version.texts) if line_digest(text) in old.spellings]
    ordinal, count = old.position
    for at in [alike[ordinal]] if len(alike) == count else alike[:_MOST_ALIKE_LINES]:
        keys, offset = version.around(at, old.length)
        number = version.numbers[at]
        trail = Trail(
            base=locator.change.base,
            head=head,
            path=side_path,
            base_path=side_path,
            kind=old.kind,
            prose=old.prose,
            first=number,
            length=min(old.length, len(keys) - offset),
            column=old.column,
            keys=keys,
            offset=offset,
        )
        place = {"id": old.id, "file": path, "line": number, "end_line": number}
        finding = draft.model_copy(update=place | {"evidence": version.texts[at][:400]})
        yield SavedFinding(finding=finding, trail=trail)


def _unmoved(old: _Carried, path: str, locator: Locator) -> Anchor | None:
    """Its place in this change, if that still has its id."""
    if path not in locator.files:
        return None
    index = locator.index(path, prose=old.prose)
    if not old.kind:
        return None if index.lines else Anchor()
    kinds = "+ " if old.kind == " " else old.kind
    alike = {row for spelling in old.spellings for row in index.rows_reading(spelling)}
    rows = sorted(r for r in alike if index.lines[r].kind in kinds and index.is_in_diff(r))
    ordinal, count = old.position
    if len(rows) != count or identify(locator.profile, index, Anchor((rows[ordinal],))) != old.id:
        return None
    other_side = "+" if old.kind == "-" else "-"
    following = range(rows[ordinal], len(index.lines))
    non_blank = [r for r in following if index.lines[r].kind != other_side and index.squeezed[r]]
    return index.cite(non_blank[: max(old.length, 1)] or [rows[ordinal]], old.column)


def _changed_paths(locator: Locator) -> set[str]:
    return {path for file in locator.files.values() for path in (file.path, file.old_path)}


def _paths_by_key(head: str | None, locator: Locator, past: Past) -> dict[str, str]:
    paths = _changed_paths(locator)
    texts = past.texts(head)
    with suppress(GitError):
        paths.update(texts.tree.paths() if texts and texts.tree else ())
    return {_key(locator.profile, path): path for path in paths}


def _key(profile: str, path: str) -> str:
    return hashlib.sha256(repr(("carried", profile, path)).encode()).hexdigest()


def _parse(file: LegacyFile) -> list[_Carried] | None:
    try:
        return TypeAdapter(list[_Carried]).validate_json(file.findings)
    except ValidationError:
        return None
