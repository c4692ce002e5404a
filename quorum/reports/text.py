"""The report as plain lines, for a log or a pipe."""

from collections.abc import Iterator

from quorum.reports import findings, verdict
from quorum.reports.escape import line, plain
from quorum.reports.overruling import how_to_overrule, how_to_recheck
from quorum.reports.patch import UNTESTED
from quorum.review.result import Result


def render(result: Result) -> str:
    """The verdict comes last, where a reader of a log looks first."""
    groups = findings.by_place(findings.entries(result, *findings.OPEN))
    blocks = ["\n".join(_group(group)) for group in groups]
    for heading, items in lists(result).items():
        blocks.append("\n".join([heading, *(f"  - {item}" for item in items)]))
    facts = verdict.facts(result).items()
    blocks.append("\n".join(f"{label}: {line(text)}" for label, text in facts))
    blocks.append("\n".join([verdict.title(result), *advice(result)]))
    return plain("\n\n".join(blocks)) + "\n"


def lists(result: Result) -> dict[str, list[str]]:
    """What follows the open findings, one line an item, by heading."""
    sections = {
        "Dismissed": [_closed(entry) for entry in findings.entries(result, "dismissed")],
        "Discarded by the panel": [_closed(each) for each in findings.entries(result, "discarded")],
        findings.RESOLVED: [
            line(
                f"{findings.place(each.file, each.line)}: {each.summary} "
                f"(id {each.id}; {findings.resolution(each)})"
            )
            for each in result.resolved
        ],
        "Rechecks": [findings.recheck(each) for each in result.rechecks],
        "Gaps": [line(gap) for gap in verdict.gaps(result)],
        "Flags": [
            line(f"{findings.place(flag.file, flag.line)}: {flag.detail}")
            for flag in result.meta.flags
        ],
        "Files not reviewed": [
            line(f"{each.file}: {each.reason or each.status}") for each in verdict.left_out(result)
        ],
    }
    return {f"{name} ({len(items)})": items for name, items in sections.items() if items}


def advice(result: Result) -> list[str]:
    sentences = verdict.caveats(result)
    if blocking := findings.entries(result, "blocking"):
        handles = {entry.handle for entry in blocking}
        handle = handles.pop() if len(handles) == 1 else "<id>"
        sentences += [how_to_recheck(result), how_to_overrule(result, handle)]
    return [line(sentence) for sentence in sentences if sentence]


def _group(group: list[findings.ListedFinding]) -> Iterator[str]:
    first, handle = group[0].finding, group[0].handle
    yield f"{findings.place(first.file, first.line)}{findings.removal(first)}, id {handle}"
    yield from (f"    {gutter} | {code}" for gutter, code in findings.evidence_lines(first))
    for entry in group:
        finding = entry.finding
        yield f"  {entry.label}: {entry.kind} ({line(findings.origin(finding))})"
        yield f"    {line(finding.summary)}"
        if finding.trace:
            yield "    Trace:"
        for where, note, code in findings.trace_rows(finding):
            yield from (f"      - {where}: {note}".removesuffix(": "), f"        | {code}")
        yield f"    Panel: {findings.tally(finding)}"
        for vote in finding.votes:
            yield "      " + line(
                f"{vote.lens} ({findings.stance(vote)}): {findings.vote_reason(vote)}"
            )
        if finding.fix:
            yield f"    Fix: {line(finding.fix)}"
        if finding.patch:
            yield f"    Patch: {UNTESTED}"
            yield from (f"      | {row}" for row in findings.patch_lines(finding.patch))
        if finding.no_patch:
            yield f"    No patch: {line(finding.no_patch)}"
        if finding.folded:
            yield f"    {findings.FOLDED}:"
        yield from (f"      - {claim}" for claim in findings.folded_claims(finding))


def _closed(entry: findings.ListedFinding) -> str:
    finding = entry.finding
    by = finding.dismissal
    why = f"dismissed by {by.by}: {by.reason}" if by else findings.tally(finding)
    where = findings.place(finding.file, finding.line)
    return line(f"{where}: {finding.summary} (id {finding.id}; {why})")
