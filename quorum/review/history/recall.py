"""Turns the history into claims on this change, and says which findings have lost their code."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from quorum.change.model import Skipped
from quorum.evidence.head import Head
from quorum.evidence.lookups.readings import digest
from quorum.evidence.source import Source
from quorum.review.finder.locate import Locator, step_at
from quorum.review.finding import TraceStep
from quorum.review.history.align import Alignment, align, compare
from quorum.review.history.follow import Follower
from quorum.review.history.model import SavedFinding
from quorum.review.history.moves import FileAnchor
from quorum.review.history.past import Past
from quorum.review.history.trail import ALIKE, VersionLines, line_key, similarity
from quorum.review.ledger import Claim, Site
from quorum.review.voting.policy import Policy


@dataclass(slots=True)
class Recalled:
    """What has become of the saved findings of one profile."""

    claims: list[Claim] = field(default_factory=list)
    ended: list[tuple[SavedFinding, Literal["gone", "excluded"]]] = field(default_factory=list)
    """Those that this push has ended, as they are to be saved."""
    passed_on: list[SavedFinding] = field(default_factory=list)
    """Those that had ended before, and those that this run is in no position to end."""


class Recaller:
    """Recalls the findings of one profile. It runs git, so it belongs on the worker."""

    def __init__(
        self, locator: Locator, past: Past, policy: Policy, skipped: Sequence[Skipped]
    ) -> None:
        self._locator = locator
        self._past = past
        self._follower = Follower(locator, past)
        self._policy = policy
        self._skipped = {each.file: each for each in skipped}

    def recall(self, findings: Sequence[SavedFinding]) -> Recalled:
        recalled = Recalled()
        # Of two records of one claim, as runs that overlapped leave, the first counts.
        for saved in sorted(findings, key=lambda each: not self._policy.blocks(each.finding)):
            claims = self._followed(saved) if saved.state == "open" else self._returned(saved)
            recalled.claims += claims
            if saved.state != "open":
                if not claims:
                    recalled.passed_on.append(saved)
            elif self._outlives_this_run(saved, is_found=bool(claims)):
                recalled.passed_on.append(saved)
            elif not claims:
                is_excluded = self._locator.evidence.head.is_excluded(saved.finding.file)
                gone = saved.model_copy(update={"state": "gone"})
                recalled.ended.append((gone, "excluded" if is_excluded else "gone"))
        self._add_those_with_new_ids(recalled)
        return recalled

    def _add_those_with_new_ids(self, recalled: Recalled) -> None:
        """A rename or a formatter changes the id by which a withdrawn finding would come back."""
        ended = [each for each in recalled.passed_on if each.state == "ended"]
        # Where the panel has let the same lines go, that verdict is the later one.
        for saved in sorted(ended, key=lambda each: self._policy.blocks(each.finding)):
            if place := self._follower.reappearance(saved):
                claim = self._carried(saved, place)
                if not any(_is_same_flaw(claim, other) for other in recalled.claims):
                    recalled.claims.append(claim)
                    recalled.passed_on.remove(saved)

    def _followed(self, saved: SavedFinding) -> list[Claim]:
        found = self._follower.follow(saved)
        places, blocks = list(found.places), self._policy.blocks(saved.finding)
        if found.guess and blocks and not self._is_in_base(saved):
            places.append(found.guess)
        claims = [self._carried(saved, place) for place in places]
        # A dismissal covers one occurrence: the one that is as it was reported, if any is.
        scopes = {mention.scope for mention in saved.mentions}
        claims.sort(key=lambda claim: claim.site.scope not in scopes)
        for other in claims[1:]:
            other.mentions = ()
        if not blocks:
            return claims[:1]
        is_intact = found.is_intact and claims
        if not is_intact and (hidden := self._out_of_sight(saved, is_found=bool(found.places))):
            return [hidden]
        copy = saved.finding.without_verdict()
        copy = copy.model_copy(update={"trace": (), "first_commit": None})
        copies = [self._locator.claim(copy, each.index, each.anchor) for each in found.copies]
        # Otherwise, pasting the lines and deleting the original would reset the count of rechecks.
        for each in copies:
            each.rechecks = saved.rechecks
        return claims + copies

    def _returned(self, saved: SavedFinding) -> list[Claim]:
        find = self._follower.reappearance if saved.state == "gone" else self._follower.revive
        place = find(saved)
        return [self._carried(saved, place)] if place else []

    def _carried(self, saved: SavedFinding, place: FileAnchor) -> Claim:
        head = self._locator.evidence.head
        steps = _follow_trace(saved, place.index.file.path, head, self._past)
        first_commit = saved.finding.first_commit or saved.trail.head
        finding = saved.finding.model_copy(update={"trace": steps, "first_commit": first_commit})
        located = self._locator.claim(finding, place.index, place.anchor)
        claim = Claim.carried(saved, located.finding, located.site)
        old, new = saved.finding.file, claim.finding.file
        if claim.rechecks and old != new and old not in head.all_paths:
            claim.rechecks = tuple(each.renamed(old, new) for each in claim.rechecks)
        return claim

    def _outlives_this_run(self, saved: SavedFinding, *, is_found: bool) -> bool:
        """Neither a run on an older commit nor one against another base shows that it is fixed."""
        if not self._policy.blocks(saved.finding):
            return False
        return self._past.is_ahead(saved.trail.head) or (not is_found and self._is_in_base(saved))

    def _is_in_base(self, saved: SavedFinding) -> bool:
        """Whether the base has gained the finding's lines, or lost those that it was missing."""
        trail, base = saved.trail, self._locator.change.base
        if trail.base == base or not trail.length:
            return False
        empty = VersionLines.of(())
        old = self._past.version(trail.base, trail.base_path) or empty
        new = self._past.version(base, trail.path) or empty
        if trail.is_removed:
            return new.keys.count(trail.cited_keys[0]) < old.keys.count(trail.cited_keys[0])
        known = set(old.keys)
        gained = (text for text, key in zip(new.texts, new.keys, strict=True) if key not in known)
        return any(_is_alike(saved, text) for text in gained)

    def _out_of_sight(self, saved: SavedFinding, *, is_found: bool) -> Claim | None:
        """Code that moves into a file which is not reviewed is not gone."""
        change, trail = self._locator.change, saved.trail
        own = self._locator.files.get(trail.path)
        if trail.is_removed and own and own.status == "deleted" and not own.hunks:
            return held(saved, digest(change.head))  # A large deletion is only named.
        files = [f for f in change.files if f.path in self._skipped and f.status != "deleted"]
        for file in files:
            is_binary = file.content in ("media", "binary", "executable")
            is_gap = self._skipped[file.path].gap is not None
            is_own = trail.path in (file.path, file.old_path)
            # git pairs a rename by content, which a gap does not have.
            may_be_own = file.status == "added" and trail.path not in self._locator.files
            if (is_own and (is_binary or is_gap)) or (may_be_own and is_gap and not is_found):
                return held(saved, digest(change.head), file.path)
        # The finding's own path is skipped only if the maintainers have since excluded it.
        paths = [file.path for file in files if file.path != trail.path]
        if trail.is_removed or not trail.length or not paths:
            return None
        texts, old = self._locator.evidence.texts, self._past.texts(trail.head)
        texts.load(paths)
        for path in paths:
            text = texts.get(path) or ""
            number = _line_with_neighbour(saved, VersionLines.of_text(text))
            if number and not (old and old.get(path) == text):
                return held(saved, digest(text), path, line=number, end_line=number)
        return None


def held(saved: SavedFinding, scope: str, path: str | None = None, **lines: int) -> Claim:
    """A finding whose code no model can be shown. Its verdict stands."""
    finding = saved.finding.in_file(path or saved.finding.file).model_copy(update=lines)
    claim = Claim.carried(saved, finding, Site(saved.trail, scope))
    claim.state = "done"
    return claim


def _is_same_flaw(one: Claim, other: Claim) -> bool:
    return one.finding.category == other.finding.category and one.site.overlaps(other.site)


def _line_with_neighbour(saved: SavedFinding, version: VersionLines) -> int | None:
    keys, offset = saved.trail.keys, saved.trail.offset
    neighbours = {*keys[max(offset - 1, 0) : offset], *keys[offset + 1 : offset + 2]}
    for at, text in enumerate(version.texts):
        beside = {*version.keys[max(at - 1, 0) : at], *version.keys[at + 1 : at + 2]}
        if (beside & neighbours or not neighbours) and _is_alike(saved, text):
            return version.numbers[at]
    return None


def _is_alike(saved: SavedFinding, line: str) -> bool:
    return similarity(saved.finding.evidence.partition("\n")[0], line) >= ALIKE


def _follow_trace(saved: SavedFinding, path: str, head: Head, past: Past) -> tuple[TraceStep, ...]:
    """A saved finding's trace in this head, where its own file is now at `path`."""
    trace = saved.finding.trace
    paths = [path if step.file == saved.finding.file else step.file for step in trace]
    head.load(paths)
    steps = []
    for step, source in zip(trace, map(head.source, paths), strict=True):
        if source:
            number = _number_now(step, source, past.version(saved.trail.head, step.file))
            steps.append(step_at(source, number, step.note))
    return tuple(filter(None, steps))


def _number_now(step: TraceStep, source: Source, old: VersionLines | None) -> int:
    """By the diff, else at the nearest line that reads the same, else where it was."""
    new = VersionLines.of(source.texts.items())
    found = Alignment()
    if old:
        at = old.position(step.line)
        found = align(compare(old.keys, new.keys), range(at, at + 1), step.code, new)
    if found.is_exact:
        return new.numbers[found.positions[0]]
    key = line_key(step.code)
    alike = [number for number, each in zip(new.numbers, new.keys, strict=True) if each == key]
    edited = [new.numbers[at] for at in found.positions[:1]]
    return min([*alike, *edited], key=lambda number: abs(number - step.line), default=step.line)
