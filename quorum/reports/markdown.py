"""The summary that a pull request gets, in GitHub's Markdown."""

import sys
from collections.abc import Sequence

from quorum.languages.table import language_of
from quorum.reports import findings, verdict
from quorum.reports.escape import cell, code, code_block, cut, markdown
from quorum.reports.findings import ListedFinding
from quorum.reports.layout import Section, Step, fill, fold
from quorum.reports.overruling import how_to_overrule, how_to_recheck
from quorum.reports.patch import UNTESTED
from quorum.review.finding import Finding
from quorum.review.result import Resolved, Result

_STATUS_ICONS = {"blocking": "🔴\xa0", "kept": "🟡\xa0", "unreviewed": "⚪\xa0"}
_FINDINGS_HEAD = "| Status | Where, and id | Finding |\n|:--|:--|:--|\n"
_CUT = "*This summary was shortened to fit. The job's log and the JSON result hold everything.*"
_FIELD_BYTES = 2000
_ROW_BYTES = 200


def render(result: Result) -> str:
    return summary(result, limit_bytes=sys.maxsize)


def summary(result: Result, *, limit_bytes: int, notes: Sequence[str] = ()) -> str:
    """At most `limit_bytes`. `notes` are plain sentences about the run, shown near the end."""
    heading = f"## {_icon(result)} {verdict.title(result)}"
    opening = [heading, *map(markdown, [*verdict.caveats(result), how_to_recheck(result)])]
    closing = [*(f"> Note: {_text(note)}" for note in notes), "---", _facts(result)]
    sections, steps = _sections(result)

    def document(*footer: str) -> str:
        blocks = [*opening, *(section.render() for section in sections), *closing, *footer]
        return "\n\n".join(filter(None, blocks)) + "\n"

    def fits(text: str) -> bool:
        return len(text.encode()) <= limit_bytes

    for section in sections:
        section.listed, section.detailed = len(section.rows), len(section.details)
    if fits(whole := document()):
        return whole
    for section in sections:
        section.listed = section.detailed = 0
    fill(steps, lambda: fits(document(_CUT)))
    shortest = cut(verdict.title(result), limit_bytes)
    return next(filter(fits, [document(_CUT), f"{heading}\n\n{_CUT}\n"]), shortest)


def _icon(result: Result) -> str:
    if verdict.outcome(result) == "Passed":
        return "✅"
    return "❌" if result.exit_code and result.meta.fail_on != "none" else "⚠️"


def _sections(result: Result) -> tuple[list[Section], list[Step]]:
    """The sections in reading order, and the order in which they get room."""
    found = _findings("Findings", findings.entries(result, *findings.OPEN), result)
    discarded = _findings("Discarded by the panel", findings.entries(result, "discarded"), result)
    dismissed = _list("Dismissed", [_dismissed(finding) for finding in result.dismissed])
    resolved = _list(findings.RESOLVED, [_resolved(each) for each in result.resolved])
    rechecks = _list("Rechecks", [markdown(findings.recheck(each)) for each in result.rechecks])
    gaps = _list("Gaps", [markdown(gap) for gap in verdict.gaps(result)])
    flags = _list("Flags", [_about(f.file, f.line, f.detail) for f in result.meta.flags])
    files = _list(
        "Files not reviewed",
        [_about(each.file, None, each.reason or each.status) for each in verdict.left_out(result)],
    )
    discarded.folded = True
    files.folded = len(files.rows) > 5

    by_priority = [found, gaps, dismissed, rechecks, flags, resolved, files, discarded]
    steps: list[Step] = [
        *((section, "listed", 10) for section in by_priority),
        (found, "detailed", 3),
        *((section, "listed", 100) for section in by_priority),
        (found, "listed", None),
        (found, "detailed", None),
        *((section, "listed", None) for section in by_priority),
        (discarded, "detailed", None),
    ]
    return [found, rechecks, dismissed, resolved, discarded, gaps, flags, files], steps


def _list(heading: str, items: Sequence[str]) -> Section:
    return Section(heading=f"{heading} ({len(items):,})", rows=[f"- {item}" for item in items])


def _findings(heading: str, entries: Sequence[ListedFinding], result: Result) -> Section:
    groups = findings.by_place(entries)
    return Section(
        heading=f"{heading} ({len(entries):,})",
        table_head=_FINDINGS_HEAD,
        rows=["\n".join(map(_row, group)) for group in groups],
        details=[_group(group, result) for group in groups],
    )


def _row(entry: ListedFinding) -> str:
    finding = entry.finding
    cells = [
        f"{_STATUS_ICONS.get(entry.status, '')}{entry.label}<br>{finding.severity} severity",
        f"{code(findings.place(finding.file, finding.line))}<br>`{finding.id}`",
        _text(finding.summary, _ROW_BYTES),
    ]
    return f"| {' | '.join(map(cell, cells))} |"


def _group(group: Sequence[ListedFinding], result: Result) -> str:
    """The flaws on one line: the code once, then each flaw."""
    first = group[0].finding
    icon = _STATUS_ICONS.get(group[0].status, "")
    where = code(findings.place(first.file, first.line)) + findings.removal(first)
    blocks = [f"#### {icon}{where}", _evidence(first)]
    for entry in group:
        finding = entry.finding
        blocks += [
            f"**{entry.label}** ({markdown(entry.kind)}): {_text(finding.summary)}",
            _trace(finding),
            f"**Fix:** {_text(finding.fix)}" if finding.fix else "",
            _patch(finding),
            _panel(finding),
            _folded(finding),
        ]
    if group[0].status == "blocking":
        blocks.append(markdown(how_to_overrule(result, group[0].handle)))
    return "\n\n".join(filter(None, blocks))


def _evidence(finding: Finding) -> str:
    """Each line starts with its gutter, so none can close the fence."""
    rows = [f"{gutter} | {text}" for gutter, text in findings.evidence_lines(finding)]
    language = "diff" if finding.removed else language_of(finding.file) or "text"
    return "\n".join([f"```{language}", *rows, "```"]) if rows else ""


def _patch(finding: Finding) -> str:
    if finding.patch is None:
        return f"**No patch:** {_text(finding.no_patch)}" if finding.no_patch else ""
    diff = "\n".join(findings.patch_lines(finding.patch))
    return f"**Patch:** {UNTESTED}\n\n{code_block(diff, 'diff')}"


def _trace(finding: Finding) -> str:
    steps = [
        f"{number}. {code(where)} {_text(note)}".rstrip() + f"\\\n   {code(text)}"
        for number, (where, note, text) in enumerate(findings.trace_rows(finding), 1)
    ]
    return "\n".join(["**Trace:**\n", *steps]) if steps else ""


def _folded(finding: Finding) -> str:
    claims = [f"- {_text(claim)}" for claim in findings.folded_claims(finding)]
    return fold(f"{findings.FOLDED} ({len(claims)})", "\n".join(claims)) if claims else ""


def _resolved(resolved: Resolved) -> str:
    row = _about(resolved.file, resolved.line, cut(resolved.summary, _ROW_BYTES))
    return f"{row} (id {code(resolved.id)}; {findings.resolution(resolved)})"


def _panel(finding: Finding) -> str:
    votes = [
        f"- **{findings.stance(vote).capitalize()}**, {_text(vote.lens)}: "
        + _text(findings.vote_reason(vote))
        for vote in finding.votes
    ]
    origin = f"Id `{finding.id}`, {_text(findings.origin(finding))}."
    return fold(f"Panel: {findings.tally(finding)}", "\n".join([*votes, "", origin]).lstrip())


def _dismissed(finding: Finding) -> str:
    row = _about(finding.file, finding.line, cut(finding.summary, _ROW_BYTES))
    row += f" (id `{finding.id}`)"
    if by := finding.dismissal:
        row += f"\\\n  **Dismissed by** {code(by.by)}: {_text(by.reason)}"
    return row


def _about(file: str, line: int | None, text: str) -> str:
    return f"{code(findings.place(file, line))}: {_text(text)}"


def _facts(result: Result) -> str:
    facts = verdict.facts(result).items()
    return "\\\n".join(f"**{label}:** {_text(text)}" for label, text in facts)


def _text(text: str, limit_bytes: int = _FIELD_BYTES) -> str:
    return markdown(cut(text, limit_bytes))
