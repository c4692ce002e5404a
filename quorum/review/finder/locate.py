"""Turns proposals and leads into claims, with their place and trace checked against git."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache

from quorum.change.model import Change, Line
from quorum.config.model import Profile
from quorum.errors import GitError
from quorum.evidence.credentials import MASK, mask
from quorum.evidence.gather import Evidence
from quorum.evidence.head import Head
from quorum.evidence.listing import clip
from quorum.evidence.lookups.readings import digest
from quorum.evidence.model import Lead
from quorum.evidence.scanner.secrets import CREDENTIAL_RULE
from quorum.evidence.source import Source
from quorum.evidence.surroundings import numbers_at
from quorum.review.asking.replies import Proposal, Step
from quorum.review.diff_index import Anchor, DiffIndex, line_digest
from quorum.review.finder.attribute import undecorated
from quorum.review.finding import FINDER, Finding, TraceStep, identify, occurrences, unplaced
from quorum.review.history.trail import Trail, VersionLines
from quorum.review.ledger import Claim, Site

_LONGEST_EVIDENCE_LINE = 400
_MOST_STEPS = 10
_LONGEST_NOTE = 300
_LONGEST_CODE = 300


class Locator:
    """Anchors one profile's claims in the changed files. It runs git, so use the worker."""

    def __init__(
        self,
        profile: Profile,
        change: Change,
        evidence: Evidence,
        origins: Mapping[str, Sequence[str]],
    ) -> None:
        self.origins = origins
        self.profile = profile.id
        self.looks_up = profile.lookup_rounds > 0
        self.change = change
        self.evidence = evidence
        self.files = {file.path: file for file in evidence.raw}
        self.version = cache(self._version)
        self._indexes = cache(self._index)

    def index(self, path: str, *, prose: bool) -> DiffIndex:
        """The whole file where that is known, with added comments blanked unless `prose`."""
        is_prose = prose or path in self.evidence.documents
        return self._indexes(path, is_prose and self.evidence.head.hides_prose)

    def source(self, index: DiffIndex) -> Source:
        source = self._head(index.prose).source(index.file.path)
        assert source
        return source

    def proposed(self, proposals: Iterable[Proposal], prose: bool) -> list[Claim]:
        claims = []
        for proposal in proposals:
            index = self.index(proposal.file, prose=prose)
            anchor = index.anchor(proposal.quote, proposal.line)
            steps = _checked_trace(self._steps(proposal, index, anchor), self.evidence.head)
            claims.append(self.claim(self._draft(FINDER, proposal, steps), index, anchor))
        return claims

    def suspected(self, leads: Sequence[Lead]) -> list[Claim]:
        """The claims of the leads that touch a changed line."""
        claims = []
        for lead in leads:
            if cited := self._cited_by(lead):
                claims.append(self.claim(self._draft(lead.rule, lead, ()), *cited))
        return claims

    def claim(self, finding: Finding, index: DiffIndex, anchor: Anchor) -> Claim:
        """What `finding` says, at this place."""
        cited = index.cited(anchor)
        line, end_line = index.head_lines(anchor)
        shown = [clip(each, anchor.column, _LONGEST_EVIDENCE_LINE) for each in cited[:1]]
        shown += [clip(each, 0, _LONGEST_EVIDENCE_LINE) for each in cited[1:]]
        place = {
            "id": identify(self.profile, index, anchor),
            "line": line,
            "end_line": end_line,
            "removed": bool(cited) and cited[0].kind == "-",
            "evidence": "\n".join(each.text for each in shown),
            "first_commit": finding.first_commit or self.change.head,
        }
        path = index.file.path
        finding = finding.in_file(path, self.origins.get(path, ())).model_copy(update=place)
        scope = self._scope(index, cited, finding.trace)
        return Claim(finding, Site(self._trail(finding, index, anchor), scope, index, anchor))

    def _steps(self, proposal: Proposal, index: DiffIndex, anchor: Anchor) -> list[Step]:
        # The number of a removed line means other code in the head.
        removed = {(proposal.file, ln.old) for ln in index.cited(anchor) if ln.kind == "-"}
        steps = [step for step in proposal.trace if (step.file, step.line) not in removed]
        if self.looks_up:
            return steps
        return [step for step in steps if step.file in self.files]

    def _draft(self, source: str, origin: Proposal | Lead, steps: Sequence[TraceStep]) -> Finding:
        return unplaced(
            profile=self.profile,
            source=source,
            category=mask(origin.category).strip() or "uncategorised",
            severity=origin.severity or "medium",
            summary=mask(origin.summary),
            fix=mask(origin.fix),
            trace=tuple(steps),
        )

    def _cited_by(self, lead: Lead) -> tuple[DiffIndex, Anchor] | None:
        span = lead.span
        for prose in (False, True):
            index = self.index(span.path, prose=prose)
            rows = index.numbered("-" if span.removed else "+", span.start, span.end)
            code = "".join(index.squeezed[row] for row in rows)
            # What the lead is about may have stood in a comment, and been blanked with it.
            is_in_code = MASK in code if lead.rule == CREDENTIAL_RULE else bool(code)
            if is_in_code:
                break
        return (index, index.cite(rows, span.column)) if rows else None

    def _trail(self, finding: Finding, index: DiffIndex, anchor: Anchor) -> Trail:
        file, cited = index.file, index.cited(anchor)
        kinds = {line.kind for line in cited}
        trail = Trail(
            base=self.change.base,
            head=self.change.head,
            path=file.old_path if finding.removed else file.path,
            base_path=file.old_path,
            kind=next((kind for kind in "-+" if kind in kinds), " "),
            prose=index.prose,
            first=cited[0].number if cited else 1,
            length=0,
            column=anchor.column,
        )
        if not cited:
            return trail
        version = self.version(file.path, finding.removed)
        start = version.position(cited[0].number)
        length = max(version.position(cited[-1].number + 1) - start, 0)
        keys, offset = version.around(start, length)
        text = line_digest(cited[0].text)
        rows = occurrences(self.profile, index, finding.id, text, cited[0].kind)
        located = {"length": length, "keys": keys, "offset": offset, "text": text}
        located |= {"occurrence": rows.index(anchor.rows[0]), "occurrences": len(rows)}
        return trail.model_copy(update=located)

    def _scope(self, index: DiffIndex, cited: Sequence[Line], steps: Sequence[TraceStep]) -> str:
        source = self.source(index)
        texts = [line.text.rstrip() for line in cited if line.kind == "-" and line.text.strip()]
        texts += definitions(source, numbers_at(source, cited))
        for step in steps:
            if other := self.evidence.head.source(step.file):
                texts += definitions(other, [step.line])
        return digest(texts)

    def _index(self, path: str, prose: bool) -> DiffIndex:
        source = self._head(prose).source(path)
        assert source
        return DiffIndex(source.whole_change(), prose=prose)

    def _version(self, path: str, removed: bool) -> VersionLines:
        """One side of a changed file, as written."""
        return VersionLines.of_side(self.index(path, prose=True), removed=removed)

    def _head(self, prose: bool) -> Head:
        return self.evidence.raw_head if prose else self.evidence.head


def definitions(source: Source, numbers: Iterable[int]) -> list[str]:
    """The code of the definitions around these lines, with the headers above them."""
    held = {
        n for number in numbers for n in (*source.scope(number), *source.outline.headers(number))
    }
    return [source.code[number] for number in sorted(held) if number in source.code]


def _checked_trace(steps: Sequence[Step], head: Head) -> tuple[TraceStep, ...]:
    """The steps that name a line of code which a judge may see."""
    steps = steps[: 2 * _MOST_STEPS]
    found: dict[tuple[str, int], TraceStep] = {}
    with suppress(GitError):
        head.load(path for step in steps for path in (step.file, undecorated(step.file)))
        for step in steps:
            source = head.source(step.file) or head.source(undecorated(step.file))
            note = mask(step.note)[:_LONGEST_NOTE]
            if source and (real := step_at(source, step.line, note)):
                found.setdefault((real.file, real.line), real)
    return tuple(found.values())[:_MOST_STEPS]


def step_at(source: Source, number: int, note: str) -> TraceStep | None:
    """None when no judge would see code on that line."""
    if not source.texts.get(number, "").strip():
        return None
    code = clip(source.line(number), 0, _LONGEST_CODE).text.strip()
    return TraceStep(file=source.path, line=number, note=note, code=code)
