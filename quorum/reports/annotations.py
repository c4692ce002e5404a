"""What a pull request shows beside the changed lines."""

from dataclasses import dataclass
from typing import Literal

from quorum.change.flags import EXECUTABLE_FLAG
from quorum.reports import findings
from quorum.reports.escape import cut, line, plain
from quorum.reports.overruling import how_to_overrule
from quorum.review.finding import Finding
from quorum.review.result import Result

# These add up, with the hint, to less than the 4,096 characters that survive when an
# annotation is sent as a workflow command.
_SUMMARY_BYTES = 1000
_TRACE_BYTES = 900
_VOTES_BYTES = 1150
_FIX_BYTES = 500
_TITLE_BYTES = 255


@dataclass(frozen=True, slots=True)
class Annotation:
    """A note on some lines of a file, already escaped and cut to size."""

    path: str
    start_line: int
    end_line: int
    level: Literal["failure", "warning"]
    title: str
    message: str


def annotations(result: Result) -> list[Annotation]:
    """One for each kept or unreviewed finding, those that block first, then each executable."""
    found = [_annotation(entry, result) for entry in findings.entries(result, *findings.OPEN)]
    executables = (flag for flag in result.meta.flags if flag.kind == EXECUTABLE_FLAG)
    return found + [
        Annotation(flag.file, 1, 1, "warning", "Not reviewed: executable", plain(flag.detail))
        for flag in executables
    ]


def explanation(finding: Finding) -> list[str]:
    """What is wrong, its trace, why the panel kept it and the fix, as paragraphs of plain text."""
    share = _VOTES_BYTES // max(len(finding.votes), 1)
    votes = [
        cut(line(f"- {vote.lens} ({findings.stance(vote)}): {findings.vote_reason(vote)}"), share)
        for vote in finding.votes
    ]
    step_share = _TRACE_BYTES // max(len(finding.trace), 1)
    steps = [
        cut(f"- {where}: {code}" + (f" ({note})" if note else ""), step_share)
        for where, note, code in findings.trace_rows(finding)
    ]
    paragraphs = [
        cut(line(finding.summary), _SUMMARY_BYTES),
        "The change removes the cited lines, which stood here." if finding.removed else "",
        "\n".join(["Trace:", *steps]) if steps else "",
        "\n".join([f"Panel: {findings.tally(finding)}.", *votes]),
        cut(line(f"Fix: {finding.fix}"), _FIX_BYTES) if finding.fix else "",
    ]
    return [paragraph for paragraph in paragraphs if paragraph]


def _annotation(entry: findings.ListedFinding, result: Result) -> Annotation:
    finding = entry.finding
    blocking = entry.status == "blocking"
    closing = how_to_overrule(result, entry.handle) if blocking else f"Id: {finding.id}"
    return Annotation(
        path=finding.file,
        start_line=finding.line,
        end_line=max(finding.line, finding.end_line),
        level="failure" if blocking else "warning",
        title=cut(f"{entry.label}: {entry.kind}", _TITLE_BYTES),
        message=plain("\n\n".join([*explanation(finding), closing])),
    )
