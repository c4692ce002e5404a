"""The order in which every format shows findings, and the words that it uses for them."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from textwrap import dedent
from typing import Literal, NamedTuple, get_args

from quorum.reports.escape import cut, inline, line
from quorum.review.finding import Finding, Patch, Vote, shared_ids
from quorum.review.result import RecheckOutcome, Resolved, Result
from quorum.severity import SEVERITIES

Status = Literal["blocking", "kept", "unreviewed", "dismissed", "discarded"]

OPEN: tuple[Status, ...] = ("blocking", "kept", "unreviewed")
FOLDED = "Also claimed about this code"
RESOLVED = "Resolved since the last run"

_EVIDENCE_LINES = 12
_EVIDENCE_LINE_BYTES = 240
_FOLDED_BYTES = 200
_PATCH_LINES = 60
_PATCH_LINE_BYTES = 400
_RECHECKS = {
    "withdrawn": "the panel withdrew the finding",
    "upheld": "the panel upheld the finding",
    "lapsed": "the panel had withdrawn the finding",
    "postponed": "postponed",
    "refused": "refused",
}
_RESOLUTIONS = {
    "gone": "its code is gone",
    "withdrawn": "the panel withdrew it",
    "excluded": "its file is excluded now",
}


class ListedFinding(NamedTuple):
    """A finding as reports list it."""

    finding: Finding
    status: Status
    fingerprint: str
    """Unlike the id, it tells apart the flaws on one line."""
    handle: str
    """What a comment calls it: its id, with its line if other places block under that id."""

    @property
    def label(self) -> str:
        if self.finding.would_block:
            return "Would block"
        return "Warning" if self.status == "kept" else self.status.capitalize()

    @property
    def kind(self) -> str:
        return f"{self.finding.severity} severity, {cut(line(self.finding.category), 80)}"


def entries(result: Result, *statuses: Status) -> list[ListedFinding]:
    """The findings that have one of `statuses`, the most pressing first."""
    findings = (*result.kept, *result.unreviewed, *result.dismissed, *result.discarded)
    judged: list[tuple[Finding, Status]] = [
        (finding, "blocking" if finding.blocking else finding.status) for finding in findings
    ]
    # Twins are numbered in an order that neither their status nor the finder's order affects.
    judged.sort(key=lambda pair: (pair[0].line, pair[0].source, pair[0].summary))
    twins: Counter[tuple[str, str]] = Counter()
    shared = shared_ids(findings)
    found = []
    for finding, judgement in judged:
        key = finding.id, finding.category
        twins[key] += 1
        if judgement in statuses:
            handle = f"{finding.id}:{finding.line}" if finding.id in shared else finding.id
            found.append(ListedFinding(finding, judgement, fingerprint(*key, twins[key]), handle))
    return sorted(found, key=_urgency)


def by_place(ordered: Iterable[ListedFinding]) -> list[list[ListedFinding]]:
    """Gathers the flaws on one line at the place of the first."""
    groups: dict[tuple[str, int], list[ListedFinding]] = {}
    for entry in ordered:
        groups.setdefault(entry.finding.place, []).append(entry)
    return list(groups.values())


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def place(file: str, line_number: int | None = None) -> str:
    return cut(line(file), 400) + (f":{line_number}" if line_number else "")


def removal(finding: Finding) -> str:
    """What follows the place of a finding about lines that are gone."""
    return " (removed lines)" if finding.removed else ""


def evidence_lines(finding: Finding) -> list[tuple[str, str]]:
    """The first cited lines, each with its gutter: a line number, or a minus if it was removed."""
    cited = finding.evidence.split("\n") if finding.evidence else []
    shown = [cut(text, _EVIDENCE_LINE_BYTES).expandtabs(4) for text in cited[:_EVIDENCE_LINES]]
    texts = inline(dedent("\n".join(shown))).split("\n") if shown else []
    width = len(str(finding.line + len(texts)))
    rows = [
        ("-" if finding.removed else str(number).rjust(width), text)
        for number, text in enumerate(texts, finding.line)
    ]
    if len(cited) > len(shown):
        rows.append(("…".rjust(len(rows[0][0])), ""))
    return rows


def patch_lines(patch: Patch) -> list[str]:
    """The start of its diff. No line starts with a backtick, which would end a Markdown block."""
    rows = patch.diff.replace("\r\n", "\n").removesuffix("\n").split("\n")
    rows = [row for row in rows if not row.startswith(("diff --git ", "`"))]
    shown = [inline(cut(row, _PATCH_LINE_BYTES)) for row in rows[:_PATCH_LINES]]
    if len(rows) > len(shown):
        shown.append("… `--output patch=FILE` writes all of it.")
    return shown


def tally(finding: Finding) -> str:
    """How the panel voted, such as `2 of 3 voted to keep, medium confidence`."""
    if not finding.votes:
        return "no panel voted"
    count = Counter(vote.keep for vote in finding.votes)
    parts = [f"{count[True]} of {len(finding.votes)} voted to keep"]
    if count[None]:
        parts.append(f"{count[None]} did not vote")
    if finding.confidence:
        parts.append(f"{finding.confidence} confidence")
    return ", ".join(parts)


def stance(vote: Vote) -> str:
    """Such as `keep, high severity`."""
    word = {True: "keep", False: "reject", None: "no vote"}[vote.keep]
    return f"{word}, {vote.severity} severity" if vote.keep and vote.severity else word


def vote_reason(vote: Vote) -> str:
    text = vote.error or vote.explanation or ""
    return f"(From the fallback, {vote.model}.) {text}" if vote.fallback_for else text


def trace_rows(finding: Finding) -> list[tuple[str, str, str]]:
    """Each step's place, note and code, each on one line."""
    return [
        (place(step.file, step.line), line(step.note), line(cut(step.code, _EVIDENCE_LINE_BYTES)))
        for step in finding.trace
    ]


def folded_claims(finding: Finding) -> list[str]:
    return [
        line(f"line {each.line}, {cut(each.category, 80)}: {cut(each.summary, _FOLDED_BYTES)}")
        for each in finding.folded
    ]


def resolution(resolved: Resolved) -> str:
    return _RESOLUTIONS[resolved.reason]


def recheck(each: RecheckOutcome) -> str:
    text = f"`{each.id}`, comment {each.comment}: {_RECHECKS[each.outcome]}."
    places = ", ".join(f"`{cut(place, 300)}`" for place in each.cited)
    shown = f"The voters were shown {places}." if places else ""
    return line(" ".join(filter(None, [text, cut(each.detail, 1000), shown])))


def origin(finding: Finding) -> str:
    source = "the finder" if finding.source == "finder" else f"rule {finding.source}"
    return f"{finding.profile} profile, from {source}"


def _urgency(entry: ListedFinding) -> tuple[int, bool, int, str, int]:
    finding = entry.finding
    status = get_args(Status).index(entry.status)
    severity = SEVERITIES.index(finding.severity)
    return status, not finding.would_block, severity, finding.file, finding.line


def cwe_number(finding: Finding) -> int | None:
    found = re.match(r"CWE-(\d{1,5})\b", finding.category, re.IGNORECASE | re.ASCII)
    return int(found[1]) if found else None


def cwe_url(number: int) -> str:
    return f"https://cwe.mitre.org/data/definitions/{number}.html"
