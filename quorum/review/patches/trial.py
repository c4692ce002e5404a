"""The change as it would be with a patch, for the scanner and the panel to look at."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from quorum.change.model import Change, FileChange, Line
from quorum.change.overlay import Overlay
from quorum.change.treatment import treat
from quorum.config.model import Profile
from quorum.evidence.gather import Evidence
from quorum.evidence.head import Head, Texts
from quorum.evidence.lookups.patched import PatchedLookups
from quorum.evidence.model import Lead
from quorum.evidence.scanner.scan import scan
from quorum.review.diff_index import Anchor, DiffIndex
from quorum.review.finder.locate import Locator
from quorum.review.finding import Edit, Patch
from quorum.review.history.align import compare
from quorum.review.history.model import SavedFinding
from quorum.review.history.past import Past
from quorum.review.ledger import Claim
from quorum.review.patches.edits import applied
from quorum.review.patches.errors import NoPatchError
from quorum.review.rechecks.citations import HeadLines
from quorum.review.unified import split_lines


class Trial:
    """Making one parses, so use the worker. It raises `NoPatchError` where no vote is needed."""

    def __init__(self, patch: Patch, claim: Claim, profile: Profile, locator: Locator) -> None:
        self.patch = patch
        self._edits: dict[str, list[Edit]] = {}
        for edit in patch.edits:
            self._edits.setdefault(edit.file, []).append(edit)
        head = locator.evidence.head
        before, edited_before = _with_edits(locator, dict.fromkeys(self._edits, ()))
        after, edited = _with_edits(locator, self._edits)
        leads = scan(after, edited)
        earlier = scan(before, edited_before) if leads else []
        if new := next((lead for lead in leads if not self._was_among(lead, earlier)), None):
            raise NoPatchError(f"The scanner has a new lead with the patch: {new.rule}.")

        # Other changed files are blanked only if they are looked up.
        path = claim.finding.file
        files = edited if path in self._edits else [*edited, locator.files[path]]
        evidence = Evidence(after, files, apart=head.hides_prose, is_excluded=head.is_excluded)
        if all(_code(head, each) == _code(evidence.head, each) for each in self._edits):
            raise NoPatchError("The patch changes no code.")
        self.locator = Locator(profile, after, evidence, locator.origins)
        self.lookups = PatchedLookups(evidence.head, locator.evidence.lookups, self._edits)
        self.past = _Unpatched(self.locator, Texts(before.after))
        self.claim = self._followed(claim)

    def cited(self) -> HeadLines:
        """Where each edit starts and ends, which may be far from the finding."""
        edits = self.patch.edits
        spans = [(each.file, self._moved(each.file, each.line, each.end_line)) for each in edits]
        return sorted({(path, number) for path, span in spans for number in span})

    def _followed(self, claim: Claim) -> Claim:
        finding = claim.finding
        steps = [
            step.model_copy(update={"line": self._moved(step.file, step.line, step.line)[0]})
            for step in finding.trace
        ]
        index = self.locator.index(finding.file, prose=False)
        anchor = self._anchor(claim, index) if finding.file in self._edits else claim.site.anchor
        retraced = finding.model_copy(update={"trace": tuple(steps)})
        moved = self.locator.claim(retraced, index, anchor)
        moved.earlier = SavedFinding(finding=finding, trail=claim.site.trail)
        return moved

    def _anchor(self, claim: Claim, index: DiffIndex) -> Anchor:
        """The cited lines, or what has taken their place."""
        finding, trail = claim.finding, claim.site.trail
        first, last = self._moved(finding.file, finding.line, finding.end_line)
        rows = index.numbered("+", first, last) + index.numbered(" ", first, last)
        if finding.removed:
            last_removed = trail.first + len(claim.site.anchor.rows) - 1
            rows = index.numbered("-", trail.first, last_removed) or rows
        written = [row for row in rows if index.squeezed[row]]
        return index.cite(written, trail.column) if written else index.anchor("", first)

    def _moved(self, path: str, first: int, last: int) -> tuple[int, int]:
        """Where lines of the head are after the patch. An edited one stands for its whole edit."""
        for edit in reversed(self._edits.get(path, ())):
            growth = len(split_lines(edit.replacement)) - (edit.end_line - edit.line + 1)
            first = first + growth if first > edit.end_line else min(first, edit.line)
            last = max(last, edit.end_line) + growth if last >= edit.line else last
        return first, max(first, last)

    def _was_among(self, lead: Lead, earlier: Sequence[Lead]) -> bool:
        span = lead.span
        for each in earlier:
            old = each.span
            if (each.rule, old.path, old.removed) == (lead.rule, span.path, span.removed):
                lines = old.start, old.end
                first, last = lines if old.removed else self._moved(old.path, *lines)
                if first <= span.start <= last:
                    return True
        return False


class _Unpatched(Past):
    """A past of one commit, the head, so that a second vote is shown what the patch changes."""

    def __init__(self, locator: Locator, head: Texts) -> None:
        super().__init__(locator)
        self._head = head

    def _texts(self, commit: str | None) -> Texts:
        return self._head


def _code(head: Head, path: str) -> list[str]:
    source = head.source(path)
    return list(source.code.values()) if source else []


def _with_edits(
    locator: Locator, edits: Mapping[str, Sequence[Edit]]
) -> tuple[Change, list[FileChange]]:
    """The change, and its edited files. It starts from masked text, so no edit can unmask any."""
    texts, edited = {}, []
    for path, own in edits.items():
        source = locator.evidence.raw_head.source(path)
        assert source
        known = source.known_lines()
        texts[path] = applied([f"{text}\n" for _, text in known], own).replace("\r\n", "\n")
        same = treat(path, None, "text", known[0][1])
        file = source.change or FileChange(path, path, "modified", before=same, after=same)
        if file.hunks:
            base = [line for line in source.whole_change().lines() if line.kind != "+"]
        else:
            base = [Line(" ", number, number, text) for number, text in known]
        new = [line.removesuffix("\n") for line in split_lines(texts[path])]
        hunk = tuple(_compared(base, new))
        edited.append(replace(file, hunks=(hunk,) if hunk else ()))
    change = locator.change
    assert change.after
    files = (*(file for file in change.files if file.path not in edits), *edited)
    return replace(change, files=files, after=Overlay(change.after, texts)), edited


def _compared(base: Sequence[Line], new: Sequence[str]) -> Iterator[Line]:
    """The whole file as one hunk, so that it has lines even where a patch undoes its change."""
    numbers = [*(line.old for line in base), base[-1].old + 1 if base else 1]
    for tag, start, stop, new_start, new_stop in compare([line.text for line in base], new):
        if tag == "equal":
            yield from (
                Line(" ", line.old, number, line.text)
                for number, line in enumerate(base[start:stop], new_start + 1)
            )
        else:
            yield from (Line("-", ln.old, new_start + 1, ln.text) for ln in base[start:stop])
            added = enumerate(new[new_start:new_stop], new_start + 1)
            yield from (Line("+", numbers[stop], number, text) for number, text in added)
